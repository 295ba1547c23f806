//go:build e2e

package bench_test

import (
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/ramdisk/ironictest"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
)

var (
	underIronic = flag.Int("under-ironic", 100, "machines of BenchmarkUnderIronic")
	atOnce      = flag.Int("at-once", 10_000, "machines of BenchmarkDeployAtOnce")
)

// BenchmarkUnderIronic takes simulated machines from enrolment to active and
// back, and compares the CPU time of vino-bmc with Ironic's.
func BenchmarkUnderIronic(b *testing.B) {
	file := authFile(b)
	ironic := harness.StartIronic(b, harness.WithAgents)
	server, _ := simulate(b, file, *underIronic, "--ramdisk-listen=127.0.0.1:0")
	bmc := redfishtest.Client{T: b, URL: server.URL, User: user, Password: password}
	var nodes []*harness.Deployment
	for _, system := range bmc.Get("/redfish/v1/Systems").Members() {
		nodes = append(nodes, &harness.Deployment{System: system})
	}
	began, ours, theirs := time.Now(), server.CPUTime(b), ironic.CPUTime(b)
	rollout := ironic.Rollout(b, bmc, nodes...)
	rollout.Inspect()
	rollout.Provide()
	rollout.Deploy()
	rollout.Undeploy()
	rollout.Delete()
	ours, theirs = server.CPUTime(b)-ours, ironic.CPUTime(b)-theirs

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(time.Since(began).Seconds(), "wall-s")
	b.ReportMetric(ours.Seconds(), "cpu-s")
	b.ReportMetric(theirs.Seconds(), "baseline-cpu-s")
	b.ReportMetric(ours.Seconds()/theirs.Seconds(), "ratio")
	b.ReportMetric(float64(ironic.Logged(b, "POST /v1/heartbeat/"))/float64(len(nodes)), "beats/machine")
	b.ReportMetric(float64(ironic.Logged(b, "skipping heartbeat"))/float64(len(nodes)), "dropped/machine")
}

// BenchmarkDeployAtOnce has a stand-in for Ironic inspect, clean and deploy a
// whole fleet at the same time, and a tenth of it as the baseline.
func BenchmarkDeployAtOnce(b *testing.B) {
	file, peak, cpu := authFile(b), map[int]float64{}, map[int]float64{}
	deploy := func(machines int) func() float64 {
		return func() float64 {
			server, _ := simulate(b, file, machines, "--ramdisk-listen=127.0.0.1:0")
			defer server.Stop(syscall.SIGKILL)
			took := milliseconds(func() { deployAll(b, server.URL, machines) })
			peak[machines], cpu[machines] = mebibytes(b, server, "VmHWM"), server.CPUTime(b).Seconds()
			return took
		}
	}
	many, few := *atOnce, *atOnce/10
	compare(b, 1, "ms", deploy(many), deploy(few))
	b.ReportMetric(peak[many], "MiB")
	b.ReportMetric(peak[few], "baseline-MiB")
	b.ReportMetric(peak[many]/peak[few], "memory-ratio")
	b.ReportMetric(cpu[many], "cpu-s")
	b.ReportMetric(cpu[few], "baseline-cpu-s")
	b.ReportMetric(cpu[many]/cpu[few], "cpu-ratio") // The agents' pauses, which are the same for any fleet, flatter the wall time's.
}

func deployAll(b *testing.B, bmcURL string, machines int) {
	ironic, image := ironictest.New(), make([]byte, 1<<20)
	ironic.Files.HandleFunc("/disk.raw", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(image) })
	ironic.Start()
	defer ironic.Close()
	write := ironictest.WriteImage(ironic.URL+"/disk.raw", fmt.Sprintf("%x", sha256.Sum256(image)))
	bmc := &http.Client{Transport: &http.Transport{MaxConnsPerHost: connections, MaxIdleConnsPerHost: connections}}
	defer bmc.CloseIdleConnections()

	ctx, cancel := context.WithTimeout(b.Context(), 20*time.Minute)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	// No machine is deployed until all run their ramdisks, or the first would be gone before the last came.
	var booting sync.WaitGroup
	booting.Add(machines)
	for i := range machines {
		node := ironic.Enroll(fmt.Sprintf("52:54:00:%02x:%02x:%02x", byte(i>>16), byte(i>>8), byte(i)))
		node.Change(func(s *ironictest.State) { s.Inspecting = true })
		system := fmt.Sprintf("%s/redfish/v1/Systems/sim-%d", bmcURL, i)
		boot := func(media, body, target, enabled string) (err error) {
			for _, r := range [][3]string{
				{http.MethodPost, "/VirtualMedia/Cd/Actions/VirtualMedia." + media, body},
				{http.MethodPatch, "", fmt.Sprintf(`{"Boot": {"BootSourceOverrideTarget": %q, "BootSourceOverrideEnabled": %q}}`, target, enabled)},
				{http.MethodPost, "/Actions/ComputerSystem.Reset", `{"ResetType": "On"}`},
			} {
				if err == nil {
					err = change(ctx, bmc, r[0], system+r[1], r[2])
				}
			}
			return err
		}
		group.Go(func() error {
			err := boot("InsertMedia", fmt.Sprintf(`{"Image": %q}`, node.ISOURL()), "Cd", "Once")
			if err == nil {
				err = node.Await(ctx, func(s ironictest.State) bool { return s.Beats > 0 })
			}
			if booting.Done(); err != nil {
				return err
			}
			booting.Wait()
			if err := node.Deploy(ctx, write); err != nil {
				return err
			}
			if node.State().Report == nil {
				return fmt.Errorf("%s sent no inventory", system)
			}
			return boot("EjectMedia", "{}", "Hdd", "Continuous")
		})
	}
	must(b, group.Wait())
}

func change(ctx context.Context, client *http.Client, method, url, body string) error {
	req, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	req.SetBasicAuth(user, password)
	req.Header.Set("Content-Type", "application/json")
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if answer, _ := io.ReadAll(resp.Body); resp.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %s %s", method, url, resp.Status, answer)
	}
	return nil
}
