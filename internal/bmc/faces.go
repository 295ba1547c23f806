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

// faces is what the protocols have in common, and those of the shared endpoint.
type faces struct {
	// machines has the profile and the faults in front of it.
	machines vm.Machines
	// injector is nil while faults are off, so that none of its code is in a request's way.
	injector *fault.Injector
	consoles *console.Hub
	redfish  *redfish.Service
	// http is the handler of the shared endpoint.
	http http.Handler
}

// OpenFaces puts the protocols in front of the machines, and binds the machines'
// own endpoints. [BMC.Serve] does so if it has not been done.
func (b *BMC) OpenFaces() (err error) {
	f := &b.faces
	if f.http != nil {
		return nil
	}
	f.machines = b.Machines
	// The profile's behaviour goes below the faults and holds for every face, so Redfish must not add it again.
	if profile := &b.Redfish.Profile; profile.Machines != nil {
		f.machines, profile.Machines = profile.Machines(f.machines), nil
	}
	b.onClose(b.eventLog.Follow(f.machines))
	faults, err := b.openFaults()
	if err != nil {
		return err
	}
	if f.redfish, err = b.newService(f.machines); err != nil {
		return err
	}
	api := b.withFaults(f.redfish, b.Accounts)
	f.consoles = console.NewHub(b.Machines)
	dashboard := web.New(b.Machines, web.Options{
		Redfish: api, Auth: b.Accounts, Timelines: &b.timelines, Consoles: f.consoles, NoConsoles: b.NoConsoles, Logger: slog.Default(),
	})
	b.onClose(func() { f.consoles.Close(); dashboard.Close() })

	mux := http.NewServeMux()
	mux.Handle("/", api) // It asks for credentials before it says 404.
	mux.Handle("/metrics", caller.Require(b.Accounts, auth.Login, b.metrics.Handler()))
	mux.Handle(fault.Path, faults)
	mux.Handle(fault.Path+"/", faults)
	if b.Redfish.Profile.Features == redfish.FeaturesFull { // The page needs sessions and events.
		mux.Handle("/{$}", http.RedirectHandler(web.Path, http.StatusFound))
		mux.Handle(web.Path, dashboard)
	}
	f.http = withoutEmptySegments(mux)
	b.startRamdisks() // Before any face takes an image, which it must scan.
	b.endpoints.start()
	return nil
}

// openFaults puts the injector in front of the machines if faults are on, and returns the API of its rules.
func (b *BMC) openFaults() (http.Handler, error) {
	if !b.Faults.On {
		return caller.Require(b.Accounts, auth.Login, http.HandlerFunc(faultsAreOff)), nil
	}
	slog.Warn("fault injection is on", "rules", len(b.Faults.Rules))
	injector, err := fault.New(fault.Options{
		Rules: b.Faults.Rules, Machines: b.faces.machines, Auth: b.Accounts, Steps: b.ramdiskSteps(),
		Report: b.report, Injected: b.metrics.CountFault, Logger: slog.Default(),
	})
	if err != nil {
		return nil, err
	}
	b.onClose(injector.Close)
	b.faces.injector, b.faces.machines = injector, injector.Machines()
	return injector.API(), nil
}

func (b *BMC) withFaults(service *redfish.Service, accounts *auth.Store) http.Handler {
	if b.faces.injector == nil {
		return service
	}
	return b.faces.injector.Wrap(service, accounts)
}

func (b *BMC) newService(machines vm.Machines) (*redfish.Service, error) {
	opts := b.Redfish
	opts.Logger, opts.Observe, opts.EventLog, opts.EndpointOf = slog.Default(), b.report, &b.eventLog, b.EndpointOf
	opts.Auth, opts.StateDir, opts.AllowLinkLocal = b.Accounts, b.OwnDir, b.Fleet.AllowLinkLocal
	if opts.Profile.Features == redfish.FeaturesFull && !b.NoConsoles {
		opts.ConsoleURI = web.ConsolePath
	}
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
