package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/beevik/etree"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
	"github.com/vino-bmc/vino-bmc/ipam"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/vm"
)

// Host is a host as it was at one moment.
type Host struct {
	*Provisioner
	info     vm.HostInfo
	caps     capabilities
	storage  *storage
	networks []*network
	// domains is in order of name.
	domains []*domain
	byName  map[string]*domain
	// macs and files give a domain that uses each MAC and each disk.
	macs, files map[string]*domain
	firmware    map[vm.DomainKind]*vm.FirmwareSupport
}

// domain is an existing domain. It keeps its XML as text, as trees of ten
// thousand would be too large.
type domain struct {
	vm.Domain
	// live is empty while the guest is off.
	saved, live string
	// unread tells why the domain could not be dumped. Then only its mark is known.
	unread error
	// mark is nil for a domain that is not ours. markErr is set if it is
	// nobody's to adopt either.
	mark    *machineMark
	markErr error
	// oldMark is the mark of a domain that was copied or renamed.
	oldMark *machineMark
	// laterLab is the lab that a mark of a later version names.
	laterLab string
	macs     []string
	// targets holds the file of each disk, by its target name.
	targets map[string]string
	// plugs and livePlugs name the networks and bridges that the NICs are on, in the saved
	// and the live definition, as in "network default" or "bridge br0".
	plugs, livePlugs []string
	liveFiles        []string
	// pins holds the host CPU of each vCPU that has exactly one.
	pins []int
}

func (d *domain) running() bool { return d.Power != vm.PowerOff }

func (d *domain) of(lab string) bool { return d.mark != nil && d.mark.Lab == lab }

// Survey reads the host.
func (p *Provisioner) Survey(ctx context.Context) (*Host, error) {
	h := &Host{
		Provisioner: p, byName: map[string]*domain{}, macs: map[string]*domain{}, files: map[string]*domain{},
		firmware: map[vm.DomainKind]*vm.FirmwareSupport{},
	}
	for _, read := range []func(context.Context) error{h.readInfo, h.readStorage, h.readNetworks, h.readDomains} {
		if err := read(ctx); err != nil {
			return nil, fmt.Errorf("reading the host: %w", err)
		}
	}
	return h, nil
}

func (h *Host) readInfo(ctx context.Context) (err error) {
	if h.info, err = h.hv.HostInfo(ctx); err == nil {
		h.caps, err = parseCapabilities(h.info.Capabilities)
	}
	return err
}

func (h *Host) readDomains(ctx context.Context) error {
	list, err := h.hv.ListDomains(ctx)
	if err != nil {
		return err
	}
	slices.SortFunc(list, func(a, b vm.Domain) int { return cmp.Compare(a.Name, b.Name) })
	for _, listed := range list {
		d := &domain{Domain: listed}
		if d.saved, err = h.hv.DomainXML(ctx, d.UUID, vm.XMLSaved); err == nil && d.running() {
			d.live, err = h.hv.DomainXML(ctx, d.UUID, 0)
		}
		if err != nil && !errors.Is(err, vm.ErrNotFound) {
			d.unread = err
			d.saved, err = h.markOnly(ctx, d.UUID)
		}
		if errors.Is(err, vm.ErrNotFound) {
			continue
		}
		if err == nil {
			err = h.index(d)
		}
		if err != nil {
			return fmt.Errorf("domain %s: %w", d.Name, err)
		}
	}
	return nil
}

// markOnly returns a definition that holds nothing but a domain's mark, if it has one.
func (h *Host) markOnly(ctx context.Context, uuid string) (string, error) {
	root := etree.NewElement("domain")
	xml, err := h.hv.DomainMetadata(ctx, uuid, domxml.MarkNamespace)
	if err != nil || xml == "" {
		return xmldoc.String(root), err
	}
	mark, err := xmldoc.Parse(xml, "mark")
	if err != nil {
		return "", err
	}
	mark.CreateAttr("xmlns", domxml.MarkNamespace)
	xmldoc.SetMetadata(root, domxml.MarkNamespace, mark)
	return xmldoc.String(root), nil
}

