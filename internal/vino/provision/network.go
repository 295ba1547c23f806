package provision

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/beevik/etree"

	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/vm"
)

const defaultBridge = "vm-infra-bridge"

// network is a libvirt network, existing or planned.
type network struct {
	vm.Network
	root *etree.Element
	// mark is nil for a network that is not ours.
	mark    *networkMark
	bridge  string
	address netip.Prefix
	// live is the definition in force, and liveBridge its bridge, while the network is active.
	live       *etree.Element
	liveBridge string
}

func (n *network) of(lab string) bool { return n.mark != nil && slices.Contains(n.mark.Labs, lab) }

// attachment is what a network of the spec turned out to be.
type attachment struct {
	name, bridge string
	// vlans tells that the bridge filters them.
	vlans, failed bool
}

// wantedNetwork is a network of the spec, or the pool of a physical function's virtual ones.
type wantedNetwork struct {
	v1.HostNetwork
	address netip.Prefix
	pf      string
	// vlans tells that the bridge must filter them.
	vlans bool
}

func (h *Host) readNetworks(ctx context.Context) error {
	list, err := h.hv.ListNetworks(ctx)
	slices.SortFunc(list, func(a, b vm.Network) int { return cmp.Compare(a.Name, b.Name) })
	for _, listed := range list {
		root, err := xmldoc.Parse(cmp.Or(listed.XML, listed.LiveXML), "network")
		if err != nil {
			return fmt.Errorf("network %s: %w", listed.Name, err)
		}
		n := &network{Network: listed, root: root, bridge: attrOf(root, "bridge", "name"), address: addressOf(xmldoc.Child(root, "ip"))}
		if n.live, _ = xmldoc.Parse(listed.LiveXML, "network"); n.live != nil {
			n.liveBridge = attrOf(n.live, "bridge", "name")
		}
		n.mark, _ = readMark[networkMark](root) // With a mark that we cannot read, it is not ours.
		h.networks = append(h.networks, n)
	}
	return err
}

func addressOf(ip *etree.Element) netip.Prefix {
	addr, _ := netip.ParseAddr(xmldoc.Attr(ip, "address"))
	bits := xmldoc.Int(ip, "prefix")
	if mask, err := netip.ParseAddr(xmldoc.Attr(ip, "netmask")); err == nil {
		bits, _ = net.IPMask(mask.AsSlice()).Size()
	}
	return netip.PrefixFrom(addr, bits)
}

func (p *Plan) wantedNetworks() (wanted []wantedNetwork) {
	for _, n := range p.spec.Networks {
		if address, err := netip.ParsePrefix(n.Address); err == nil {
			wanted = append(wanted, wantedNetwork{HostNetwork: n, address: address, vlans: p.tagsOn(n.Name)})
		} else {
			p.problem("network %s: %v", n.Name, err)
		}
	}
	for _, m := range p.spec.Machines {
		for _, nic := range m.NICs {
			if nic.Type == v1.NICSRIOV && !slices.ContainsFunc(wanted, func(w wantedNetwork) bool { return w.pf == nic.Source }) {
				wanted = append(wanted, wantedNetwork{HostNetwork: v1.HostNetwork{Name: networkOf(nic)}, pf: nic.Source})
			}
		}
	}
	return wanted
}

// planNetworks first removes what is no longer wanted, to free its subnet and bridge.
func (p *Plan) planNetworks(leaving map[*domain]bool) {
	wanted := p.wantedNetworks()
	var staying []*network
	for _, n := range p.host.networks {
		if n.of(p.lab) && n.address.IsValid() {
			p.subnets[n.Name] = n.address.Masked().String()
		}
		named := slices.ContainsFunc(wanted, func(w wantedNetwork) bool { return w.Name == n.Name })
		sameSubnet := slices.ContainsFunc(wanted, func(w wantedNetwork) bool { return w.sharesSubnet(n) })
		if !n.of(p.lab) || named || p.planLeaving(n, sameSubnet, leaving) {
			staying = append(staying, n)
		}
	}
	for _, w := range wanted {
		n, err := p.choose(w, staying, wanted)
		if err != nil {
			p.problem("network %s: %v", w.Name, err)
			continue
		}
		if !slices.Contains(staying, n) {
			staying = append(staying, n)
		}
		p.planNetwork(w, n, leaving)
	}
}

func (w wantedNetwork) sharesSubnet(n *network) bool {
	return w.address.IsValid() && w.address.Masked() == n.address.Masked()
}

func (n *network) among(plugs []string) bool {
	return slices.Contains(plugs, "network "+n.Name) || slices.Contains(plugs, "bridge "+cmp.Or(n.liveBridge, n.bridge))
}

// runsOn tells whether a domain's guest is on a network. A guest hides which
// network a virtual function came from, so that may be any without a bridge.
func (p *Plan) runsOn(d *domain, n *network) bool {
	return n.among(d.livePlugs) || n.bridge == "" && slices.Contains(d.livePlugs, virtualFunction) && (d.of(p.lab) || n.among(d.plugs))
}

