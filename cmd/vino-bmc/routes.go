package main

import (
	"log/slog"
	"net/http"

	"github.com/vino-bmc/vino-bmc/redfish"
)

// handler puts together all that the BMC's address serves.
func (b *bmc) handler() (_ http.Handler, closeHandler func(), _ error) {
	var machines redfish.Machines = b.machines
	if b.wrap != nil {
		machines = b.wrap(machines)
	}
	opts := b.redfish
	opts.Logger = slog.Default()
	opts.Auth, opts.StateDir, opts.AllowLinkLocal = b.accounts, b.stateDir, b.fleet.AllowLinkLocal
	if b.certificate != nil {
		opts.Certificate = b.certificate
	}
	service, err := redfish.New(machines, opts)
	if err != nil {
		return nil, nil, err
	}
	return service, func() { service.Close() }, nil
}
