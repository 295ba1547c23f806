package plan

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/vendors"
	"github.com/vino-bmc/vino-bmc/ipam"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

const (
	defaultBMCPort = 8000
	ipmiPort       = 623
	ipmiUser       = "admin"
	ipmiScheme     = "ipmi://"

	// bmcFirstMAC keeps the MACs that come with the leases of BMC addresses out of the machines' way.
	bmcFirstMAC = ipam.MAC(0x7a << 40)
)

// BMCOwner returns the owner, in an IPPool, of the address of a machine's BMC.
// No network can have that name.
func BMCOwner(bmh string) string { return bmh + "/@bmc" }

func (c *compiler) checkBMC() {
	const field = "spec.bmc"
	bmc := c.spec.BMC
	driver := choose(c, field+".driver", bmc.Driver, v1.DriverRedfish, v1.DriverVirtualMedia, v1.DriverIPMI)
	bmc.Driver, bmc.Port = cmp.Or(driver, v1.DriverRedfish), cmp.Or(bmc.Port, defaultBMCPort)
	bmc.IPMI = bmc.IPMI || driver == v1.DriverIPMI
	c.BMC = bmc
	c.checkBetween(field+".port", bmc.Port, 1, 65535)

	switch {
	case bmc.MachinePorts != "" && bmc.MachineAddresses != "":
		c.Add(field, "", "has both machinePorts and machineAddresses")
	case bmc.MachinePorts != "":
		c.compileEndpoints(field+".machinePorts", bmc.MachinePorts, ipam.ParsePorts)
	case bmc.MachineAddresses != "":
		c.compileEndpoints(field+".machineAddresses", bmc.MachineAddresses, ipam.ParseAddresses)
	case bmc.IPMI:
		c.Add(field, "", "needs machinePorts or machineAddresses for IPMI, which cannot name a machine")
	}
	for i, r := range c.spec.Nodes {
		if driver == v1.DriverIPMI && strings.EqualFold(string(r.BootMode), string(v1.BootUEFISecure)) {
			c.Add(fmt.Sprintf("spec.nodes[%d].bootMode", i), r.BootMode, "is refused by Metal3 with the ipmi driver")
		}
	}
}

func (c *compiler) compileEndpoints(field, text string, parse func(string) (ipam.EndpointRange, error)) {
	var err error
	if c.endpoints, err = parse(text); err != nil {
		c.Add(field, text, "%v", err)
		return
	}
	machines := 0
	for _, r := range c.spec.Nodes {
		machines += max(r.Count, 0)
	}
	if size := c.endpoints.Size(); size < machines {
		c.Add(field, text, "has room for %d machines, and a host has %d", size, machines)
	}
	if c.endpoints.Contains(ipam.Endpoint{Port: c.BMC.Port}) {
		c.Add(field, text, "includes the shared BMC's port, %d", c.BMC.Port)
	}
	subnet := c.endpoints.Subnet
	if !subnet.IsValid() {
		return
	}
	c.bmcNetwork = &network{
		Network: v1.Network{Subnet: subnet.String(), AllocationStop: text}, field: field, stopField: field,
		subnet: subnet, static: ipam.Hosts(subnet), firstMAC: bmcFirstMAC, needed: machines,
	}
	for _, n := range c.networks {
		if hosts := c.bmcNetwork.static; hosts.Overlaps(n.static) || hosts.Overlaps(n.dhcp) {
			c.Add(field, text, "overlaps a range of %s", n.field)
		}
	}
}

// checkHostAddress refuses to give the address of the shared BMC to a machine.
func (l *Lab) checkHostAddress(host Host) error {
	var problems Problems
	if addr, _ := parseAddr(host.Address); l.endpoints.Subnet.Contains(addr) {
		problems.Add(l.bmcNetwork.field, l.BMC.MachineAddresses, "includes the address of the host's shared BMC, %s", addr)
	}
	return problems.Err()
}

// HasEndpoints reports whether each machine has a port or an address of its own.
func (l *Lab) HasEndpoints() bool { return !l.endpoints.IsZero() }