// remainingDomain names a domain that matches, and that this plan does not
// destroy. One that cannot be read may use anything, so it always matches.
func (p *Plan) remainingDomain(leaving map[*domain]bool, matches func(*domain) bool) string {
	for _, d := range p.host.domains {
		if (!leaving[d] || d.mark.Adopted) && (d.unread != nil || matches(d)) {
			return d.Name
		}
	}
	return ""
}

// planLeaving handles a network of the lab that the spec does not name, and
// tells whether it stays. One that stays serves the spec's network of its subnet.
func (p *Plan) planLeaving(n *network, sameSubnet bool, leaving map[*domain]bool) (stays bool) {
	shared := len(n.mark.Labs) > 1
	// Only its own machines tie a lab to a network that another lab will keep.
	user := p.remainingDomain(leaving, func(d *domain) bool {
		return (!shared || d.of(p.lab) && !leaving[d]) && (p.runsOn(d, n) || n.among(d.plugs) && !p.redefined[d])
	})
	switch {
	case sameSubnet && (shared || user != ""):
	case user != "":
		p.warn("the network %s stays, because the domain %s uses it", n.Name, user)
	case shared:
		change := Change{Action: Release, Kind: "network", Name: n.Name, Details: []string{"another lab still uses it"}}
		p.add(change, nil, p.unlessFailed(func(ctx context.Context) error {
			mark := *n.mark
			mark.Labs = slices.DeleteFunc(slices.Clone(mark.Labs), func(lab string) bool { return lab == p.lab })
			writeMark(n.root, mark)
			return p.forget(n, p.host.hv.DefineNetwork(ctx, xmldoc.String(n.root)))
		}))
	default:
		p.add(Change{Action: Remove, Kind: "network", Name: n.Name}, nil, p.unlessFailed(func(ctx context.Context) error {
			if n.Active {
				if err := p.host.hv.StopNetwork(ctx, n.Name); err != nil {
					return err
				}
			}
			return p.forget(n, p.host.hv.UndefineNetwork(ctx, n.Name))
		}))
		return false
	}
	return true
}

func (p *Plan) forget(n *network, err error) error {
	if err == nil {
		delete(p.subnets, n.Name)
	}
	return err
}

// choose finds the network that is to serve w, or makes a blank one. A host can
// route a subnet only once, so labs on the same subnet share its network.
func (p *Plan) choose(w wantedNetwork, existing []*network, all []wantedNetwork) (*network, error) {
	i := slices.IndexFunc(existing, func(n *network) bool { return n.Name == w.Name })
	if i < 0 {
		i = slices.IndexFunc(existing, func(n *network) bool { return n.mark != nil && w.sharesSubnet(n) })
	}
	n := &network{Network: vm.Network{Name: w.Name}, root: etree.NewElement("network"), mark: &networkMark{}}
	if i >= 0 {
		n = existing[i]
	}
	switch {
	case n.mark == nil && n.address != w.address:
		return nil, fmt.Errorf("a network of that name exists, without the address %s, and vino-bmc did not create it; "+
			"choose another name, or attach to its bridge with vmBridge", w.Address)
	case n.mark != nil && n.address != w.address && slices.ContainsFunc(n.mark.Labs, func(lab string) bool { return lab != p.lab }):
		return nil, fmt.Errorf("the network %s belongs to %q and has the address %s, not %s", n.Name, n.mark.Labs, n.address, w.Address)
	case w.pf != "" || !p.defines(n):
		return n, nil
	}
	holder := func(bridge string) int {
		return slices.IndexFunc(existing, func(o *network) bool { return o != n && o.bridge == bridge })
	}
	bridge := cmp.Or(w.Bridge, n.bridge)
	if bridge == "" {
		asked := slices.ContainsFunc(all, func(o wantedNetwork) bool { return o.Bridge == defaultBridge })
		if bridge = defaultBridge; asked || holder(bridge) >= 0 || p.foreignLink(bridge) {
			bridge = "vino-" + shortDigest(n.Name)
		}
	}
	if i := holder(bridge); i >= 0 {
		return nil, fmt.Errorf("the bridge %s belongs to the network %s; choose another bridgeName", bridge, existing[i].Name)
	}
	if p.foreignLink(bridge) {
		return nil, fmt.Errorf("the host already has an interface %s; choose another bridgeName, or attach to it with vmBridge", bridge)
	}
	if i := slices.IndexFunc(existing, func(o *network) bool { return o != n && p.routes(o, w.address, all) }); i >= 0 {
		return nil, fmt.Errorf("the network %s already has the subnet %s, and a host cannot route %s as well; "+
			"choose another subnet, or attach to its bridge with vmBridge", existing[i].Name, existing[i].address.Masked(), w.address.Masked())
	}
	if name, addr := p.foreignAddress(w.address); name != "" && name != w.PhysicalInterface && !w.sharesSubnet(n) {
		return nil, fmt.Errorf("the interface %s already has the address %s in the subnet %s; "+
			"choose another subnet, or attach to an existing bridge with vmBridge", name, addr, w.address.Masked())
	}
	n.bridge, n.address = bridge, w.address
	return n, nil
}

