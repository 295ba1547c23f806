//go:build e2e

package cluster_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// Two Vinoes share a range. Each controller is killed after a random write,
// while one Vino gives up addresses and the other takes them.
func TestNoAddressIsGivenTwice(t *testing.T) {
	k := startKubelet(t)
	for _, name := range []string{"east-1", "east-2", "west-1", "west-2"} {
		k.add(name[:4], node{name: name})
	}
	auditHosts(t)
	random := rand.New(rand.NewPCG(1, 2))
	east, west := k.newLab("east", 3).create(), k.newLab("west", 1).create()
	kills := 0
	converge := func(inEast, inWest int) {
		t.Helper()
		east.edit(func(spec *v1.VinoSpec) { spec.Nodes[0].Count = inEast })
		west.edit(func(spec *v1.VinoSpec) { spec.Nodes[0].Count = inWest })
		c := startDoomedController(t, 1+random.IntN(10))
		await(t, func() error {
			select {
			case <-c.exited:
				kills++
				c = startDoomedController(t, 1+random.IntN(10))
			default:
			}
			return cmp.Or(east.ready(2*inEast), west.ready(2*inWest))
		})
		c.stop(syscall.SIGKILL)
		assertLeasesAgree(t, 4, 2*inEast+2*inWest)
	}
	converge(3, 1)
	converge(1, 3)
	if t.Logf("%d controllers were killed", kills); kills < 5 {
		t.Error("that is too few to show anything")
	}

	t.Log("Without leader election, two controllers race for the pool too.")
	startController(t)
	startController(t)
	east.edit(func(spec *v1.VinoSpec) { spec.Nodes[0].Count = 4 })
	west.edit(func(spec *v1.VinoSpec) { spec.Nodes[0].Count = 5 })
	east.awaitReady(8)
	west.awaitReady(10)
	assertLeasesAgree(t, 4, 18)
}

// auditHosts follows every version of every VinoHost until the test ends. A
// machine has its address from when its agent is told of it until the agent
// reports it gone, and in that time the address neither changes nor is shared.
func auditHosts(t *testing.T) {
	// A watch from the very latest version fails while the API server's cache is behind.
	fromCache := &client.ListOptions{Namespace: system, Raw: &metav1.ListOptions{ResourceVersion: "0"}}
	w, err := api.Watch(context.Background(), &v1.VinoHostList{}, fromCache)
	must(t, err)
	done, seen := make(chan struct{}), 0
	t.Cleanup(func() {
		select {
		case <-done:
			t.Error("the watch ended early")
		default:
		}
		w.Stop()
		if <-done; seen == 0 {
			t.Error("the watch saw nothing")
		}
	})
	go func() {
		defer close(done)
		audit := audit{}
		for event := range w.ResultChan() {
			if host, ok := event.Object.(*v1.VinoHost); ok && event.Type != watch.Deleted {
				seen++
				if err := audit.see(host); err != nil {
					t.Error(err)
				}
			}
		}
	}()
}

// audit holds the address and the MAC of each "host/machine" and of each bridge.
type audit map[string][2]string

func (a audit) see(host *v1.VinoHost) (err error) {
	told := map[string][2]string{}
	for _, n := range host.Spec.Networks {
		told[host.Name] = [2]string{n.Address, n.MAC}
	}
	for _, m := range host.Spec.Machines {
		told[host.Name+"/"+m.Name] = [2]string{m.NICs[0].Address, m.NICs[0].MAC}
	}
	if host.Status.ObservedGeneration == host.Generation {
		maps.DeleteFunc(a, func(holder string, _ [2]string) bool {
			machine, ours := strings.CutPrefix(holder, host.Name+"/")
			return ours && !slices.ContainsFunc(host.Status.Machines, func(m v1.MachineStatus) bool { return m.Name == machine })
		})
	}
	for holder, lease := range told {
		for other, held := range a {
			if other == holder && held != lease || other != holder && (held[0] == lease[0] || held[1] == lease[1]) {
				err = errors.Join(err, fmt.Errorf("%s was given %s while %s had %s", holder, lease, other, held))
			}
		}
		a[holder] = lease
	}
	return err
}

// assertLeasesAgree checks that the pool has a distinct lease for each bridge
// and each machine and no more, and that Metal3 was told the same.
func assertLeasesAgree(t *testing.T, hosts, machines int) {
	t.Helper()
	distinct := map[string]bool{}
	await(t, func() error {
		n := len(get(t, &v1.IPPool{ObjectMeta: named(pool)}).Spec.AllocatedIPs)
		return unless(n == hosts+machines, "the pool has %d leases, want %d", n, hosts+machines)
	})
	for owner, lease := range leases(t) {
		distinct[lease.IP], distinct[lease.MAC] = true, true
		if name, _, isMachine := strings.Cut(owner, "/"); isMachine {
			must(t, contains(field(get(t, bmh(name)), "spec.bootMACAddress").(string), lease.MAC))
			must(t, unless(addressOf(t, name) == lease.IP, "the network data of %s lacks %s", name, lease.IP))
		}
	}
	if len(distinct) != 2*(hosts+machines) {
		t.Fatalf("leases overlap: %v", leases(t))
	}
}

// addressOf returns the first address in a BareMetalHost's network data.
func addressOf(t *testing.T, name string) string {
	t.Helper()
	var data struct {
		Networks []struct {
			Address string `json:"ip_address"`
		}
	}
	must(t, json.Unmarshal(get(t, secret(name+"-network-data")).Data["networkData"], &data))
	return data.Networks[0].Address
}
