package bmc

import (
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strconv"

	"github.com/vino-bmc/vino-bmc/internal/statefile"
	"github.com/vino-bmc/vino-bmc/ipam"
	"github.com/vino-bmc/vino-bmc/redfish"
)

// subscriptionsFolder holds, in the server's own directory, the event
// subscriptions of each machine's endpoint.
const subscriptionsFolder = "subscriptions"

// endpointSpec is all that decides how a machine's endpoint is served.
type endpointSpec struct {
	at      ipam.Endpoint
	profile string
}

// machineEndpoint is one machine's own BMC. Its faces open one by one, so that
// a busy port keeps only one of them away.
type machineEndpoint struct {
	bmc *BMC
	endpointSpec
	uuid string
	// closeRedfish is nil until that face is open.
	closeRedfish func()
}

// open opens the faces that are not open yet.
func (e *machineEndpoint) open() error {
	p, err := profileNamed(e.profile)
	if err != nil {
		return err
	}
	if e.closeRedfish == nil {
		if e.closeRedfish, err = e.openRedfish(p); err != nil {
			return fmt.Errorf("cannot serve Redfish: %w", err)
		}
	}
	return nil
}

func (e *machineEndpoint) openRedfish(p profile) (closeFace func(), err error) {
	file := e.bmc.subscriptionsFile(e.uuid)
	if file != "" {
		if err := statefile.MakeFolder(filepath.Dir(file)); err != nil {
			return nil, err
		}
	}
	service, err := e.bmc.faces.redfish.ForMachine(e.uuid, redfish.MachineOptions{Profile: p.redfish, SubscriptionsFile: file})
	if err != nil {
		return nil, err
	}
	remove, err := e.bmc.server.Add(e.bmc.Endpoint.of(e.at).Listen, e.bmc.withFaults(service, e.bmc.Accounts.ForSystem(e.uuid)))
	if err != nil {
		return nil, errors.Join(err, service.Close())
	}
	return func() {
		remove()
		service.Close()
	}, nil
}

func (b *BMC) subscriptionsFile(uuid string) string {
	if b.OwnDir == "" {
		return ""
	}
	return filepath.Join(b.OwnDir, subscriptionsFolder, uuid+".json")
}

// location tells where the open faces are.
func (e *machineEndpoint) location() redfish.Endpoint {
	host, port, _ := net.SplitHostPort(e.bmc.Endpoint.of(e.at).Advertised())
	location := redfish.Endpoint{Host: host}
	if e.closeRedfish != nil {
		location.Port, _ = strconv.Atoi(port)
	}
	return location
}

func (e *machineEndpoint) close() {
	if e.closeRedfish != nil {
		e.closeRedfish()
	}
}
