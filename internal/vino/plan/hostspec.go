package plan

import (
	"crypto/sha256"
	"errors"
	"net"
	"net/netip"
	"slices"

	"github.com/google/uuid"

	"github.com/vino-bmc/vino-bmc/ipam"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// ErrNotLeased means that [Lab.Lease] has yet to succeed for the host.
var ErrNotLeased = errors.New("the host's addresses are not leased yet")

// uuidSpace is the namespace of the UUIDs of new domains. It must never change.
var uuidSpace = uuid.NewSHA1(uuid.NameSpaceDNS, []byte("vino.airshipit.org"))

func (l *Lab) uuidOf(host, machine string) string {
	return uuid.NewSHA1(uuidSpace, []byte(l.Name.String()+"/"+host+"/"+machine)).String()
}

// placement is a lab on one host.
type placement struct {
	*Lab
	host  Host
	lease func(n *network, owner string) ipam.Lease
	block func(n *network) ipam.Range
}

func (l *Lab) place(ls *Leases, host Host) (placement, error) {
	p := placement{Lab: l, host: host}
	p.lease = func(n *network, owner string) ipam.Lease {
		lease, _ := ls.lookup(n, owner)
		return lease
	}
	p.block = func(n *network) ipam.Range {
		block, _ := ls.alloc.LookupBlock(ls.poolOf(n.subnet).key(host.Name))
		return block
	}
	for n, owner := range l.claims(host.Name) {
		if _, ok := ls.lookup(n, owner); !ok || n.hasDHCP() && !p.block(n).Start.IsValid() {
			return placement{}, ErrNotLeased
		}
	}
	return p, l.checkHostAddress(host)
}

// HostSpec returns what a host must provision.
func (l *Lab) HostSpec(ls *Leases, host Host) (v1.HostSpec, error) {
	p, err := l.place(ls, host)
	if err != nil {
		return v1.HostSpec{}, err
	}
	config := l.spec.Configuration
	spec := v1.HostSpec{Vino: l.Name, CPUExclude: config.CPUExclude, CPUPolicy: config.CPUPolicy, VMBridge: l.spec.VMBridge}
	for _, n := range l.networks {
		if n.created {
			spec.Networks = append(spec.Networks, p.hostNetwork(n))
		}
	}
	for r, index := range l.machines() {
		spec.Machines = append(spec.Machines, p.machine(r, index))
		if r.baseDomain != "" {
			if spec.BaseDomains == nil {
				spec.BaseDomains = map[string]string{}
			}
			spec.BaseDomains[r.Name] = r.baseDomain
		}
	}
	return spec, nil
}

func (p placement) hostNetwork(n *network) v1.HostNetwork {
	lease := p.lease(n, p.host.Name)
	network := v1.HostNetwork{
		Name: n.Name, Bridge: n.BridgeName, PhysicalInterface: n.PhysicalInterface, MTU: n.mtu, Forward: n.Forward,
		Address: netip.PrefixFrom(lease.Addr, n.subnet.Bits()).String(), MAC: lease.MAC.String(),
	}
	network.FirewalldZone = n.FirewalldZone
	network.BridgeIsDNS = slices.ContainsFunc(n.DNSServers, func(server string) bool {
		addr, _ := parseAddr(server)
		return addr == lease.Addr
	})
	if n.hasDHCP() {
		network.DHCP = new(rangeText(p.block(n)))
		network.BootURL = p.bootURL(p.bootServer(n, lease.Addr))
		network.BootPathSet, network.EFIFile = p.spec.PXEBootImagePath != "", p.spec.PXEBootImageEFIFile
	}
	return network
}

func (p placement) machine(r *role, index int) v1.Machine {
	name := r.machine(index)
	m := v1.Machine{
		Name: name, Role: r.Name, BMH: p.BMHName(p.host.Name, name),
		UUID:  p.uuidOf(p.host.Name, name),
		VCPUs: r.size.vcpus, MemoryMiB: r.size.memoryMiB, Hugepages: r.size.hugepages,
		BootMode: r.BootMode, Profile: r.Profile, VNC: r.EnableVNC,
	}
	for _, d := range r.disks {
		m.Disks = append(m.Disks, d.of(name, index))
	}
	for i, link := range p.links(r, m.BMH) {
		m.NICs = append(m.NICs, link.nics...)
		if i == r.boot {
			m.BootMAC = link.mac
		}
	}
	return m
}

// link is an interface of one machine.
type link struct {
	iface
	mac string
	// address is invalid without a network.
	address netip.Prefix
}

func (p placement) links(r *role, bmh string) []link {
	links := make([]link, len(r.interfaces))
	for i, in := range r.interfaces {
		l := link{iface: in}
		if in.network == nil {
			l.mac = derivedMAC(bmh + in.owner)
		} else {
			lease := p.lease(in.network, bmh+in.owner)
			l.mac, l.address = lease.MAC.String(), netip.PrefixFrom(lease.Addr, in.network.subnet.Bits())
		}
		l.nics = make([]v1.NIC, len(in.nics))
		for j, nic := range in.nics {
			if nic.MAC = l.mac; j > 0 {
				nic.MAC = derivedMAC(bmh + in.owner + "/" + nic.Source)
			} else if l.address.IsValid() {
				nic.Address, nic.Lease = l.address.String(), bmh+in.owner
			}
			l.nics[j] = nic
		}
		links[i] = l
	}
	return links
}

// derivedMAC is for a NIC that has no address, and so no lease. Its first byte
// is local, unicast, and not the default prefix's.
func derivedMAC(owner string) string {
	sum := sha256.Sum256([]byte(owner))
	sum[0] = 0x76
	return net.HardwareAddr(sum[:6]).String()
}
