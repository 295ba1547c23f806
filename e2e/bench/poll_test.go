//go:build e2e

package bench_test

import (
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

func BenchmarkPoll(b *testing.B) {
	for _, tls := range []bool{false, true} {
		for _, machines := range []int{10, 1_000, 10_000} {
			b.Run(fmt.Sprintf("tls=%t/machines=%d", tls, machines), func(b *testing.B) {
				_, service := simulate(b, authFile(b), machines, fmt.Sprint("--tls=", tls))
				comparePolls(b, systemsOf(b, service))
			})
		}
	}
}

// BenchmarkURL polls the systems of any Redfish service on loopback.
func BenchmarkURL(b *testing.B) {
	raw := os.Getenv("VINO_BMC_BENCH_URL")
	if raw == "" {
		b.Skip("VINO_BMC_BENCH_URL is not set")
	}
	service, err := url.Parse(raw)
	if err != nil || service.Port() == "" {
		b.Fatal("the URL must look like http://user:password@127.0.0.1:8000")
	}
	if ip, _ := netip.ParseAddr(service.Hostname()); !ip.IsLoopback() && service.Hostname() != "localhost" {
		b.Fatalf("%s is not a loopback address", service.Hostname())
	}
	comparePolls(b, systemsOf(b, service))
}

func comparePolls(b *testing.B, t target) {
	ours, baseline := t.poller(b), startReplay(b, t).poller(b)
	ours(t.eachOnce)
	compare(b, 31, "req/s",
		func() float64 { return ours(oneRound()) },
		func() float64 { return baseline(oneRound()) })
}

// BenchmarkScale starts a fleet, and takes the peak memory after each system was read.
func BenchmarkScale(b *testing.B) {
	file, peak := authFile(b), map[int]float64{}
	start := func(machines int) func() float64 {
		return func() float64 {
			var server *harness.Server
			var service *url.URL
			took := milliseconds(func() { server, service = simulate(b, file, machines) })
			defer server.Stop(syscall.SIGKILL)
			t := systemsOf(b, service)
			if len(t.paths) != machines {
				b.Fatalf("%d of %d systems are listed", len(t.paths), machines)
			}
			t.poller(b)(t.eachOnce)
			peak[machines] = max(peak[machines], mebibytes(b, server, "VmHWM"))
			return took
		}
	}
	compare(b, 3, "ms", start(100_000), start(10_000))
	b.ReportMetric(peak[100_000], "MiB")
	b.ReportMetric(peak[10_000], "baseline-MiB")
	b.ReportMetric(peak[100_000]/peak[10_000], "memory-ratio")
}

const user, password = "admin", "benchmark"

func authFile(b *testing.B) string {
	harness.Binary(b) // Built before any clock starts.
	hash, err := bcrypt.GenerateFromPassword([]byte(password), 10)
	must(b, err)
	file := filepath.Join(b.TempDir(), "htpasswd")
	must(b, os.WriteFile(file, fmt.Appendf(nil, "%s:%s\n", user, hash), 0o600))
	return file
}

func simulate(b *testing.B, authFile string, machines int, flags ...string) (*harness.Server, *url.URL) {
	server := harness.Serve(b, append(flags, fmt.Sprint("--simulate=", machines), "--auth-file", authFile)...)
	service, err := url.Parse(server.URL)
	must(b, err)
	service.User = url.UserPassword(user, password)
	return server, service
}
