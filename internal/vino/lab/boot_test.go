package lab_test

import (
	"fmt"
	"testing"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

func TestSecureBootStartsOff(t *testing.T) {
	s := newSite(t)
	result := s.apply(withRole(basic, "bootMode: UEFISecureBoot"))
	equal(t, "the firmware", s.machine("worker-0").Firmware, vm.Firmware{Mode: vm.ModeUEFI})
	equal(t, "the BareMetalHost's mode", bmhs(result)[0].Spec.BootMode, v1.BootUEFISecure)
	equal(t, "the warnings of a later apply", s.apply(withRole(basic, "bootMode: UEFISecureBoot")).Warnings, nil)
}

func TestAnAdoptedDomainsHostAgreesWithRedfish(t *testing.T) {
	const domain = `<domain type="kvm"><name>worker-0</name><os%s<type arch="x86_64" machine="q35">hvm</type></os>
		<devices><interface type="user"><mac address="02:00:00:00:00:01"/></interface></devices></domain>`
	for os, want := range map[string]v1.BootMode{
		`>`: v1.BootLegacy,
		`><loader>/usr/share/OVMF/OVMF.fd</loader>`: v1.BootUEFI,
		`><loader type="pflash" secure="yes">/fw/OVMF_CODE.secboot.fd</loader><nvram template="/fw/OVMF_VARS.ms.fd"/>`: v1.BootUEFISecure,
	} {
		s := newSite(t)
		check(t, s.DefineDomain(t.Context(), fmt.Sprintf(domain, os)))
		equal(t, os, bmhs(s.apply(basic))[0].Spec.BootMode, want)
		fw := s.machine("worker-0").Firmware
		equal(t, os+" in Redfish", []bool{fw.Mode == vm.ModeUEFI, fw.SecureBoot}, []bool{want != v1.BootLegacy, want == v1.BootUEFISecure})
	}
}

func TestTheBootOrderOutlivesItsDevices(t *testing.T) {
	noNIC := edit(basic, "      networkInterfaces:\n        - {name: eth0, network: pxe}\n", "")
	// The CD drive keeps the name sda.
	for _, test := range []struct{ name, before, after, root string }{
		{"another bus", basic, withRole(basic, "rootDeviceName: /dev/sda"), "sdb"},
		{"another bus and file", basic, withRole(basic, "rootDeviceName: /dev/sda", "diskDrives: [{path: /srv/}]"), "sdb"},
		{"another MAC", basic, edit(basic, "pxe", "boot"), "vda"},
		{"more devices", basic, withRole(basic, "  - {name: eth1, network: pxe}", "diskDrives: [{}, {name: data}]"), "vda"},
		{"the root disk removed", withRole(basic, "rootDeviceName: /dev/vdb", "diskDrives: [{}, {name: os}]"), basic, "vda"},
		{"a first NIC", noNIC, basic, "vda"},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := newSite(t)
			s.apply(test.before)
			mac := s.apply(test.after).Machines[0].MAC
			s.has("worker-0", "devices/*/boot[@order='1']/../target @dev", test.root,
				"devices/*/boot[@order='2']/../mac @address", mac, "devices/*/boot[@order='3'] @order", "")
		})
	}
}

func TestOnlyX86FirmwareIsSentToTheSerialPort(t *testing.T) {
	for arch, want := range map[string]string{"x86_64": "yes", "aarch64": ""} {
		s := hostWith(t, arch, "kvm")
		s.apply(basic)
		s.has("worker-0", "os/bios @useserial", want)
	}
}

func TestUnderSELinuxTheSerialLogIsWithLibvirts(t *testing.T) {
	s := newSiteWith(t, sim.Options{Capabilities: `<capabilities><host><cpu><arch>x86_64</arch></cpu>
		<secmodel><model>selinux</model></secmodel><secmodel><model>dac</model></secmodel></host>
		<guest><os_type>hvm</os_type><arch name="x86_64"><domain type="kvm"/></arch></guest></capabilities>`})
	const logs = "/var/log/libvirt/qemu/"
	s.apply(basic)
	s.has("worker-0", "devices/serial/log @file", logs+"worker-0-console.log")

	check(t, s.DefineDomain(t.Context(), edit(s.domains()["worker-0"], logs, home)))
	contains(t, s.apply(basic).Changes[0].Details, "serial log: "+home+"worker-0-console.log -> "+logs)
	s.has("worker-0", "devices/serial/log @file", logs+"worker-0-console.log")
	s.delete(basic)
	equal(t, "the number of pools", len(must(s.ListPools(t.Context()))), 1)
}

func TestARenamedMachineIsNamed(t *testing.T) {
	s := newSite(t)
	s.apply(basic)
	xml := s.domains()["worker-1"]
	check(t, s.UndefineDomain(t.Context(), s.machine("worker-1").UUID))
	check(t, s.DefineDomain(t.Context(), edit(xml, "<name>worker-1<", "<name>db<")))
	s.refused(basic, "machine worker-1: its domain was renamed to db", "virsh domrename db worker-1")
	contains(t, s.delete(basic).Warnings, "worker-1 was renamed to db")
	contains(t, s.disks(), home+"worker-1 ")
}
