package redfishtest

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stmcginnis/gofish"
	"github.com/stmcginnis/gofish/common"
	"github.com/stmcginnis/gofish/redfish"
)

// Suite drives one system with gofish, a client that shares no code with the
// service. The system must be off, with a disk and a NIC, and is left off.
type Suite struct {
	Client
	// System is the domain's name.
	System string
	// NoMedia leaves out virtual media, and NoFirmware the boot mode and secure
	// boot, for a hypervisor that lacks them.
	NoMedia, NoFirmware bool
}

// Run runs the suite as subtests, logged in with a session if there is a user.
func (s Suite) Run(t *testing.T) {
	api, err := gofish.ConnectContext(t.Context(), gofish.ClientConfig{
		Endpoint: s.URL, Username: s.User, Password: s.Password, HTTPClient: s.HTTP(),
	})
	if err != nil {
		t.Fatal(err)
	}
	defer api.Logout()
	run := func(name string, step func(driver)) {
		t.Run(name, func(t *testing.T) { step(driver{t, api, s.System}) })
	}
	run("inventory", driver.inventory)
	run("chassis and manager", driver.chassisAndManager)
	run("power", driver.power)
	run("boot", driver.boot)
	run("BIOS", driver.bios)
	if !s.NoFirmware {
		run("firmware", driver.firmware)
	}
	if !s.NoMedia {
		run("media", driver.media)
	}
}

type driver struct {
	*testing.T
	api  *gofish.APIClient
	name string
}

func (d driver) ok(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

// first takes what a gofish getter returned, and wants at least one item.
func first[T any](items []T, err error) func(driver) T {
	return func(d driver) T {
		d.Helper()
		if d.ok(err); len(items) == 0 {
			d.Fatalf("no %T", items)
		}
		return items[0]
	}
}

func (d driver) expect(holds bool, what string, got any) {
	d.Helper()
	if !holds {
		d.Errorf("want %s, got %+v", what, got)
	}
}

func (d driver) eventually(what string, holds func() bool) {
	d.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			d.Fatalf("timed out waiting for %s", what)
		}
	}
}

// system reads the system afresh, and finds it by name as bmclib does.
func (d driver) system() *redfish.ComputerSystem {
	d.Helper()
	systems, err := d.api.Service.Systems()
	return first(slices.DeleteFunc(systems, func(s *redfish.ComputerSystem) bool { return s.Name != d.name }), err)(d)
}

func (d driver) chassis() *redfish.Chassis {
	d.Helper()
	chassis, err := redfish.GetChassis(d.api, rootURI+"Chassis/"+d.system().ID)
	d.ok(err)
	return chassis
}

func (d driver) reset(how redfish.ResetType, want redfish.PowerState) {
	d.Helper()
	d.ok(d.system().Reset(how))
	got := d.system().PowerState
	d.expect(got == want, string(want)+" after "+string(how), got)
}

func (d driver) inventory() {
	sys := d.system()
	d.expect(sys.UUID == sys.ID, "the UUID as id", sys.ID)
	cpu := first(sys.Processors())(d)
	d.expect(cpu.TotalThreads >= 1 && cpu.InstructionSet != "", "a processor", cpu)
	memory := first(sys.Memory())(d)
	d.expect(memory.CapacityMiB > 0 && float32(memory.CapacityMiB)/1024 == sys.MemorySummary.TotalSystemMemoryGiB,
		"the system's memory", memory.CapacityMiB)
	nic := first(sys.EthernetInterfaces())(d)
	d.expect(nic.MACAddress == nic.ID && nic.Status.State == common.EnabledState, "an enabled NIC", nic)
	storage := first(sys.Storage())(d)
	drive := first(storage.Drives())(d)
	device := first(sys.SimpleStorages())(d).Devices
	d.expect(len(device) > 0 && drive.Protocol != "", "a disk", drive)
	d.expect(len(first(storage.Controllers())(d).SupportedRAIDTypes) > 0, "RAID types", storage)
}

func (d driver) chassisAndManager() {
	manager := first(d.system().ManagedBy())(d)
	d.expect(manager.ManagerType == redfish.BMCManagerType, "a BMC", manager.ManagerType)
	d.expect(first(manager.ManagerForServers())(d).Name == d.name, "the manager of "+d.name, manager.Name)
	d.ok(manager.Reset(redfish.GracefulRestartResetType))

	chassis := d.chassis()
	thermal, err := chassis.Thermal()
	d.ok(err)
	d.expect(len(thermal.Fans) > 0 && len(thermal.Temperatures) > 0, "sensors", thermal)
	power, err := chassis.Power()
	d.ok(err)
	d.expect(len(power.PowerSupplies) > 0, "a power supply", power)
	port := first(first(chassis.NetworkAdapters())(d).Ports())(d)
	d.expect(len(port.Ethernet.AssociatedMACAddresses) == 1, "the port's MAC", port.Ethernet)

	chassis.AssetTag, chassis.IndicatorLED = `rack <7> & "8"`, common.BlinkingIndicatorLED
	d.ok(chassis.Update())
	again := d.chassis()
	d.expect(again.AssetTag == chassis.AssetTag && again.IndicatorLED == chassis.IndicatorLED, "the new labels", again.AssetTag)
}

