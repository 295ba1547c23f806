package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/vino-bmc/vino-bmc/internal/vendors"
	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// role is a checked v1.NodeSet.
type role struct {
	v1.NodeSet
	field      string
	size       size
	interfaces []iface
	// boot is the index of the boot interface.
	boot       int
	drives     []v1.DiskDrive
	disks      []disk
	baseDomain string
	// template is nil for the default network data.
	template *sandbox
}

func (r *role) machine(index int) string { return r.Name + "-" + strconv.Itoa(index) }

// iface is a checked v1.NetworkInterface.
type iface struct {
	v1.NetworkInterface
	// network is nil for a user interface without one.
	network *network
	// owner follows the BMH's name in the owner of the interface's lease.
	owner string
	// nics lack their MAC and address. Only an sriov-bond has more than one.
	nics []v1.NIC
}

const (
	typeSRIOVBond = "sriov-bond"
	// typePhy is OpenStack's word, which templates of the first generation pass on.
	typePhy = "phy"
)

func (c *compiler) compileRoles() {
	if len(c.spec.Nodes) > maxRoles {
		c.Add("spec.nodes", "", "has %d entries; the limit is %d", len(c.spec.Nodes), maxRoles)
		return
	}
	flavors, total := c.flavors(), 0
	for i, spec := range c.spec.Nodes {
		r := &role{NodeSet: spec, field: fmt.Sprintf("spec.nodes[%d]", i)}
		c.checkRole(r)
		r.size = c.resize(r.field+".resources", cmp.Or(flavors[r.Name], defaultSize(r.Name)), r.Resources)
		if r.size.hugepages && r.size.memoryMiB%1024 != 0 {
			c.Add(r.field+".resources.memory", fmt.Sprint(r.size.memoryMiB, "Mi"), "must be whole GiB to use huge pages")
		}
		c.compileInterfaces(r)
		c.compileDisks(r)
		c.readTemplates(r)
		c.roles = append(c.roles, r)
		total += r.Count
	}
	if total > maxMachines {
		c.Add("spec.nodes", "", "asks for %d machines on each host; the limit is %d", total, maxMachines)
	}
}

func (c *compiler) checkRole(r *role) {
	c.check(r.field+".name", r.Name, validation.IsDNS1123Subdomain(r.Name))
	if slices.ContainsFunc(c.roles, func(other *role) bool { return other.Name == r.Name }) && r.Name != "" {
		c.Add(r.field+".name", r.Name, "is the name of an earlier role")
	}
	if !c.checkBetween(r.field+".count", r.Count, 0, maxMachines) {
		r.Count = 0
	} else if r.Count == 0 {
		c.Warnings.Add(r.field+".count", "", "is 0 or missing, so the role has no machines")
	}
	if strings.EqualFold(string(r.BootMode), "bios") {
		r.BootMode = v1.BootLegacy
	}
	r.BootMode = choose(c, r.field+".bootMode", r.BootMode, v1.BootLegacy, v1.BootUEFI, v1.BootUEFISecure)
	if r.Profile != "" && c.BMC.MachinePorts == "" && c.BMC.MachineAddresses == "" {
		c.Add(r.field+".profile", r.Profile, "needs spec.bmc.machinePorts or machineAddresses, since the shared BMC stays standard")
	}
	r.Profile = cmp.Or(choose(c, r.field+".profile", r.Profile, vendors.Profiles()...), c.opts.Profile)
	c.checkLabels(r.field+".labels.vmFlavor", r.Labels.VMFlavor)
	c.checkLabels(r.field+".bmhLabels", r.BMHLabels)
	labels := map[string]string{}
	maps.Copy(labels, r.Labels.VMFlavor)
	maps.Copy(labels, r.BMHLabels)
	r.BMHLabels = labels
}

func (c *compiler) checkLabels(field string, labels map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		c.check(field+"."+key, key, validation.IsQualifiedName(key))
		c.check(field+"."+key, labels[key], validation.IsValidLabelValue(labels[key]))
	}
}

func (c *compiler) compileInterfaces(r *role) {
	if len(r.NetworkInterfaces) > maxInterfaces {
		c.Add(r.field+".networkInterfaces", "", "has %d entries; the limit is %d", len(r.NetworkInterfaces), maxInterfaces)
		return
	}
	if len(r.NetworkInterfaces) == 0 && r.Count > 0 {
		c.Warnings.Add(r.field+".networkInterfaces", "", "is empty, so the role's machines have no network and no bootMACAddress")
	}
	for i, spec := range r.NetworkInterfaces {
		field := fmt.Sprintf("%s.networkInterfaces[%d]", r.field, i)
		spec.Name = cmp.Or(spec.Name, "eth"+strconv.Itoa(i))
		c.checkName(field+".name", spec.Name)
		if r.interfaceNamed(spec.Name) >= 0 {
			c.Add(field+".name", spec.Name, "is the name of an earlier interface")
		}
		in := iface{NetworkInterface: spec, network: c.network(spec.Network), owner: "/" + spec.Network}
		if in.network == nil || slices.ContainsFunc(r.interfaces, func(o iface) bool { return o.network == in.network }) {
			in.owner += "/" + spec.Name
		}
		c.plug(field, &in)
		if in.network != nil {
			in.network.needed += r.Count
		}
		r.interfaces = append(r.interfaces, in)
	}
	if r.BootInterfaceName != "" {
		if r.boot = r.interfaceNamed(r.BootInterfaceName); r.boot < 0 {
			c.Add(r.field+".bootInterfaceName", r.BootInterfaceName, "is not the name of one of the role's networkInterfaces")
			r.boot = 0
		}
	}
}

