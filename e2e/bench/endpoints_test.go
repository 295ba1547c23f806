//go:build e2e

package bench_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// BenchmarkEndpoints gives 1,000 machines Redfish and IPMI endpoints of their
// own. It reports what that adds to the peak memory once each has answered, and
// polls one machine at its own endpoint and at the shared one.
func BenchmarkEndpoints(b *testing.B) {
	const machines, first = 1_000, 31_000
	users, secret := authFile(b), filepath.Join(b.TempDir(), "ipmi")
	must(b, os.WriteFile(secret, []byte(password), 0o600))

	plain, service := simulate(b, users, machines)
	all := systemsOf(b, service)
	all.poller(b)(all.eachOnce)

	server, service := simulate(b, users, machines,
		fmt.Sprintf("--machine-ports=%d-%d", first, first+machines-1), "--ipmi", "--ipmi-password-file", secret)
	if strings.Contains(server.Output.String(), "not served") {
		b.Fatal("some ports are busy")
	}
	var own target
	for port := first; port < first+machines; port++ {
		own = systemsOf(b, &url.URL{Scheme: "http", User: service.User, Host: "127.0.0.1:" + strconv.Itoa(port)})
		own.get(b, own.paths[0])
	}
	b.ReportMetric(mebibytes(b, server, "VmHWM")-mebibytes(b, plain, "VmHWM"), "added-MiB")

	ours, baseline := own.poller(b), target{url: service, paths: own.paths}.poller(b)
	compare(b, 31, "req/s",
		func() float64 { return ours(oneRound()) },
		func() float64 { return baseline(oneRound()) })
}
