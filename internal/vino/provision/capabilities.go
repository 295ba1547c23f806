package provision

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/beevik/etree"
	"k8s.io/utils/cpuset"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/vm"
)

const hugePageKiB = 1 << 20

// capabilities is what matters here of libvirt's document of that name.
type capabilities struct {
	// kind is what new domains are. Its Type is empty if the host runs none.
	kind      vm.DomainKind
	cells     []cell
	memoryKiB int64
	hugePages int64
	seLinux   bool
}

// cell is a NUMA node.
type cell struct {
	id   int
	cpus cpuset.CPUSet
}

func parseCapabilities(xml string) (capabilities, error) {
	root, err := xmldoc.Parse(xml, "capabilities")
	if err != nil {
		return capabilities{}, err
	}
	caps := capabilities{kind: chooseKind(root)}
	caps.seLinux = slices.ContainsFunc(xmldoc.Children(xmldoc.Child(root, "host"), "secmodel"), func(e *etree.Element) bool {
		return xmldoc.Text(xmldoc.Child(e, "model")) == "selinux"
	})
	for _, e := range xmldoc.Children(xmldoc.Child(root, "host", "topology", "cells"), "cell") {
		var cpus []int
		for _, cpu := range xmldoc.Children(xmldoc.Child(e, "cpus"), "cpu") {
			cpus = append(cpus, xmldoc.Int(cpu, "id"))
		}
		caps.cells = append(caps.cells, cell{xmldoc.Int(e, "id"), cpuset.New(cpus...)})
		caps.memoryKiB += number(xmldoc.Child(e, "memory"))
		for _, pages := range xmldoc.Children(e, "pages") {
			if xmldoc.Int(pages, "size") == hugePageKiB {
				caps.hugePages += number(pages)
			}
		}
	}
	return caps, nil
}

func number(e *etree.Element) int64 {
	n, _ := strconv.ParseInt(xmldoc.Text(e), 10, 64)
	return n
}

// chooseKind takes the fastest type of domain of the host's own architecture.
func chooseKind(root *etree.Element) vm.DomainKind {
	hostArch := xmldoc.Text(xmldoc.Child(root, "host", "cpu", "arch"))
	for _, want := range []string{"kvm", "qemu", "test"} {
		for _, guest := range xmldoc.Children(root, "guest") {
			arch := xmldoc.Child(guest, "arch")
			offered := slices.ContainsFunc(xmldoc.Children(arch, "domain"), func(e *etree.Element) bool { return xmldoc.Attr(e, "type") == want })
			if !offered || xmldoc.Text(xmldoc.Child(guest, "os_type")) != "hvm" || xmldoc.Attr(arch, "name") != hostArch {
				continue
			}
			return vm.DomainKind{Type: want, Arch: hostArch, Machine: defaultMachine(hostArch)}
		}
	}
	return vm.DomainKind{Arch: hostArch}
}

func defaultMachine(arch string) string {
	switch {
	case domxml.Kind{Arch: arch}.X86():
		return "q35"
	case arch == "aarch64" || arch == "riscv64":
		return "virt"
	}
	return ""
}

// hasFirmware tells whether libvirt can give a kind of domain a boot mode.
func (h *Host) hasFirmware(ctx context.Context, kind vm.DomainKind, mode v1.BootMode) (bool, error) {
	if mode == v1.BootLegacy {
		return kind.Arch != "aarch64", nil
	}
	if h.firmware[kind] == nil {
		support, err := h.hv.Firmware(ctx, kind)
		if errors.Is(err, vm.ErrUnsupported) {
			support = vm.FirmwareSupport{UEFI: true, SecureBoot: true} // The driver cannot say.
		} else if err != nil {
			return false, fmt.Errorf("reading the host's firmware: %w", err)
		}
		h.firmware[kind] = &support
	}
	return h.firmware[kind].UEFI && (mode == v1.BootUEFI || h.firmware[kind].SecureBoot), nil
}

// checkMemory only warns: a domain can be defined now and given its memory later.
func (p *Plan) checkMemory() {
	caps := p.host.caps
	var pages int64
	for _, m := range p.spec.Machines {
		if m.Hugepages {
			pages += m.MemoryMiB << 10 / hugePageKiB
		}
		if caps.memoryKiB > 0 && m.MemoryMiB<<10 > caps.memoryKiB {
			p.warn("a machine of role %s has %s of memory, and the host only %s", m.Role, memoryText(m.MemoryMiB<<10), memoryText(caps.memoryKiB))
		}
	}
	if pages > caps.hugePages {
		p.warn("the machines need %d huge pages of 1 GiB and the host has %d, so they cannot all start; reserve more, or turn hugepages off",
			pages, caps.hugePages)
	}
}
