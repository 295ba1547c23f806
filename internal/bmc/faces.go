package bmc

import (
	"log/slog"
	"net/http"
	"regexp"
	"strings"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/bmc/console"
	"github.com/vino-bmc/vino-bmc/internal/bmc/fault"
	"github.com/vino-bmc/vino-bmc/internal/bmc/web"
	"github.com/vino-bmc/vino-bmc/internal/caller"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

// openFaces starts what the faces share, and returns the handler of those that speak HTTP.
func (b *BMC) openFaces() (http.Handler, error) {
	var machines vm.Machines = b.Machines
	// The profile's behaviour goes below the faults and holds for every face, so Redfish must not add it again.
	if profile := &b.Redfish.Profile; profile.Machines != nil {
		machines, profile.Machines = profile.Machines(machines), nil
	}
	b.onClose(b.eventLog.Follow(machines))
	api, faults, err := b.openRedfish(machines)
	if err != nil {
		return nil, err
	}
	consoles := console.NewHub(b.Machines)
	dashboard := web.New(b.Machines, web.Options{
		Redfish: api, Auth: b.Accounts, Timelines: &b.timelines, Consoles: consoles, NoConsoles: b.NoConsoles, Logger: slog.Default(),
	})
	b.onClose(func() { consoles.Close(); dashboard.Close() })

	mux := http.NewServeMux()
	mux.Handle("/", api) // It asks for credentials before it says 404.
	mux.Handle("/metrics", caller.Require(b.Accounts, auth.Login, b.metrics.Handler()))
	mux.Handle(fault.Path, faults)
	mux.Handle(fault.Path+"/", faults)
	if b.Redfish.Profile.Features == redfish.FeaturesFull { // The page needs sessions and events.
		mux.Handle("/{$}", http.RedirectHandler(web.Path, http.StatusFound))
		mux.Handle(web.Path, dashboard)
	}
	return withoutEmptySegments(mux), nil
}

// openRedfish returns the Redfish service and the API of the fault rules. While
// faults are off, no code of the injector is in a request's way.
func (b *BMC) openRedfish(machines vm.Machines) (api, faults http.Handler, _ error) {
	if !b.Faults.On {
		service, err := b.newService(machines)
		return service, caller.Require(b.Accounts, auth.Login, http.HandlerFunc(faultsAreOff)), err
	}
	slog.Warn("fault injection is on", "rules", len(b.Faults.Rules))
	injector, err := fault.New(fault.Options{
		Rules: b.Faults.Rules, Machines: machines, Auth: b.Accounts,
		Report: b.report, Injected: b.metrics.CountFault, Logger: slog.Default(),
	})
	if err != nil {
		return nil, nil, err
	}
	service, err := b.newService(injector.Machines())
	b.onClose(injector.Close)
	return injector.Wrap(service), injector.API(), err
}

func (b *BMC) newService(machines vm.Machines) (*redfish.Service, error) {
	opts := b.Redfish
	opts.Logger, opts.Observe, opts.EventLog = slog.Default(), b.report, &b.eventLog
	opts.Auth, opts.StateDir, opts.AllowLinkLocal = b.Accounts, b.OwnDir, b.Fleet.AllowLinkLocal
	if b.certificate != nil {
		opts.Certificate = b.certificate
	}
	service, err := redfish.New(machines, opts)
	if err == nil {
		b.onClose(func() { service.Close() })
	}
	return service, err
}

func faultsAreOff(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, "fault injection is off; start the server with --faults", http.StatusNotFound)
}

var repeatedSlashes = regexp.MustCompile("//+")

// withoutEmptySegments serves //redfish//v1 as /redfish/v1. The mux would
// redirect it, and clients that join URLs this way do not follow that for a POST.
func withoutEmptySegments(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "//") {
			r = r.Clone(r.Context())
			r.URL.Path = repeatedSlashes.ReplaceAllString(r.URL.Path, "/")
		}
		next.ServeHTTP(w, r)
	})
}
