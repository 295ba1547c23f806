package provision

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/beevik/etree"

	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// write makes the network's definition and mark what w asks for. A zone, DNS
// settings and dnsmasq options that the mark does not list are the user's, and stay.
func (n *network) write(w wantedNetwork) {
	root, old := n.root, n.mark.networkSettings
	zone, bootURL := attrOf(root, "bridge", "zone"), n.bootURL(w)
	if w.FirewalldZone != "" || old.Zone {
		zone = w.FirewalldZone
	}
	n.mark.networkSettings = networkSettings{Zone: w.FirewalldZone != "", VLANs: w.vlans}

	xmldoc.Ensure(root, "name").SetText(n.Name)
	xmldoc.Remove(root, "forward", "bridge", "mac", "mtu", "ip")
	if w.pf != "" {
		xmldoc.Add(xmldoc.Add(root, "forward", "mode", "hostdev", "managed", "yes"), "pf", "dev", w.pf)
		return
	}
	writeForward(root, w)
	bridge := xmldoc.Add(root, "bridge", "name", n.bridge, "stp", "off", "delay", "0", "zone", zone)
	if w.vlans {
		// Only this makes libvirt turn on vlan_filtering, at each start of the network.
		bridge.CreateAttr("macTableManager", "libvirt")
	}
	xmldoc.Add(root, "mac", "address", w.MAC)
	if w.MTU != 0 {
		xmldoc.Add(root, "mtu", "size", strconv.Itoa(w.MTU))
	}
	if ip := addIP(root, w.address); w.DHCP != nil {
		dhcp := xmldoc.Add(ip, "dhcp")
		xmldoc.Add(dhcp, "range", "start", w.DHCP.Start, "end", w.DHCP.Stop)
		xmldoc.Add(dhcp, "bootp", "file", bootURL)
		if bootURL == w.BootURL || w.EFIFile != "" {
			n.mark.Options = tftpOptions(w)
		}
	}
	n.writeDNS(w, old.NoDNS)
	replaceOptions(root, old.Options, n.mark.Options)
}

func writeForward(root *etree.Element, w wantedNetwork) {
	switch w.Forward {
	case v1.ForwardIsolated:
	case v1.ForwardNAT:
		// libvirt routes IPv6 unless it is told to translate that too.
		if forward := xmldoc.Add(root, "forward", "mode", "nat"); w.address.Addr().Is6() {
			xmldoc.Add(forward, "nat", "ipv6", "yes")
		}
	default:
		xmldoc.Add(root, "forward", "mode", "route")
	}
}

// vinoBootPath is the script that ViNO's networks offered to every client.
const vinoBootPath = "/dualboot.ipxe"

// bootURL keeps a network on ViNO's script, which its server may still have,
// until the Vino names a path.
func (n *network) bootURL(w wantedNetwork) string {
	offered := xmldoc.Attr(xmldoc.Child(n.root, "ip", "dhcp", "bootp"), "file")
	wanted, err := url.Parse(w.BootURL)
	if err != nil || w.BootPathSet || !strings.HasSuffix(offered, vinoBootPath) {
		return w.BootURL
	}
	wanted.Path = vinoBootPath
	return wanted.String()
}

// ipxePrograms lists what Metal3 serves by TFTP, with the client architectures
// (DHCP option 93) that can run each.
var ipxePrograms = []struct {
	tag, file     string
	efi           bool
	architectures []string
}{
	{"vino-bios", "undionly.kpxe", false, []string{"0"}},
	{"vino-x86", "snponly-x86_64.efi", true, []string{"7", "9"}},
	{"vino-arm", "snponly-arm64.efi", true, []string{"11"}},
}

// tftpOptions makes dnsmasq offer iPXE itself to firmware, which cannot run a
// script. iPXE then asks again, and gets the network's boot URL.
func tftpOptions(w wantedNetwork) []string {
	boot, err := url.Parse(w.BootURL)
	if err != nil {
		return nil
	}
	if addr, _ := netip.ParseAddr(boot.Hostname()); addr.Is6() {
		return nil // DHCP has no room for such a server.
	}
	options := []string{"dhcp-match=set:vino-ipxe,175", "dhcp-userclass=set:vino-ipxe,iPXE"}
	for _, program := range ipxePrograms {
		for _, architecture := range program.architectures {
			options = append(options, "dhcp-match=set:"+program.tag+",option:client-arch,"+architecture)
		}
		if program.efi {
			program.file = cmp.Or(w.EFIFile, program.file)
		}
		options = append(options, "dhcp-boot=tag:!vino-ipxe,tag:"+program.tag+","+program.file+",,"+boot.Hostname())
	}
	return options
}

// describeTFTP names the files and the server in what [tftpOptions] returned.
func describeTFTP(options []string) string {
	var files []string
	var server string
	for _, option := range options {
		if offer, host, ok := strings.Cut(option, ",,"); ok {
			files, server = append(files, offer[strings.LastIndex(offer, ",")+1:]), host
		}
	}
	return phrase("", strings.Join(slices.Compact(files), " "), "from", server)
}

// writeDNS leaves port 53 of a network without DHCP to the user's own server.
// It does not take DNS from machines that already get it from the bridge.
func (n *network) writeDNS(w wantedNetwork, wasOff bool) {
	dns := xmldoc.Child(n.root, "dns")
	if wasOff && xmldoc.Attr(dns, "enable") == "no" {
		n.root.RemoveChild(dns)
		dns = nil
	}
	inUse := w.BridgeIsDNS && n.XML != "" && !wasOff
	if n.mark.NoDNS = w.DHCP == nil && dns == nil && !inUse; !n.mark.NoDNS {
		return
	}
	if w.address.Addr().Is6() {
		// With DNS disabled, libvirt would not run dnsmasq, which also advertises the router.
		n.mark.Options = append(n.mark.Options, "port=0")
	} else {
		xmldoc.Add(n.root, "dns", "enable", "no")
	}
}

const dnsmasqNamespace = "http://libvirt.org/schemas/network/dnsmasq/1.0"

// replaceOptions edits the lines that libvirt adds to dnsmasq's configuration.
func replaceOptions(root *etree.Element, old, fresh []string) {
	list := root.SelectElement("dnsmasq:options")
	if list == nil {
		list = root.CreateElement("dnsmasq:options")
	}
	for _, e := range list.ChildElements() {
		if slices.Contains(old, xmldoc.Attr(e, "value")) {
			list.RemoveChild(e)
		}
	}
	for _, option := range fresh {
		root.CreateAttr("xmlns:dnsmasq", dnsmasqNamespace)
		xmldoc.Add(list, "dnsmasq:option", "value", option)
	}
	removeIfEmpty(list)
}