func (d driver) power() {
	d.reset(redfish.OnResetType, redfish.OnPowerState)
	d.reset(redfish.OnResetType, redfish.OnPowerState)
	d.reset(redfish.PauseResetType, redfish.PausedPowerState)
	d.reset(redfish.ResumeResetType, redfish.OnPowerState)
	d.reset(redfish.ForceRestartResetType, redfish.OnPowerState)
	d.reset(redfish.PowerCycleResetType, redfish.OnPowerState)
	d.reset(redfish.ForceOffResetType, redfish.OffPowerState)
	d.reset(redfish.ForceOffResetType, redfish.OffPowerState)
}

func (d driver) boot() {
	d.ok(d.system().SetBoot(redfish.Boot{
		BootSourceOverrideTarget:  redfish.PxeBootSourceOverrideTarget,
		BootSourceOverrideEnabled: redfish.OnceBootSourceOverrideEnabled,
	}))
	boot := d.system().Boot
	d.expect(boot.BootSourceOverrideTarget == "Pxe" && boot.BootSourceOverrideEnabled == "Once", "Pxe once", boot)
	d.reset(redfish.OnResetType, redfish.OnPowerState)
	d.eventually("Once to be spent", func() bool { return d.system().Boot.BootSourceOverrideEnabled == "Disabled" })
	d.reset(redfish.ForceOffResetType, redfish.OffPowerState)

	options, err := d.system().BootOptions()
	d.ok(err)
	var order []string
	for _, option := range options {
		order = append(order, option.BootOptionReference)
	}
	slices.Sort(order)
	d.ok(d.system().SetBoot(redfish.Boot{BootOrder: order}))
	got := d.system().Boot.BootOrder
	d.expect(len(order) >= 2 && slices.Equal(got, order), "the order "+strings.Join(order, " "), got)
}

func (d driver) bios() {
	read := func() *redfish.Bios {
		bios, err := d.system().Bios()
		d.ok(err)
		return bios
	}
	rebootUntil := func(cores int) {
		d.reset(redfish.OnResetType, redfish.OnPowerState)
		d.eventually("the BIOS change", func() bool { return read().Attributes.Int("NumCores") == cores })
		d.reset(redfish.ForceOffResetType, redfish.OffPowerState)
	}
	initial := read().Attributes.Int("NumCores")
	d.ok(read().UpdateBiosAttributesApplyAt(redfish.SettingsAttributes{"NumCores": initial + 1}, common.OnResetApplyTime))
	d.expect(read().Attributes.Int("NumCores") == initial, "no change before the boot", read().Attributes)
	rebootUntil(initial + 1)
	d.ok(read().ResetBios())
	rebootUntil(initial)
}

func (d driver) firmware() {
	setMode := func(mode redfish.BootSourceOverrideMode) {
		d.ok(d.system().SetBoot(redfish.Boot{BootSourceOverrideMode: mode}))
		got := d.system().Boot.BootSourceOverrideMode
		d.expect(got == mode, string(mode), got)
	}
	read := func() *redfish.SecureBoot {
		secure, err := d.system().SecureBoot()
		d.ok(err)
		return secure
	}
	setMode(redfish.UEFIBootSourceOverrideMode)
	for _, on := range []bool{true, false} {
		secure := read()
		secure.SecureBootEnable = on
		d.ok(secure.Update())
		d.expect(read().SecureBootEnable == on, "secure boot to follow", !on)
	}
	d.ok(read().ResetKeys(redfish.ResetAllKeysToDefaultResetKeysType))
	setMode(redfish.LegacyBootSourceOverrideMode)
}

func (d driver) media() {
	images := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(strings.Repeat("disc", 1<<14)))
	}))
	defer images.Close()
	url := images.URL + "/boot.iso?signature=a%2Fb"
	cd := func(devices []*redfish.VirtualMedia, err error) *redfish.VirtualMedia {
		return first(slices.DeleteFunc(devices, func(v *redfish.VirtualMedia) bool {
			return !slices.Contains(v.MediaTypes, redfish.CDMediaType)
		}), err)(d)
	}
	d.ok(cd(d.system().VirtualMedia()).InsertMedia(url, true, true))
	drive := cd(first(d.system().ManagedBy())(d).VirtualMedia())
	d.expect(drive.Inserted && drive.Image == url, url, drive.Image)
	d.ok(drive.EjectMedia())
	drive = cd(d.system().VirtualMedia())
	d.expect(!drive.Inserted && drive.Image == "", "an empty drive", drive.Image)
}