// routes tells whether a network takes the route to any of subnet, and is not
// about to get another from the spec.
func (p *Plan) routes(n *network, subnet netip.Prefix, wanted []wantedNetwork) bool {
	redefined := n.of(p.lab) && slices.ContainsFunc(wanted, func(w wantedNetwork) bool { return w.Name == n.Name })
	return !redefined && (n.Active || n.mark != nil) && n.address.Overlaps(subnet)
}

// defines tells whether the lab decides how a network is set up.
func (p *Plan) defines(n *network) bool {
	return n.mark != nil && (len(n.mark.Labs) == 0 || n.mark.Labs[0] == p.lab)
}

func (p *Plan) planNetwork(w wantedNetwork, n *network, leaving map[*domain]bool) {
	a := &attachment{name: n.Name, bridge: n.bridge}
	p.networks[w.Name] = a
	if w.address.IsValid() {
		p.subnets[n.Name] = w.address.Masked().String()
	}
	if n.mark == nil {
		p.warn("the network %s was not created by vino-bmc, so it is used as it is", n.Name)
		return
	}
	change, define := p.redefine(w, n)
	start, stop := !n.Active && p.canStart(w), false
	a.vlans = n.mark.VLANs
	if p.needsRestart(n) {
		if user := p.remainingDomain(leaving, func(d *domain) bool { return p.runsOn(d, n) }); user != "" {
			p.warn("changes to the network %s are pending: %s is running on it", n.Name, user)
		} else {
			start, stop = true, true
			change.Details = append(change.Details, "restart it")
		}
	} else if start && change.Action != Create {
		change.Details = append(change.Details, "start it")
	}
	if define || start {
		p.add(change, nil, func(ctx context.Context) error {
			err := p.setUp(ctx, n, stop, start)
			a.failed = err != nil
			return err
		})
	}
	if p.defines(n) {
		p.planPhysical(w, n, a, start)
	}
}

// needsRestart compares a network with what is in force. A restart cuts off all
// else that is on the bridge, so it is not made just to free a port.
func (p *Plan) needsRestart(n *network) bool {
	if n.live == nil {
		return false
	}
	live, saved := describeNetwork(n.live), describeNetwork(n.root)
	changes := len(live.changesTo(saved))
	if changes == 1 && live[dnsPart] != saved[dnsPart] && n.mark.NoDNS {
		p.warn("the network %s frees port 53 when it restarts: with its guests off, run virsh net-destroy %[1]s, and apply again", n.Name)
		return false
	}
	return changes > 0
}

// redefine edits n, and tells whether that changed it.
func (p *Plan) redefine(w wantedNetwork, n *network) (Change, bool) {
	change := Change{Action: Update, Kind: "network", Name: n.Name}
	before, oldMark := describeNetwork(n.root), markText(n.mark)
	if p.defines(n) {
		n.write(w)
		writeMark(n.root, n.mark)
	} else {
		own := *n
		own.root, own.mark = n.root.Copy(), new(*n.mark)
		own.write(w)
		if writeMark(own.root, own.mark); w.Name != n.Name || len(before.changesTo(describeNetwork(own.root))) > 0 {
			p.warn("the network %s is the network %s of the lab %s, whose settings apply", w.Name, n.Name, n.mark.Labs[0])
		}
	}
	change.Details = before.changesTo(describeNetwork(n.root))
	if len(n.mark.Labs) == 0 {
		change.Action, change.Details = Create, describeNetwork(n.root).lines()
	} else if !n.of(p.lab) {
		change.Details = append(change.Details, "share it with "+n.mark.Labs[0])
	}
	if !n.of(p.lab) {
		n.mark.Labs = append(n.mark.Labs, p.lab)
	}
	if p.defines(n) {
		p.markPhysical(w, n)
	}
	writeMark(n.root, n.mark)
	return change, len(change.Details) > 0 || markText(n.mark) != oldMark
}

// setUp defines even a network that only needs starting: a run that was cut
// short may have defined it without making it start with the host.
func (p *Plan) setUp(ctx context.Context, n *network, stop, start bool) error {
	hv := p.host.hv
	err := hv.DefineNetwork(ctx, xmldoc.String(n.root))
	if stop && err == nil {
		err = hv.StopNetwork(ctx, n.Name)
	}
	if start && err == nil {
		if err = hv.StartNetwork(ctx, n.Name); err != nil && p.host.info.Session {
			err = fmt.Errorf("%w (a session daemon may not create bridges: use qemu:///system, or interfaces of type user)", err)
		}
	}
	return err
}