// NeedsKey reports whether the machines have passwords of their own: see [Key].
func (l *Lab) NeedsKey() bool { return l.BMC.IPMI || l.BMC.MachineCredentials }

// LowestPort returns the lowest port that a host's BMC listens on.
func (l *Lab) LowestPort() int {
	if l.BMC.IPMI && l.bmcNetwork != nil {
		return min(l.BMC.Port, ipmiPort)
	}
	return min(l.BMC.Port, cmp.Or(l.endpoints.FirstPort, l.BMC.Port))
}

// BMCs returns the next [Host.BMCs], for the lab's machines and those in keep.
// It leases ports: a machine keeps the one that it has in the host's present
// list, so the caller must store the result before anything uses it.
func (l *Lab) BMCs(ls *Leases, host Host, keep []string) (bmcs []v1.MachineBMC) {
	if !l.HasEndpoints() && !l.NeedsKey() {
		return nil
	}
	var names []string
	profiles := map[string]string{}
	for _, name := range keep {
		profiles[name] = host.BMC(name).Profile
	}
	for r, index := range l.machines() {
		names, profiles[r.machine(index)] = append(names, r.machine(index)), r.Profile
	}
	names = append(names, keep...)
	held := l.leaseEndpoints(ls, host, names)
	for _, name := range names {
		b := v1.MachineBMC{Machine: name, BMH: l.BMHName(host.Name, name), UUID: l.uuidOf(host.Name, name), Account: l.BMC.MachineCredentials}
		if at, ok := held[name]; ok {
			b.Port, b.IPMI, b.Profile = at.Port, l.BMC.IPMI, profiles[name]
			if at.Addr.IsValid() {
				b.Address = netip.PrefixFrom(at.Addr, l.endpoints.Subnet.Bits()).String()
			}
		} else if before := host.BMC(name); l.HasEndpoints() && before.BMH != "" && slices.Contains(keep, name) {
			b = before // It gets no new lease, and Metal3 may still need to reach it.
		}
		bmcs = append(bmcs, b)
	}
	slices.SortFunc(bmcs, func(a, b v1.MachineBMC) int { return cmp.Compare(a.Machine, b.Machine) })
	return bmcs
}

func (l *Lab) leaseEndpoints(ls *Leases, host Host, machines []string) map[string]ipam.Endpoint {
	held := map[string]ipam.Endpoint{}
	if l.bmcNetwork == nil {
		for _, name := range machines {
			held[name] = ipam.Endpoint{Port: host.BMC(name).Port}
		}
		l.endpoints.Lease(held, machines, ipam.Endpoint{Port: host.Port}, ipam.Endpoint{Port: host.ListenPort})
		return held
	}
	for _, name := range machines {
		if lease, _ := ls.lookup(l.bmcNetwork, BMCOwner(l.BMHName(host.Name, name))); lease.Addr.IsValid() {
			held[name] = ipam.Endpoint{Addr: lease.Addr}
		}
	}
	return held
}

// BMC returns a machine's entry of [Host.BMCs], or the zero value.
func (h Host) BMC(machine string) v1.MachineBMC {
	i, found := slices.BinarySearchFunc(h.BMCs, machine, func(b v1.MachineBMC, name string) int { return cmp.Compare(b.Machine, name) })
	if !found {
		return v1.MachineBMC{}
	}
	return h.BMCs[i]
}

// WithDomains returns the BMCs with the UUIDs that the host reports. That of an
// adopted domain differs from the one that a new domain would get.
func WithDomains(bmcs []v1.MachineBMC, status v1.HostStatus) []v1.MachineBMC {
	uuids := map[string]string{}
	for _, m := range status.Machines {
		uuids[m.Name] = m.UUID
	}
	bmcs = slices.Clone(bmcs)
	for i, b := range bmcs {
		bmcs[i].UUID = cmp.Or(uuids[b.Machine], b.UUID)
	}
	return bmcs
}

func (l *Lab) servesTLS(host Host) bool { return l.BMC.TLS || host.TLS }