func (h *Host) index(d *domain) error {
	def, err := domxml.Parse(d.saved)
	if err != nil {
		return err
	}
	if d.mark, d.markErr = readMark[machineMark](def.Root); d.markErr != nil {
		d.laterLab = identityOf(def).Lab
	} else if d.mark != nil && (d.mark.UUID != d.UUID || d.mark.Name != d.Name) {
		d.oldMark, d.mark, d.markErr = d.mark, nil, fmt.Errorf("is a copy of %s, or was renamed from it", d.mark.Name)
	}
	d.plugs, d.pins, d.targets = plugsOf(def), pinsOf(def), map[string]string{}
	for _, disk := range def.FixedDisks() {
		d.targets[disk.Target] = h.storage.fileOf(disk)
	}
	for _, nic := range def.Devices("interface") {
		d.macs = append(d.macs, domxml.MACOf(nic))
		h.macs[domxml.MACOf(nic)] = d
	}
	if d.live != "" {
		live, err := domxml.Parse(d.live)
		if err != nil {
			return err
		}
		d.livePlugs, d.liveFiles = plugsOf(live), h.storage.filesOf(live)
	}
	for _, file := range append(h.storage.filesOf(def), d.liveFiles...) {
		// Of two users of a file, record the one that does not own it, as that one forbids its deletion.
		if h.files[file] == nil || d.mark == nil || !slices.Contains(d.mark.ownedFiles(), file) {
			h.files[file] = d
		}
	}
	h.domains, h.byName[d.Name] = append(h.domains, d), d
	return nil
}

// attrOf returns an attribute of the child of e with a tag.
func attrOf(e *etree.Element, tag, name string) string {
	return xmldoc.Attr(xmldoc.Child(e, tag), name)
}

// virtualFunction is the plug of a NIC that is a device of the host.
const virtualFunction = "hostdev"

func plugsOf(def *domxml.Domain) (plugs []string) {
	for _, nic := range def.Devices("interface") {
		if name := attrOf(nic, "source", "network"); name != "" {
			plugs = append(plugs, "network "+name)
		} else if name := attrOf(nic, "source", "bridge"); name != "" {
			plugs = append(plugs, "bridge "+name)
		} else if xmldoc.Attr(nic, "type") == "hostdev" {
			plugs = append(plugs, virtualFunction)
		}
	}
	return plugs
}

// BMHs returns the BareMetalHost of each machine that a lab has here, by the machine's name.
func (h *Host) BMHs(vino v1.NamespacedName) map[string]string {
	names, lab := map[string]string{}, vino.String()
	for _, d := range h.domains {
		if d.of(lab) {
			names[d.Name] = d.mark.BMH
		}
	}
	return names
}

// Leases returns what the machines and bridges of all labs are using, by their
// marks. The bridges' owner is node.
func (h *Host) Leases(node string) (leases []ipam.Lease, blocks []ipam.Block) {
	add := func(owner, address, macText string) {
		prefix, err := netip.ParsePrefix(address)
		if mac, _ := ipam.ParseMAC(macText); err == nil {
			leases = append(leases, ipam.Lease{Key: ipam.Key{Subnet: prefix.Masked(), Owner: owner}, Addr: prefix.Addr(), MAC: mac})
		}
	}
	for _, d := range h.domains {
		if d.mark != nil {
			for _, nic := range d.mark.NICs {
				add(nic.Lease, nic.Address, nic.MAC)
			}
		}
	}
	for _, n := range h.networks {
		if n.mark == nil {
			continue
		}
		add(node, n.address.String(), attrOf(n.root, "mac", "address"))
		dhcp := xmldoc.Child(n.root, "ip", "dhcp", "range")
		start, _ := netip.ParseAddr(xmldoc.Attr(dhcp, "start"))
		if stop, err := netip.ParseAddr(xmldoc.Attr(dhcp, "end")); err == nil {
			blocks = append(blocks, ipam.Block{Key: ipam.Key{Subnet: n.address.Masked(), Owner: node}, Range: ipam.Range{Start: start, Stop: stop}})
		}
	}
	return leases, blocks
}

// OtherSubnets returns the subnets in which any lab but this one has a network.
func (h *Host) OtherSubnets(vino v1.NamespacedName) (subnets []netip.Prefix) {
	other := func(lab string) bool { return lab != vino.String() }
	for _, n := range h.networks {
		if n.mark != nil && n.address.IsValid() && slices.ContainsFunc(n.mark.Labs, other) {
			subnets = append(subnets, n.address.Masked())
		}
	}
	return subnets
}
