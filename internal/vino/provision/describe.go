package provision

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/beevik/etree"
	"k8s.io/utils/cpuset"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
)

// description says in words what provisioning owns of a domain or network, by
// part. libvirt rewrites the XML that it is given, so definitions are compared
// through this, and the same words make the plan.
type description map[string]string

// changesTo lists the parts that differ.
func (d description) changesTo(after description) (lines []string) {
	parts := slices.AppendSeq(slices.Collect(maps.Keys(d)), maps.Keys(after))
	slices.Sort(parts)
	for _, part := range slices.Compact(parts) {
		if d[part] != after[part] {
			lines = append(lines, fmt.Sprintf("%s: %s -> %s", part, cmp.Or(d[part], "none"), cmp.Or(after[part], "none")))
		}
	}
	return lines
}

func (d description) lines() (lines []string) {
	for _, part := range slices.Sorted(maps.Keys(d)) {
		if d[part] != "" {
			lines = append(lines, part+": "+d[part])
		}
	}
	return lines
}

// phrase joins pairs of label and value, leaving out those without a value.
func phrase(pairs ...string) string {
	var parts []string
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			parts = append(parts, strings.TrimSpace(pair[0]+" "+pair[1]))
		}
	}
	return strings.Join(parts, ", ")
}

func memoryText(kib int64) string {
	if kib%(1<<20) == 0 {
		return fmt.Sprintf("%d GiB", kib>>20)
	}
	return fmt.Sprintf("%d MiB", kib>>10)
}

func (s *storage) describeDomain(def *domxml.Domain) description {
	d := description{
		"vCPUs":      strconv.FormatInt(number(def.At("vcpu")), 10),
		"memory":     memoryText(def.MemoryBytes() >> 10),
		"host CPUs":  phrase("shared", attrOf(def.Root, "vcpu", "cpuset")),
		"VNC":        xmldoc.Attr(def.Device("graphics", "vnc"), "listen"),
		"serial log": xmldoc.Attr(def.At("devices", "serial", "log"), "file"),
	}
	if pins := pinsOf(def); len(pins) > 0 {
		d["host CPUs"] = cpuset.New(pins...).String()
	}
	if def.At("memoryBacking", "hugepages") != nil {
		d["huge pages"] = "on"
	}
	if mark, _ := readMark[machineMark](def.Root); mark != nil {
		d["base domain"] = mark.Base.Digest
	}
	for _, drive := range def.FixedDisks() {
		// A USB disk is the BMC's virtual medium.
		if drive.Bus != "usb" {
			d["disk "+drive.Target] = s.fileOf(drive)
		}
	}
	for _, e := range def.Devices("interface") {
		kind := xmldoc.Attr(e, "type")
		// A running guest shows a network's NIC as being on its bridge.
		plug := cmp.Or(phrase("network", attrOf(e, "source", "network")), phrase(kind, attrOf(e, "source", kind)), kind)
		d["NIC "+domxml.MACOf(e)] = phrase("", plug, "subnet", subnetText(xmldoc.Child(e, "ip")), "MTU", attrOf(e, "mtu", "size"),
			"VLAN", xmldoc.Attr(xmldoc.Child(e, "vlan", "tag"), "id"), "via", attrOf(e, "virtualport", "type"))
	}
	return d
}

func subnetText(ip *etree.Element) string {
	if address := addressOf(ip); address.IsValid() {
		return address.String()
	}
	return ""
}

// waitsForPowerOff tells whether a running guest has other hardware than wanted.
func waitsForPowerOff(live, wanted description) bool {
	for part, text := range live {
		// A running guest hides which network a virtual function came from, and
		// has the MTU of its network when it asked for none.
		inherited := !strings.Contains(wanted[part], "MTU") && strings.HasPrefix(text, wanted[part]+", MTU")
		if wanted[part] != "" && (strings.HasPrefix(text, "hostdev") || inherited) {
			live[part] = wanted[part]
		}
	}
	return len(live.changesTo(wanted)) > 0
}

const dnsPart = "DNS"

func describeNetwork(root *etree.Element) description {
	dhcp := xmldoc.Child(root, "ip", "dhcp")
	mark, _ := readMark[networkMark](root)
	mark = cmp.Or(mark, &networkMark{})
	d := description{
		"firewalld zone": attrOf(root, "bridge", "zone"),
		"TFTP":           describeTFTP(mark.Options),
		"forwarding":     phrase("", cmp.Or(attrOf(root, "forward", "mode"), "isolated"), "from", xmldoc.Attr(xmldoc.Child(root, "forward", "pf"), "dev")),
		"bridge":         attrOf(root, "bridge", "name"),
		"address":        subnetText(xmldoc.Child(root, "ip")),
		"MAC":            attrOf(root, "mac", "address"),
		"MTU":            attrOf(root, "mtu", "size"),
		"DHCP":           strings.Trim(attrOf(dhcp, "range", "start")+"-"+attrOf(dhcp, "range", "end"), "-"),
		"boot URL":       attrOf(dhcp, "bootp", "file"),
	}
	if d["address"] != "" && !mark.NoDNS && attrOf(root, "dns", "enable") != "no" {
		d[dnsPart] = "on"
	}
	if mark.VLANs {
		d["VLAN filtering"] = "on"
	}
	return d
}
