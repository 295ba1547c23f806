package lab_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/vino-bmc/vino-bmc/internal/vino/lab"
	"github.com/vino-bmc/vino-bmc/vm"
)

// TestAnyFailureIsFinishedByTheNextRun fails each hypervisor call of a run in
// turn. Before and after each write it also fails all later calls, as if the
// process had died there.
func TestAnyFailureIsFinishedByTheNextRun(t *testing.T) {
	first := withRole(withSpec(basic, "configuration: {cpuExclude: 0-3}"),
		"  - {name: bond0, type: sriov-bond, network: pxe, options: {pf: ens1}}", "diskDrives: [{}, {name: data, path: /srv/a/}]")
	second := withRole(edit(basic, "count: 2", "count: 1", "192.168.2.", "10.0.0.",
		"  nodes:\n", "  nodes:\n    - {name: master, count: 1, networkInterfaces: [{network: pxe}]}\n"),
		"diskDrives: [{options: {sizeGb: 20}}, {name: logs, path: /srv/b/}]")
	applyFirst := func(s *site) { must(s.tryApply(first)); s.power("worker-1", vm.ActionOn) }
	for _, test := range []struct {
		name    string
		prepare func(*site)
		run     func(*site, string) (*lab.Result, error)
		vino    string
	}{
		{"create", func(*site) {}, (*site).tryApply, first},
		{"change", applyFirst, (*site).tryApply, second},
		{"adopt", (*site).addUpstreamLab, (*site).tryApply, upstreamVino()},
		{"delete", applyFirst, (*site).tryDelete, first},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			reference := newSite(t)
			test.prepare(reference)
			var calls []string
			var want *lab.Result
			reference.during(func(method string) error { calls = append(calls, method); return nil },
				func() { want = must(test.run(reference, test.vino)) })
			wantState := reference.state()
			t.Logf("%d calls", len(calls))

			// The cases spend most of their time waiting for the lease file to be synced.
			var cases errgroup.Group
			cases.SetLimit(8)
			for at, method := range calls {
				modes := []bool{false}
				if !reads.MatchString(method) || at > 0 && !reads.MatchString(calls[at-1]) {
					modes = append(modes, true)
				}
				for _, dies := range modes {
					s := newSite(t)
					cases.Go(func() error {
						what := fmt.Sprintf("after call %d (%s) failed, dying: %t", at, method, dies)
						test.prepare(s)
						var err error
						s.during(failAt(at, dies), func() { _, err = test.run(s, test.vino) })
						if err == nil && !reads.MatchString(method) {
							t.Error(what, "the run reported success")
						}
						got, err := test.run(s, test.vino)
						if err != nil {
							return fmt.Errorf("%s: %w", what, err)
						}
						equal(t, what, s.state()+string(got.Manifests), wantState+string(want.Manifests))
						return nil
					})
				}
			}
			check(t, cases.Wait())
		})
	}
}

func failAt(at int, andLater bool) func(string) error {
	n := -1
	return func(string) error {
		if n++; n == at || andLater && n > at {
			return errors.New("injected")
		}
		return nil
	}
}

func TestRunsTakeTurns(t *testing.T) {
	s := newSite(t)
	other := edit(basic, "name: lab", "name: other", "worker", "edge")
	waiting := make(chan struct{})
	var second sync.WaitGroup
	var result *lab.Result
	must(s.run(func(ctx context.Context, host lab.Host) (*lab.Result, error) {
		// The first run has chosen its addresses, and saved none.
		host.Approve = func(*lab.Result) error {
			second.Go(func() {
				result = must(s.run(func(ctx context.Context, host lab.Host) (*lab.Result, error) {
					host.Waiting = func() { close(waiting) }
					return load(other).Apply(ctx, host)
				}))
			})
			<-waiting
			return nil
		}
		return load(basic).Apply(ctx, host)
	}))
	second.Wait()
	equal(t, "the second run's first machine", addresses(result)[0], "edge-0 192.168.2.13 02:00:00:00:00:03")
	equal(t, "the leases", strings.Count(readFile(s.leaseFile()), "allocatedTo"), 5)
}

func TestTheLeasesOfAnAbandonedRunAreFreed(t *testing.T) {
	s := newSite(t)
	s.during(func(method string) error {
		if method == "DefineDomain" {
			return vm.ErrUnavailable
		}
		return nil
	}, func() {
		_, err := s.tryApply(basic)
		contains(t, err, "cannot create machine worker-0")
	})
	contains(t, readFile(s.leaseFile()), "worker-1/pxe")
	equal(t, "another role's first machine", addresses(s.apply(edit(basic, "worker", "edge")))[0], "edge-0 192.168.2.11 02:00:00:00:00:03")
	s.delete(basic)
	equal(t, "the leases left", readFile(s.leaseFile()), noLeases)
}
