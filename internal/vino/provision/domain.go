package provision

import (
	"crypto/rand"
	"path"
	"slices"
	"strconv"

	"github.com/beevik/etree"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/internal/vendors"
	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

func defaultAttr(e *etree.Element, name, value string) {
	if xmldoc.Attr(e, name) == "" && value != "" {
		e.CreateAttr(name, value)
	}
}

func removeIfEmpty(e *etree.Element) {
	if e != nil && len(e.ChildElements()) == 0 {
		e.Parent().RemoveChild(e)
	}
}

// newDomain starts a new domain: its identity, kind and firmware.
func (p *Plan) newDomain(m *machine) *domxml.Domain {
	def := &domxml.Domain{Root: etree.NewElement("domain")}
	if base := p.bases[m.Role]; base != nil {
		def.Root = base.Copy()
	}
	xmldoc.Ensure(def.Root, "name").SetText(m.Name)
	xmldoc.Ensure(def.Root, "uuid").SetText(m.UUID)

	host, osType := p.host.caps.kind, xmldoc.Ensure(def.Root, "os", "type")
	osType.SetText("hvm")
	// A base written for KVM should still work on a host without it.
	if def.Kind().Type == "kvm" || host.Type == "test" {
		def.Root.RemoveAttr("type")
	}
	if host.Type == "test" {
		osType.RemoveAttr("arch")
	}
	defaultAttr(def.Root, "type", host.Type)
	defaultAttr(osType, "arch", host.Arch)
	defaultAttr(osType, "machine", defaultMachine(def.Kind().Arch))
	m.status.BootMode = p.chooseFirmware(def, m.BootMode)
	return def
}

// addDefaults adds the features and devices that any server has, unless the domain has them.
func addDefaults(def *domxml.Domain, mode v1.BootMode, log string) {
	x86 := def.Kind().X86()
	if x86 || mode != v1.BootLegacy {
		xmldoc.Ensure(def.Root, "features", "acpi")
	}
	if x86 {
		xmldoc.Ensure(def.Root, "features", "apic")
		if mode == v1.BootUEFISecure {
			xmldoc.Ensure(def.Root, "features", "smm").CreateAttr("state", "on")
		}
	}
	// QEMU's default CPU is too old for current distributions.
	cpuMode := map[string]string{"kvm": "host-passthrough", "qemu": "maximum"}[def.Kind().Type]
	if cpu := def.At("cpu"); cpu == nil && cpuMode != "" {
		xmldoc.Add(def.Root, "cpu", "mode", cpuMode)
	} else if xmldoc.Attr(cpu, "mode") == "host-passthrough" && cpuMode != "" {
		cpu.CreateAttr("mode", cpuMode)
	}
	if len(def.Devices("serial")) == 0 && log != "" {
		xmldoc.Add(def.AddDevice("serial", "type", "pty"), "log", "file", log, "append", "on")
	}
	if len(def.Devices("video")) == 0 {
		model := "virtio"
		if x86 {
			model = "vga"
		}
		xmldoc.Add(def.AddDevice("video"), "model", "type", model)
	}
	if len(def.Devices("rng")) == 0 {
		xmldoc.Add(def.AddDevice("rng", "model", "virtio"), "backend", "model", "random").SetText("/dev/urandom")
	}
}

// nameMaker has the guest agree with the BMC that its endpoint imitates.
func nameMaker(def *domxml.Domain, profile string) {
	if server, _ := vendors.ByProfile(profile); server.Manufacturer != "" {
		def.SetMaker(server.Manufacturer, server.Product)
	}
}

// sparePorts leaves room for what libvirt adds by itself (USB, a balloon, the
// random source, SCSI) and for four volumes to be plugged in live.
const sparePorts = 8

// addInitialDevices adds the PCIe ports, the CD drive and the boot order. Only a
// new domain gets them, as the BMC owns them from then on.
func (p *Plan) addInitialDevices(def *domxml.Domain, m *machine, disks []disk) {
	if def.Kind().HasPCIe() && def.Device("controller", "pci") == nil {
		def.AddDevice("controller", "type", "pci", "index", "0", "model", "pcie-root")
		for i := range len(disks) + len(m.NICs) + sparePorts {
			def.AddDevice("controller", "type", "pci", "index", strconv.Itoa(i+1), "model", "pcie-root-port")
		}
	}
	useSerial(def)
	if !slices.ContainsFunc(def.Drives(), func(d domxml.Drive) bool { return d.Device == domxml.DeviceCD && d.Source == "" }) {
		def.AddFirstCD()
	}
	// Like a new server, the machine tries its disk and then the network.
	if def.BootOrder().Equal(domxml.Order{}) {
		rank(def, p.host.storage.rootTarget(def, disks), 1)
		rank(def, m.BootMAC, 2)
	}
}

// writeHardware sets all that provisioning owns in a domain, and returns the
// mark that says so. The rest of the domain stays as it is.
func (p *Plan) writeHardware(def *domxml.Domain, m *machine, disks []disk) machineMark {
	mark := *m.old
	mark.BMH, mark.BootMAC, mark.VNC, mark.Pinned = m.BMH, m.BootMAC, m.VNC, !m.pin.cpus.IsEmpty()
	mark.BootMode = m.status.BootMode
	mark.NICs, mark.Disks, mark.Retired = nil, nil, retired(m.old, disks)
	for _, nic := range m.NICs {
		mark.NICs = append(mark.NICs, domxml.NICMark{MAC: nic.MAC, Address: nic.Address, Lease: nic.Lease})
	}
	for _, d := range disks {
		mark.Disks = append(mark.Disks, d.mark)
	}
	if mark.Base = baseMarkOf(p.bases[m.Role]); m.domain == nil {
		mark.Log = path.Join(p.host.storage.homeDir(), m.Name+"-console.log")
		addDefaults(def, mark.BootMode, mark.Log)
		nameMaker(def, m.Profile)
	} else if mark.Base.Digest != m.old.Base.Digest && !mark.Adopted {
		rebase(def, m.old.Base, p.bases[m.Role])
		addDefaults(def, mark.BootMode, mark.Log)
		nameMaker(def, m.Profile)
	}

	writeSize(def, m.Machine, p.bases[m.Role])
	if mark.Pinned || m.old.Pinned {
		p.host.writePinning(def, m.pin)
	}
	p.host.placeLog(def, mark.Log)
	p.writeDevices(def, m, disks)
	p.writeVNC(def, m)
	writeMark(def.Root, mark)
	return mark
}

func writeSize(def *domxml.Domain, m v1.Machine, base *etree.Element) {
	if def.MemoryBytes() != m.MemoryMiB<<20 {
		xmldoc.Remove(def.Root, "memory", "currentMemory")
		xmldoc.Add(def.Root, "memory", "unit", "KiB").SetText(strconv.FormatInt(m.MemoryMiB<<10, 10))
	}
	if vcpu := xmldoc.Ensure(def.Root, "vcpu"); number(vcpu) != int64(m.VCPUs) {
		vcpu.SetText(strconv.Itoa(m.VCPUs))
		vcpu.RemoveAttr("current")
		xmldoc.Remove(def.Root, "vcpus")
	}
	if topology := def.At("cpu", "topology"); topology != nil {
		threads := 1
		for _, attr := range topology.Attr {
			threads *= xmldoc.Int(topology, attr.Key)
		}
		if threads != m.VCPUs {
			topology.Parent().RemoveChild(topology)
		}
	}
	if has := def.At("memoryBacking", "hugepages") != nil; m.Hugepages && !has {
		xmldoc.Add(xmldoc.Ensure(def.Root, "memoryBacking", "hugepages"), "page", "size", strconv.Itoa(hugePageKiB), "unit", "KiB")
	} else if has && !m.Hugepages && xmldoc.Child(base, "memoryBacking", "hugepages") == nil {
		xmldoc.Remove(def.At("memoryBacking"), "hugepages")
		removeIfEmpty(def.At("memoryBacking"))
	}
}

// vncPasswordLength is all that the protocol reads.
const vncPasswordLength = 8

func (p *Plan) writeVNC(def *domxml.Domain, m *machine) {
	e := def.Device("graphics", "vnc")
	if !m.VNC {
		if e != nil && m.old.VNC {
			e.Parent().RemoveChild(e)
		}
		return
	}
	if e == nil {
		e = def.AddDevice("graphics", "type", "vnc", "autoport", "yes")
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
