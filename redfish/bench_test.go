package redfish_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

// sink is a response writer that costs nothing.
type sink struct {
	header http.Header
	status int
}

func (s *sink) Header() http.Header         { return s.header }
func (s *sink) Write(p []byte) (int, error) { return len(p), nil }
func (s *sink) WriteHeader(status int)      { s.status = status }

// BenchmarkGetSystem polls every machine in turn, with a password but without a socket.
func BenchmarkGetSystem(b *testing.B) {
	for _, n := range []int{10, 10_000} {
		b.Run(fmt.Sprintf("machines=%d", n), func(b *testing.B) {
			accounts, err := auth.New(auth.Options{Credentials: []auth.Credential{{Name: "admin", Password: accountPassword}}})
			succeed(b, err)
			service, fleet := newService(b, sim.New(sim.Options{Machines: n}), redfish.Options{Auth: accounts, Observe: func(redfish.Exchange) {}})
			machines, err := fleet.Machines()
			succeed(b, err)
			w := &sink{header: http.Header{}}
			requests := make([]*http.Request, n)
			for i, m := range machines {
				requests[i] = httptest.NewRequest(http.MethodGet, "/redfish/v1/Systems/"+m.UUID, nil)
				requests[i].SetBasicAuth("admin", accountPassword)
				service.ServeHTTP(w, requests[i])
			}
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if service.ServeHTTP(w, requests[i%n]); w.status != http.StatusOK {
					b.Fatalf("status %d", w.status)
				}
			}
		})
	}
}
