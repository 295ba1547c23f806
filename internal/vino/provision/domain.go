package provision

import (
	"crypto/rand"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/beevik/etree"

	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/vm"
)

func addDevice(root *etree.Element, tag string, attrs ...string) *etree.Element {
	return xmldoc.Add(xmldoc.Ensure(root, "devices"), tag, attrs...)
}

func findDevice(root *etree.Element, tag, kind string) *etree.Element {
	for _, e := range devices(root, tag) {
		if xmldoc.Attr(e, "type") == kind {
			return e
		}
	}
	return nil
}

func defaultAttr(e *etree.Element, name, value string) string {
	if xmldoc.Attr(e, name) == "" && value != "" {
		e.CreateAttr(name, value)
	}
	return xmldoc.Attr(e, name)
}

func removeIfEmpty(e *etree.Element) {
	if e != nil && len(e.ChildElements()) == 0 {
		e.Parent().RemoveChild(e)
	}
}

// skeleton starts a new domain: its identity, kind and firmware.
func (p *Plan) skeleton(m *machine) (*etree.Element, vm.DomainKind) {
	root := etree.NewElement("domain")
	if base := p.bases[m.Role]; base != nil {
		root = base.Copy()
	}
	xmldoc.Ensure(root, "name").SetText(m.Name)
	xmldoc.Ensure(root, "uuid").SetText(m.UUID)

	host, osType := p.host.caps.kind, xmldoc.Ensure(root, "os", "type")
	osType.SetText("hvm")
	// A base written for KVM should still work on a host without it.
	if xmldoc.Attr(root, "type") == "kvm" || host.Type == "test" {
		root.RemoveAttr("type")
	}
	if host.Type == "test" {
		osType.RemoveAttr("arch")
	}
	kind := vm.DomainKind{Type: defaultAttr(root, "type", host.Type), Arch: defaultAttr(osType, "arch", host.Arch)}
	kind.Machine = defaultAttr(osType, "machine", defaultMachine(kind.Arch))
	kind.Emulator = xmldoc.Text(xmldoc.Child(root, "devices", "emulator"))

	m.status.BootMode = p.chooseFirmware(root, m.BootMode, kind.Arch)
	return root, kind
}

// addDefaults adds the features and devices that any server has, unless the domain has them.
func addDefaults(root *etree.Element, mode v1.BootMode, log string) {
	x86 := isX86(xmldoc.Attr(xmldoc.Child(root, "os", "type"), "arch"))
	if x86 || mode != v1.BootLegacy {
		xmldoc.Ensure(root, "features", "acpi")
	}
	if x86 {
		xmldoc.Ensure(root, "features", "apic")
		if mode == v1.BootUEFISecure {
			xmldoc.Ensure(root, "features", "smm").CreateAttr("state", "on")
		}
	}
	// QEMU's default CPU is too old for current distributions.
	cpuMode := map[string]string{"kvm": "host-passthrough", "qemu": "maximum"}[xmldoc.Attr(root, "type")]
	if cpu := xmldoc.Child(root, "cpu"); cpu == nil && cpuMode != "" {
		xmldoc.Add(root, "cpu", "mode", cpuMode)
	} else if xmldoc.Attr(cpu, "mode") == "host-passthrough" && cpuMode != "" {
		cpu.CreateAttr("mode", cpuMode)
	}
	if len(devices(root, "serial")) == 0 && log != "" {
		xmldoc.Add(addDevice(root, "serial", "type", "pty"), "log", "file", log, "append", "on")
	}
	if len(devices(root, "video")) == 0 {
		model := "virtio"
		if x86 {
			model = "vga"
		}
		xmldoc.Add(addDevice(root, "video"), "model", "type", model)
	}
	if len(devices(root, "rng")) == 0 {
		xmldoc.Add(addDevice(root, "rng", "model", "virtio"), "backend", "model", "random").SetText("/dev/urandom")
	}
}

// sparePorts leaves room for what libvirt adds by itself (USB, a balloon, the
// random source, SCSI) and for four volumes to be plugged in live.
const sparePorts = 8

// finish adds what a domain gets only once, as it is the BMC's from then on.
func (p *Plan) finish(root *etree.Element, m *machine, kind vm.DomainKind, disks []disk) {
	if hasPCIe(kind.Machine) && findDevice(root, "controller", "pci") == nil {
		addDevice(root, "controller", "type", "pci", "index", "0", "model", "pcie-root")
		for i := range len(disks) + len(m.NICs) + sparePorts {
			addDevice(root, "controller", "type", "pci", "index", strconv.Itoa(i+1), "model", "pcie-root-port")
		}
	}
	useSerial(root, kind.Arch)
	empty := func(e *etree.Element) bool {
		return xmldoc.Attr(e, "device") == "cdrom" && p.host.storage.fileOf(e) == ""
	}
	if !slices.ContainsFunc(devices(root, "disk"), empty) {
		addCD(root, kind)
	}
	if xmldoc.Child(root, "os", "boot") != nil || root.FindElement("devices/*/boot") != nil {
		return
	}
	// Like a new server, the machine tries its disk and then the network.
	rootDisk, nic := p.bootDevices(root, m, disks)
	rank(root, rootDisk, 1)
	rank(root, nic, 2)
}

