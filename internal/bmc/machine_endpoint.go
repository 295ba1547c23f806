package bmc

import (
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/bmc/ipmi"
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
	// ipmi is zero if that is not served.
	ipmi ipmi.Account
}

// machineEndpoint is one machine's own BMC. Its faces open one by one, so that
// a busy port keeps only one of them away.
type machineEndpoint struct {
	bmc *BMC
	endpointSpec
	uuid string
	// These are nil until their face is open.
	closeRedfish func()
	ipmiFace     *ipmi.Endpoint
}

// open opens the faces that are not open yet.
func (e *machineEndpoint) open() error {
	p, err := profileNamed(e.profile)
	if err != nil {
		return err
	}
	var problems []string
	if e.closeRedfish == nil {
		if e.closeRedfish, err = e.openRedfish(p); err != nil {
			problems = append(problems, "cannot serve Redfish: "+err.Error())
		}
	}
	if e.ipmiFace == nil && e.ipmi != (ipmi.Account{}) {
		if e.ipmiFace, err = e.openIPMI(p); err != nil {
			problems = append(problems, "cannot serve IPMI: "+err.Error())
		}
	}
	if problems != nil {
		return errors.New(strings.Join(problems, "; "))
	}
	return nil
}

func (e *machineEndpoint) openIPMI(p profile) (*ipmi.Endpoint, error) {
	b := e.bmc
	address := b.Endpoint.of(e.at).Listen
	if e.at.Addr.IsValid() {
		address = netip.AddrPortFrom(e.at.Addr, ipmi.Port).String()
	}
	return ipmi.Listen(address, e.uuid, e.ipmi, ipmi.Options{
		Machines: b.faces.machines, EventLog: &b.eventLog, Consoles: b.faces.consoles, Vendor: p.ipmi, Report: b.report, Logger: slog.Default(),
	})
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
	if e.ipmiFace != nil {
		location.IPMIPort = e.ipmiFace.Addr().Port
	}
	return location
}

func (e *machineEndpoint) close() {
	if e.closeRedfish != nil {
		e.closeRedfish()
	}
	if e.ipmiFace != nil {
		e.ipmiFace.Close()
	}
}
