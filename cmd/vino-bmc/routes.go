package main

import (
	"log/slog"
	"net/http"
	"regexp"
	"strings"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/bmc/fault"
	"github.com/vino-bmc/vino-bmc/internal/bmc/telemetry"
	"github.com/vino-bmc/vino-bmc/internal/bmc/web"
	"github.com/vino-bmc/vino-bmc/internal/caller"
	"github.com/vino-bmc/vino-bmc/redfish"
)

// handler puts together all that the BMC's address serves.
func (b *bmc) handler() (_ http.Handler, closeHandler func(), _ error) {
	dashboard := web.New(b.machines, web.Options{Auth: b.accounts, NoConsoles: b.noConsoles})
	observe := func(e redfish.Exchange) {
		dashboard.Observe(e)
		b.metrics.Observe(e)
		telemetry.Log(slog.Default(), e)
	}
	api, faults, closeAPI, err := b.redfishWithFaults(observe)
	if err != nil {
		dashboard.Close()
		return nil, nil, err
	}

	mux := http.NewServeMux()
	mux.Handle("/", api) // It asks for credentials before it says 404.
	mux.Handle("/metrics", caller.Require(b.accounts, auth.Login, b.metrics.Handler()))
	mux.Handle(fault.Path, faults)
	mux.Handle(fault.Path+"/", faults)
	if b.redfish.Features == redfish.FeaturesFull { // The page needs sessions and events.
		mux.Handle("/{$}", http.RedirectHandler(web.Path, http.StatusFound))
		mux.Handle(web.Path, dashboard)
	}

	return withoutEmptySegments(mux), func() { closeAPI(); dashboard.Close() }, nil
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

// redfishWithFaults returns the Redfish service and the API of its fault rules.
// Without --faults, no code of the injector is in a request's way.
func (b *bmc) redfishWithFaults(observe func(redfish.Exchange)) (api, faults http.Handler, closeAll func(), _ error) {
	var machines redfish.Machines = b.machines
	if b.wrap != nil {
		machines = b.wrap(machines)
	}
	if !b.faults.on {
		service, err := b.newService(machines, observe)
		return service, caller.Require(b.accounts, auth.Login, http.HandlerFunc(faultsAreOff)), func() { service.Close() }, err
	}
	slog.Warn("fault injection is on", "rules", len(b.faults.rules))
	injector, err := fault.New(fault.Options{
		Rules: b.faults.rules, Machines: machines, Auth: b.accounts,
		Observe: observe, Injected: b.metrics.CountFault, Logger: slog.Default(),
	})
	if err != nil {
		return nil, nil, nil, err
	}
	service, err := b.newService(injector.Machines(), injector.Observe)
	return injector.Wrap(service), injector.API(), func() { injector.Close(); service.Close() }, err
}

func (b *bmc) newService(machines redfish.Machines, observe func(redfish.Exchange)) (*redfish.Service, error) {
	opts := b.redfish
	opts.Logger, opts.Observe = slog.Default(), observe
	opts.Auth, opts.StateDir, opts.AllowLinkLocal = b.accounts, b.ownDir, b.fleet.AllowLinkLocal
	if b.certificate != nil {
		opts.Certificate = b.certificate
	}
	return redfish.New(machines, opts)
}
