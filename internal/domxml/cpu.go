package domxml

import (
	"cmp"
	"strconv"

	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
)

// emulatedCPU is how QEMU's own processor introduces itself to a guest.
const emulatedCPU = "QEMU TCG CPU"

// CPU describes the virtual processors.
type CPU struct {
	Model, Vendor           string
	Sockets, Cores, Threads int
	Online                  int
}

// HostCPU names the processor of the machine that runs the guests.
type HostCPU struct{ Model, Vendor string }

// ParseHostCPU reads libvirt's capabilities document.
func ParseHostCPU(capabilities string) (HostCPU, error) {
	root, err := xmldoc.Parse(capabilities, "capabilities")
	if err != nil {
		return HostCPU{}, err
	}
	cpu := xmldoc.Child(root, "host", "cpu")
	return HostCPU{xmldoc.Text(xmldoc.Child(cpu, "model")), xmldoc.Text(xmldoc.Child(cpu, "vendor"))}, nil
}

// CPU returns the processors. Without a topology, libvirt gives each its own socket.
func (d *Domain) CPU(host HostCPU) CPU {
	vcpus, _ := strconv.Atoi(xmldoc.Text(d.At("vcpu")))
	vcpus = max(vcpus, 1)
	topology := d.At("cpu", "topology")
	count := func(name string) int { return max(xmldoc.Int(topology, name), 1) }
	cpu := CPU{
		Cores:   count("dies") * count("clusters") * count("cores"),
		Threads: count("threads"),
		Sockets: count("sockets"),
		Online:  cmp.Or(max(xmldoc.Int(d.At("vcpu"), "current"), 0), vcpus),
	}
	if topology == nil {
		cpu.Sockets = vcpus
	}
	switch model, mode := xmldoc.Text(d.At("cpu", "model")), xmldoc.Attr(d.At("cpu"), "mode"); {
	case model != "" || mode == "" || mode == "custom":
		cpu.Model, cpu.Vendor = model, xmldoc.Text(d.At("cpu", "vendor"))
	case d.Kind().Type == "qemu":
		cpu.Model = emulatedCPU
	default: // host-passthrough, host-model and maximum all pass on the host's.
		cpu.Model, cpu.Vendor = host.Model, host.Vendor
	}
	return cpu
}