func addCD(root *etree.Element, kind vm.DomainKind) {
	bus, target := "sata", "sda"
	switch {
	case !isX86(kind.Arch):
		bus = "scsi"
		ensureSCSI(root)
	case !hasPCIe(kind.Machine):
		bus, target = "ide", "hda"
	}
	target = freeTarget(root, target)
	e := addDevice(root, "disk", "type", "file", "device", "cdrom")
	xmldoc.Add(e, "driver", "name", "qemu", "type", "raw")
	xmldoc.Add(e, "target", "dev", target, "bus", bus)
	xmldoc.Add(e, "readonly")
}

// writeHardware sets all that provisioning owns in a domain, and returns the
// mark that says so. The rest of the domain stays as it is.
func (p *Plan) writeHardware(root *etree.Element, m *machine, disks []disk) machineMark {
	mark := *m.old
	mark.BMH, mark.BootMAC, mark.VNC, mark.Pinned = m.BMH, m.BootMAC, m.VNC, !m.pin.cpus.IsEmpty()
	mark.BootMode = m.status.BootMode
	mark.NICs, mark.Disks, mark.Retired = nil, nil, retired(m.old, disks)
	for _, nic := range m.NICs {
		mark.NICs = append(mark.NICs, nicMark{nic.MAC, nic.Address, nic.Lease})
	}
	for _, d := range disks {
		mark.Disks = append(mark.Disks, d.mark)
	}
	if mark.Base = baseMarkOf(p.bases[m.Role]); m.domain == nil {
		mark.Log = path.Join(p.host.storage.homeDir(), m.Name+"-console.log")
		addDefaults(root, mark.BootMode, mark.Log)
	} else if mark.Base.Digest != m.old.Base.Digest && !mark.Adopted {
		rebase(root, m.old.Base, p.bases[m.Role])
		addDefaults(root, mark.BootMode, mark.Log)
	}

	writeSize(root, m.Machine, p.bases[m.Role])
	if mark.Pinned || m.old.Pinned {
		p.host.writePinning(root, m.pin)
	}
	p.host.placeLog(root, mark.Log)
	p.writeDevices(root, m, disks)
	p.writeVNC(root, m)
	writeMark(root, mark)
	return mark
}

func writeSize(root *etree.Element, m v1.Machine, base *etree.Element) {
	if memoryKiB(xmldoc.Child(root, "memory")) != m.MemoryMiB<<10 {
		xmldoc.Remove(root, "memory", "currentMemory")
		xmldoc.Add(root, "memory", "unit", "KiB").SetText(strconv.FormatInt(m.MemoryMiB<<10, 10))
	}
	if vcpu := xmldoc.Ensure(root, "vcpu"); number(vcpu) != int64(m.VCPUs) {
		vcpu.SetText(strconv.Itoa(m.VCPUs))
		vcpu.RemoveAttr("current")
		xmldoc.Remove(root, "vcpus")
	}
	if topology := xmldoc.Child(root, "cpu", "topology"); topology != nil {
		threads := 1
		for _, attr := range topology.Attr {
			threads *= xmldoc.Int(topology, attr.Key)
		}
		if threads != m.VCPUs {
			topology.Parent().RemoveChild(topology)
		}
	}
	if has := xmldoc.Child(root, "memoryBacking", "hugepages") != nil; m.Hugepages && !has {
		xmldoc.Add(xmldoc.Ensure(root, "memoryBacking", "hugepages"), "page", "size", strconv.Itoa(hugePageKiB), "unit", "KiB")
	} else if has && !m.Hugepages && xmldoc.Child(base, "memoryBacking", "hugepages") == nil {
		xmldoc.Remove(xmldoc.Child(root, "memoryBacking"), "hugepages")
		removeIfEmpty(xmldoc.Child(root, "memoryBacking"))
	}
}

// memoryKiB reads the binary units. libvirt itself writes only KiB.
func memoryKiB(e *etree.Element) int64 {
	shift := map[string]int{"m": 10, "mib": 10, "g": 20, "gib": 20}[strings.ToLower(xmldoc.Attr(e, "unit"))]
	return number(e) << shift
}

// vncPasswordLength is all that the protocol reads.
const vncPasswordLength = 8

func (p *Plan) writeVNC(root *etree.Element, m *machine) {
	e := findDevice(root, "graphics", "vnc")
	if !m.VNC {
		if e != nil && m.old.VNC {
			e.Parent().RemoveChild(e)
		}
		return
	}
	if e == nil {
		e = addDevice(root, "graphics", "type", "vnc", "autoport", "yes")
	}
	// A password that we did not make may be shared, as upstream's was with the BMC.
	if !m.old.VNC || xmldoc.Attr(e, "passwd") == "" {
		e.CreateAttr("passwd", rand.Text()[:vncPasswordLength])
	}
	if listen := p.host.opts.VNCListen; xmldoc.Attr(e, "listen") != listen {
		e.CreateAttr("listen", listen)
		e.RemoveAttr("socket")
		xmldoc.Remove(e, "listen")
		xmldoc.Add(e, "listen", "type", "address", "address", listen)
	}
}
