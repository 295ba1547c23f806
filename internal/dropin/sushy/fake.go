package sushy

import (
	"cmp"
	"context"
	"fmt"
	"net"

	"github.com/beevik/etree"

	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
	"github.com/vino-bmc/vino-bmc/vm"
)

// fakeConfig is what the fake driver's keys say.
type fakeConfig struct {
	systems []fakeSystem
	// url receives the notifications, and the files are for TLS to it.
	url, caFile, certFile, keyFile string
}

// A fakeSystem is an item of FAKE_SYSTEMS.
type fakeSystem struct {
	uuid, name string
	macs       []string
	initial    fakeState
	notifies   bool
	// item goes into notifications whole, since fake-ipa may read any of it.
	item literal
}

// fakeState is the part of an item that clients change.
type fakeState struct {
	Power      vm.PowerState `json:"power_state"`
	BootDevice vm.BootTarget `json:"boot_device"`
	BootMode   vm.BootMode   `json:"boot_mode"`
	SecureBoot bool          `json:"secure_boot"`
}

var defaultFake = fakeSystem{
	uuid: "27946b59-9e44-4fa7-8e91-f3527a1ef094", name: "fake", macs: []string{"00:5c:52:31:3a:9c"},
	initial: fakeState{Power: vm.PowerOff, BootDevice: vm.TargetDisk, BootMode: vm.ModeUEFI},
}

func (c *Config) readFakes(s *settings) {
	systems, url := s.key("FAKE_SYSTEMS"), s.bareKey(notificationPrefix+"URL")
	if !c.Fake {
		return
	}
	c.fakes = fakeConfig{
		url:      url.textOr("http://localhost:9999"),
		caFile:   s.bareKey(notificationPrefix + "CAFILE").text(),
		certFile: s.bareKey(notificationPrefix + "CERTFILE").text(),
		keyFile:  s.bareKey(notificationPrefix + "KEYFILE").text(),
	}
	if systems.none() {
		c.fakes.systems = []fakeSystem{defaultFake}
	}
	uuids, names, notifies := map[string]bool{}, map[string]bool{}, false
	for _, item := range systems.items() {
		system := readFake(item)
		if uuids[system.uuid] || names[system.name] {
			item.fail("has the uuid or the name of an earlier system")
		}
		uuids[system.uuid], names[system.name], notifies = true, true, notifies || system.notifies
		c.fakes.systems = append(c.fakes.systems, system)
	}
	if _, err := notificationPolicy.Parse(c.fakes.url); err != nil && notifies {
		url.fail("is a %v", err)
	}
}

// notificationPolicy trusts the URL, which is the operator's and no client's.
var notificationPolicy = egress.Policy{AllowLinkLocal: true}

func readFake(item setting) fakeSystem {
	system := fakeSystem{
		uuid:     item.required("uuid").uuid(),
		name:     item.required("name").label(),
		notifies: item.field("external_notifier").truth(),
		item:     item.literal,
		initial: fakeState{
			Power:      cmp.Or(vm.PowerState(item.field("power_state").oneOf("On", "Off")), vm.PowerOff),
			BootDevice: cmp.Or(vm.BootTarget(item.field("boot_device").oneOf("Hdd", "Pxe", "Cd", "Floppy", "Usb", "UefiHttp")), vm.TargetDisk),
			BootMode:   cmp.Or(vm.BootMode(item.field("boot_mode").oneOf("UEFI", "Legacy")), vm.ModeUEFI),
			SecureBoot: item.field("secure_boot").truth(),
		},
	}
	for _, nic := range item.field("nics").items() {
		v := nic.required("mac")
		mac, err := net.ParseMAC(v.text())
		if err != nil || len(mac) != 6 {
			v.fail("is %q, which is not a MAC address", v.text())
		}
		system.macs = append(system.macs, mac.String())
	}
	return system
}

func (s fakeSystem) failed(err error) error { return fmt.Errorf("fake system %q: %w", s.name, err) }

// domainXML leaves firmware and boot order to [fakeState.apply].
func (s fakeSystem) domainXML() string {
	domain := etree.NewElement("domain")
	domain.CreateAttr("type", "kvm")
	xmldoc.Add(domain, "name").SetText(s.name)
	xmldoc.Add(domain, "uuid").SetText(s.uuid)
	xmldoc.Add(domain, "memory", "unit", "GiB").SetText("4")
	xmldoc.Add(domain, "vcpu").SetText("2")
	xmldoc.Add(xmldoc.Add(domain, "os"), "type", "arch", "x86_64", "machine", "q35").SetText("hvm")
	devices := xmldoc.Add(domain, "devices")
	disk := xmldoc.Add(devices, "disk", "type", "file", "device", "disk")
	xmldoc.Add(disk, "source", "file", "/fake/"+s.uuid+".qcow2")
	xmldoc.Add(disk, "target", "dev", "vda", "bus", "virtio")
	for _, mac := range s.macs {
		xmldoc.Add(xmldoc.Add(devices, "interface", "type", "user"), "mac", "address", mac)
	}
	xmldoc.Add(devices, "serial", "type", "pty")
	xmldoc.Add(devices, "video")
	return xmldoc.String(domain)
}

func stateOf(m *vm.Machine) fakeState {
	state := fakeState{vm.PowerOn, m.Boot.Target, m.Firmware.Mode, m.Firmware.SecureBoot}
	if m.Power == vm.PowerOff {
		state.Power = vm.PowerOff
	}
	if m.Boot.Override == vm.OverrideDisabled || m.Boot.Target == vm.TargetNone || m.Boot.Target == vm.TargetNext {
		state.BootDevice = vm.TargetDisk
	}
	return state
}

func (s fakeState) apply(ctx context.Context, fleet *vm.Fleet, uuid string) error {
	err := fleet.Update(ctx, uuid, vm.Change{
		Target: s.BootDevice, Override: vm.OverrideContinuous,
		Mode: s.BootMode, SecureBoot: new(s.SecureBoot && s.BootMode == vm.ModeUEFI),
	})
	if err != nil || s.Power == vm.PowerOff {
		return err
	}
	return fleet.Power(ctx, uuid, vm.ActionOn)
}
