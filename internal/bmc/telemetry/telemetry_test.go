package telemetry_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/vino-bmc/vino-bmc/internal/activity"
	"github.com/vino-bmc/vino-bmc/internal/activity/httprecord"
	"github.com/vino-bmc/vino-bmc/internal/bmc/telemetry"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

var read = activity.Record{Reads: true, KnownVerb: http.MethodGet, Route: "/redfish/v1/Systems/{system}", Status: http.StatusOK, Duration: time.Millisecond}

func scrape(m *telemetry.Metrics) string {
	w := httptest.NewRecorder()
	m.Handler().ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return w.Body.String()
}

func TestMetricsFollowTheFleet(t *testing.T) {
	metrics := telemetry.NewMetrics()
	fleet, err := vm.Open(t.Context(), metrics.Measure(sim.New(sim.Options{Machines: 3})), vm.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer fleet.Close()
	metrics.Follow(fleet)
	metrics.Observe(read)
	metrics.CountFault("delay")
	if err := fleet.Power(t.Context(), "sim-0", vm.ActionOn); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); !strings.Contains(scrape(metrics), "\nvino_bmc_boots_total 1\n"); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the boot was not counted:\n%s", scrape(metrics))
		}
	}
	if problems, err := promlint.New(strings.NewReader(scrape(metrics))).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("Prometheus's conventions: %v, %v", problems, err)
	}
}

func TestAuditOutcomes(t *testing.T) {
	for status, want := range map[int]string{
		0: "unanswered", 499: "unanswered", 204: "ok", 401: "denied", 403: "denied", 409: "refused", 503: "failed",
	} {
		var line strings.Builder
		telemetry.Log(slog.New(slog.NewTextHandler(&line, nil)), httprecord.End(activity.Record{
			Verb: http.MethodPost, Target: "/two\nlines" + strings.Repeat("/", 1<<16), Message: "the reason",
		}, status))
		got := line.String()
		if !strings.Contains(got, " outcome="+want+" ") || strings.Contains(got, "the reason") != (want == "failed") ||
			strings.Count(got, "\n") != 1 || len(got) > 1000 {
			t.Errorf("status %d: %s", status, got)
		}
	}
}

// BenchmarkRead is what metrics and the log add to each poll.
func BenchmarkRead(b *testing.B) {
	metrics, logger := telemetry.NewMetrics(), slog.New(slog.NewTextHandler(b.Output(), nil))
	b.ReportAllocs()
	for b.Loop() {
		metrics.Observe(read)
		telemetry.Log(logger, read)
	}
}
