package plan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/vino-bmc/vino-bmc/ipam"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// view is one machine as its network data describes it.
type view struct {
	placement
	role      *role
	name, bmh string
	links     []link
	// gateways holds the address of the host's bridge in each network, if known.
	gateways       map[*network]netip.Addr
	unknownGateway string
}

func (p placement) view(r *role, machine string) view {
	v := view{placement: p, role: r, name: machine, bmh: p.BMHName(p.host.Name, machine), gateways: map[*network]netip.Addr{}}
	v.links = p.links(r, v.bmh)
	for _, n := range p.networks {
		v.gateways[n] = v.gateway(n)
		used := slices.ContainsFunc(v.links, func(l link) bool { return l.network == n })
		if used && len(v.routes(n)) < len(n.routes) {
			v.unknownGateway = n.Name
		}
	}
	return v
}

func (v view) bootMAC() string {
	if len(v.links) == 0 {
		return ""
	}
	return v.links[v.role.boot].mac
}

// gateway returns the address of the host in a network.
func (v view) gateway(n *network) netip.Addr {
	var nic v1.NIC
	if i := slices.IndexFunc(v.links, func(l link) bool { return l.network == n && len(l.nics) > 0 }); i >= 0 {
		nic = v.links[i].nics[0]
	}
	switch {
	case nic.Type == v1.NICUser:
		return n.userGateway()
	case nic.Type == v1.NICBridge && nic.Source != "":
		return cmp.Or(v.bridgeAddress(nic.Source, n.subnet), v.bridgeAddress(v.spec.VMBridge, n.subnet))
	case n.created:
		return v.lease(n, v.host.Name).Addr
	}
	return v.bridgeAddress(v.spec.VMBridge, n.subnet)
}

// bridgeAddress prefers an address in the subnet to another of its family.
func (v view) bridgeAddress(bridge string, subnet netip.Prefix) (found netip.Addr) {
	for _, b := range v.host.Status.Bridges {
		for _, text := range b.Addresses {
			switch addr, err := parseAddr(text); {
			case err != nil || b.Name != bridge || addr.Is4() != subnet.Addr().Is4():
			case subnet.Contains(addr):
				return addr
			default:
				found = cmp.Or(found, addr)
			}
		}
	}
	return found
}

// routes leaves out those whose gateway is not known.
func (v view) routes(n *network) []route {
	var routes []route
	for _, r := range n.routes {
		if r.via = cmp.Or(r.via, v.gateways[n]); r.via.IsValid() {
			routes = append(routes, r)
		}
	}
	return routes
}

func (v view) networkData() ([]byte, error) {
	if v.role.template == nil {
		data, err := json.MarshalIndent(v.openStack(), "", "  ")
		return append(data, '\n'), err
	}
	data, err := v.role.template.execute(v.templateData())
	if err != nil {
		return nil, err
	}
	for documents := yaml.NewDecoder(bytes.NewReader(data)); ; {
		if err := documents.Decode(new(yaml.Node)); errors.Is(err, io.EOF) {
			return data, nil
		} else if err != nil {
			return nil, fmt.Errorf("the template's output is not valid YAML: %w", err)
		}
	}
}

// tryTemplates runs the templates on stand-in leases. It is for a Vino that
// will get no real ones, so that its author hears of all problems at once.
func (c *compiler) tryTemplates() {
	p := placement{Lab: c.Lab, host: Host{Name: cmp.Or(c.opts.Host, "host")}}
	p.block = func(n *network) ipam.Range { return n.dhcp }
	p.lease = func(n *network, _ string) ipam.Lease {
		return ipam.Lease{Addr: cmp.Or(n.static.Start, n.subnet.Addr(), netip.IPv4Unspecified()), MAC: defaultMAC}
	}
	tried := map[v1.NamespacedName]bool{}
	for _, r := range c.roles {
		if r.template == nil || tried[r.NetworkDataTemplate] {
			continue
		}
		tried[r.NetworkDataTemplate] = true
		if _, err := p.view(r, r.machine(0)).networkData(); err != nil {
			c.Add(r.field+".networkDataTemplate", r.NetworkDataTemplate.Name, "%v", err)
		}
	}
}

// The types of OpenStack's network_data.json, which cloud-init, Glean and Ironic read.
type (
	osData struct {
		Links    []osLink    `json:"links"`
		Networks []osNetwork `json:"networks"`
		Services []osService `json:"services"`
	}
	osLink struct {
		ID         string   `json:"id"`
		Type       string   `json:"type"`
		MAC        string   `json:"ethernet_mac_address"`
		MTU        int      `json:"mtu,omitempty"`
		BondLinks  []string `json:"bond_links,omitempty"`
		BondMode   string   `json:"bond_mode,omitempty"`
		BondHash   string   `json:"bond_xmit_hash_policy,omitempty"`
		BondMIIMon int      `json:"bond_miimon,omitempty"`
	}
	osNetwork struct {
		ID        string    `json:"id"`
		NetworkID string    `json:"network_id"`
		Type      string    `json:"type"`
		Link      string    `json:"link"`
		Address   string    `json:"ip_address,omitempty"`
		Netmask   string    `json:"netmask,omitempty"`
		Routes    []osRoute `json:"routes,omitzero"`
	}
	osRoute struct {
		Network string `json:"network"`
		Netmask string `json:"netmask"`
		Gateway string `json:"gateway"`
	}
	osService struct {
		Type    string `json:"type"`
		Address string `json:"address"`
	}
)

func (v view) openStack() osData {
	data := osData{Links: []osLink{}, Networks: []osNetwork{}, Services: []osService{}}
	routed := map[*network]bool{}
	for _, l := range v.links {
		data.Links = append(data.Links, l.openStack()...)
		network := osNetwork{ID: l.Name, NetworkID: cmp.Or(l.Network, l.Name), Type: "ipv4_dhcp", Link: l.Name}
		if n := l.network; n != nil {
			network.Type, network.Routes = "ipv4", []osRoute{}
			if l.address.Addr().Is6() {
				network.Type = "ipv6"
			}
			network.Address, network.Netmask = l.address.Addr().String(), netmask(l.address)
			// A second interface on a network must not repeat its routes.
			if !routed[n] {
				for _, r := range v.routes(n) {
					network.Routes = append(network.Routes, osRoute{r.to.Addr().String(), netmask(r.to), r.via.String()})
				}
			}
			routed[n] = true
			data.addServers(n.DNSServers)
		}
		data.Networks = append(data.Networks, network)
	}
	return data
}

func (d *osData) addServers(servers []string) {
	for _, server := range servers {
		if service := (osService{"dns", server}); !slices.Contains(d.Services, service) {
			d.Services = append(d.Services, service)
		}
	}
}

// openStack has no VLAN links: the host tags, so the guest must not.
func (l link) openStack() []osLink {
	own := osLink{ID: l.Name, Type: "phy", MAC: l.mac, MTU: l.MTU}
	if l.nics[0].Type != v1.NICSRIOV {
		return []osLink{own}
	}
	var links []osLink
	for i, nic := range l.nics {
		member := osLink{ID: l.Name + "-vf" + strconv.Itoa(i), Type: "phy", MAC: nic.MAC, MTU: l.MTU}
		links, own.BondLinks = append(links, member), append(own.BondLinks, member.ID)
	}
	own.Type, own.BondMode = "bond", cmp.Or(l.Options["bond_mode"], "active-backup")
	own.BondHash = l.Options["bond_xmit_hash_policy"]
	own.BondMIIMon, _ = strconv.Atoi(l.Options["bond_miimon"])
	return append(links, own)
}
