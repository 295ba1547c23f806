//go:build e2e

// Package bench_test measures the real binary beside a baseline, in one run.
// Each benchmark reports their ratio, and asserts only that the work was done.
package bench_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
)

func TestMain(m *testing.M) {
	if os.Getenv(replayVariable) != "" {
		replay()
	}
	os.Exit(m.Run())
}

// compare takes both measurements in turn, so that a machine that drifts
// affects them alike, and reports the medians and the median ratio.
func compare(b *testing.B, rounds int, unit string, ours, baseline func() float64) {
	var measured, bases, ratios []float64
	for range rounds * b.N {
		base, value := baseline(), ours()
		measured, bases, ratios = append(measured, value), append(bases, base), append(ratios, value/base)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(measured), unit)
	b.ReportMetric(median(bases), "baseline-"+unit)
	b.ReportMetric(median(ratios), "ratio")
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func milliseconds(work func()) float64 {
	began := time.Now()
	work()
	return float64(time.Since(began)) / float64(time.Millisecond)
}

// mebibytes reads a field of a server's /proc status: VmRSS, or its peak VmHWM.
func mebibytes(b *testing.B, s *harness.Server, field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Cmd.Process.Pid))
	must(b, err)
	kib, err := strconv.ParseFloat(regexp.MustCompile(field + `:\s*(\d+)`).FindStringSubmatch(string(status))[1], 64)
	must(b, err)
	return kib / 1024
}

// act posts an action of a system. It may be called from any goroutine.
func act(b *testing.B, s *harness.Server, system, action, body string) {
	resp, err := redfishtest.Plain.Post(s.URL+"/redfish/v1/Systems/"+system+action, "application/json", strings.NewReader(body))
	if err != nil {
		b.Error(err)
		return
	}
	defer resp.Body.Close()
	if answer, _ := io.ReadAll(resp.Body); resp.StatusCode != http.StatusNoContent {
		b.Errorf("%s: %s %s", action, resp.Status, answer)
	}
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