// BMCAddress returns the address at which Metal3 finds a machine's BMC. It is
// empty while the machine lacks the endpoint that the lab asks for.
func (l *Lab) BMCAddress(host Host, machine string) string {
	own, isIPMI := host.BMC(machine), l.BMC.Driver == v1.DriverIPMI
	name, port := host.Address, cmp.Or(own.Port, host.Port, l.BMC.Port)
	if prefix, err := netip.ParsePrefix(own.Address); err == nil {
		name, port = prefix.Addr().String(), cmp.Or(host.ListenPort, l.BMC.Port)
	}
	switch {
	case l.HasEndpoints() && own.Port == 0 && own.Address == "", isIPMI && !own.IPMI:
		return ""
	case isIPMI:
		return ipmiScheme + net.JoinHostPort(name, strconv.Itoa(cmp.Or(own.Port, ipmiPort)))
	}
	scheme := "+http://"
	if l.servesTLS(host) {
		scheme = "+https://"
	}
	server, _ := vendors.ByProfile(own.Profile) // One that a later release stored counts as standard.
	driver := string(l.BMC.Driver)
	if server == vendors.Dell {
		driver = idracDrivers[l.BMC.Driver]
	}
	return driver + scheme + net.JoinHostPort(name, strconv.Itoa(port)) + "/redfish/v1/Systems/" + cmp.Or(server.SystemID, machine)
}

// idracDrivers are Metal3's names for Ironic's Dell driver.
var idracDrivers = map[v1.BMCDriver]string{v1.DriverRedfish: "idrac-redfish", v1.DriverVirtualMedia: "idrac-virtualmedia"}

// SkipsVerification returns whether Metal3 must skip the check of the BMC's
// certificate, or nil if neither the Vino nor a self-signed certificate decides.
// New machines are then verified, and older ones stay as they were.
func (l *Lab) SkipsVerification(host Host) *bool {
	if l.BMC.DisableCertificateVerification == nil && l.servesTLS(host) && !host.GivenCertificate {
		return new(true)
	}
	return l.BMC.DisableCertificateVerification
}

// Credentials returns the data of the Secret with which Metal3 logs in to a
// machine's BMC at an address. Beside Redfish's account it has any for IPMI.
func (l *Lab) Credentials(key Key, own v1.MachineBMC, address string) map[string][]byte {
	login := auth.Credential{Name: l.Username, Password: l.Password}
	data := map[string][]byte{}
	switch isIPMI := strings.HasPrefix(address, ipmiScheme); {
	case own.IPMI && isIPMI:
		login = key.IPMI(own)
	case own.Account:
		login = key.Redfish(own)
	}
	if own.IPMI {
		ipmi := key.IPMI(own)
		data["ipmiUsername"], data["ipmiPassword"] = []byte(ipmi.Name), []byte(ipmi.Password)
	}
	data["username"], data["password"] = []byte(login.Name), []byte(login.Password)
	return data
}

// A Key is a lab's random secret, from which its machines' own passwords are
// made. So a host that has the key needs no news when a machine is added.
type Key string

// Redfish returns the account that reaches only one machine.
func (k Key) Redfish(b v1.MachineBMC) auth.Credential {
	return auth.Credential{Name: b.BMH, Password: k.password("redfish", b.BMH), System: b.UUID}
}

// IPMI returns a machine's IPMI account. IPMI gives anyone a hash of the password, so
// this password is used for nothing else.
func (k Key) IPMI(b v1.MachineBMC) auth.Credential {
	return auth.Credential{Name: ipmiUser, Password: k.password("ipmi", b.BMH)}
}

// password derives a machine's password. Changing the derivation would lock out every
// existing client. IPMI 1.5 takes at most 16 characters.
func (k Key) password(protocol, bmh string) string {
	mac := hmac.New(sha256.New, []byte(k))
	mac.Write([]byte(protocol + "/" + bmh))
	return base32.StdEncoding.EncodeToString(mac.Sum(nil))[:16]
}