func (r *role) interfaceNamed(name string) int {
	return slices.IndexFunc(r.interfaces, func(in iface) bool { return in.Name == name })
}

// plug decides which devices an interface becomes, and what they are attached to.
func (c *compiler) plug(field string, in *iface) {
	kind := choose(c, field+".type", in.Type, string(v1.NICNetwork), string(v1.NICBridge), string(v1.NICUser), typeSRIOVBond, typePhy)
	nic := v1.NIC{MTU: in.MTU, VLAN: c.vlan(field, in.Options)}
	if in.MTU != 0 {
		c.checkBetween(field+".mtu", in.MTU, 68, 65535)
	}
	bridge := in.Options["bridgeName"]
	c.checkDevice(field+".options.bridgeName", bridge)

	n := in.network
	if n == nil {
		n = &network{}
		c.checkNoNetwork(field+".network", in.Network, kind)
	}
	switch {
	case kind == typeSRIOVBond:
		for _, pf := range c.physicalFunctions(field, in.Options) {
			nic.Type, nic.Source = v1.NICSRIOV, pf
			in.nics = append(in.nics, nic)
		}
		n.bypassed = true
		return
	case kind == string(v1.NICUser):
		if nic.VLAN != 0 {
			c.Warnings.Add(field+".options.vlan", nic.VLAN, "has no effect on an interface of type user")
		}
		if gateway := n.userGateway(); n.static.Contains(gateway) || n.static.Contains(gateway.Next()) {
			c.Warnings.Add(field+".network", in.Network, "may give this interface %s or %s, which are QEMU's gateway and DNS; start its static range above them", gateway, gateway.Next())
		}
		nic.Type, nic.VLAN, n.bypassed = v1.NICUser, 0, true
	case bridge != "" && (bridge != n.BridgeName || !c.ownBridge(n)), !c.ownBridge(n):
		nic.Type, nic.Source, n.bypassed = v1.NICBridge, cmp.Or(bridge, c.spec.VMBridge), true
	default:
		nic.Type, nic.Network = v1.NICNetwork, n.Name
		// libvirt tags only the interfaces that are attached straight to a bridge.
		if kind == string(v1.NICBridge) || nic.VLAN != 0 {
			nic.Type = v1.NICBridge
		}
		n.created, n.mtu = true, max(n.mtu, in.MTU)
	}
	in.nics = []v1.NIC{nic}
}

func (c *compiler) checkNoNetwork(field, name, kind string) {
	if name == "" {
		if kind != string(v1.NICUser) {
			c.Add(field, "", "is required")
		}
		return
	}
	var known []string
	for _, n := range c.networks {
		known = append(known, n.Name)
	}
	c.Add(field, name, "unknown network; spec.networks has %q", known)
}

func (c *compiler) vlan(field string, options map[string]string) int {
	tag, ok := numberIn(options["vlan"], 1, 4094)
	if !ok && options["vlan"] != "" {
		c.Add(field+".options.vlan", options["vlan"], "must be a number between 1 and 4094")
	}
	return tag
}

// physicalFunctions reads "a,b" and "[a, b]".
func (c *compiler) physicalFunctions(field string, options map[string]string) []string {
	field += ".options.pf"
	names := strings.FieldsFunc(options["pf"], func(r rune) bool { return strings.ContainsRune(`[], "'`, r) })
	if len(names) == 0 || len(names) > maxInterfaces {
		c.Add(field, options["pf"], "must list from 1 to %d physical functions for an sriov-bond", maxInterfaces)
		return nil
	}
	for i, name := range names {
		if c.checkDevice(field, name); slices.Contains(names[:i], name) {
			c.Add(field, options["pf"], "lists %s twice", name)
		}
	}
	return names
}

func (c *compiler) readTemplates(r *role) {
	const key = "template"
	if ref, field := r.NetworkDataTemplate, r.field+".networkDataTemplate"; ref != (v1.NamespacedName{}) {
		if data, ok := c.read(field, ref, key, KindSecret, KindConfigMap); ok {
			var err error
			if r.template, err = newSandbox(ref.Name, data[key]); err != nil {
				c.Add(field, ref.Name, "%v", err)
			}
		}
	}
	// A base domain is published in the host's spec, so it never comes from a Secret.
	if ref, field := r.LibvirtTemplate, r.field+".libvirtTemplate"; ref != (v1.NamespacedName{}) {
		if data, ok := c.read(field, ref, key, KindConfigMap); ok {
			r.baseDomain = data[key]
			c.checkBaseDomain(field, ref.Name, r.baseDomain)
		}
	}
}

const maxBaseDomain = 64 << 10

func (c *compiler) checkBaseDomain(field, name, xml string) {
	if len(xml) > maxBaseDomain {
		c.Add(field, name, "is larger than the limit of %d bytes", maxBaseDomain)
	} else if strings.Contains(xml, "{{") || strings.Contains(xml, "{%") {
		c.Add(field, name, "must be plain domain XML; Jinja and Go templates are not supported here")
	} else if _, err := xmldoc.Parse(xml, "domain"); err != nil {
		c.Add(field, name, "%v", err)
	}
}
