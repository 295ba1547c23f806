package ipmi_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bougou/go-ipmi/pkg/client"

	"github.com/vino-bmc/vino-bmc/internal/activity"
	"github.com/vino-bmc/vino-bmc/internal/bmc/ipmi"
	"github.com/vino-bmc/vino-bmc/internal/eventlog"
	"github.com/vino-bmc/vino-bmc/internal/hardware"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	status, off, on = "00 01", "00 00 00 40", "00 01 00 40"

	powerOff, powerOn, cycle, reset, nmi, soft = "00 02 00", "00 02 01", "00 02 02", "00 02 03", "00 02 04", "00 02 05"

	getFlags       = "00 09 05 00 00"
	activateSerial = "06 48 01 01 C0 00 00 00"
	clearLog       = "0A 47 34 12 43 4C 52 AA"
)

func setFlags(flags string) string { return "00 08 05 " + flags + " 00 00 00" }
func flags(flags string) string    { return "00 01 05 " + flags + " 00 00 00" }

func TestPower(t *testing.T) {
	l := newLab(t, setup{})
	s := l.login(client.InterfaceLanplus)
	s.expect(cycle, "D5", reset, "D5", nmi, "D5", "00 02 06", "CC", "00 02", "C7", "30 01", "C1",
		powerOn, "00", cycle, "00", reset, "00", nmi, "00", soft, "00", powerOff, "00")
	s.awaitStatus(off)
	l.wantActions(vm.ActionOn, vm.ActionPowerCycle, vm.ActionForceRestart, vm.ActionNMI, vm.ActionGracefulShutdown, vm.ActionForceOff)
}

func TestAnswersComeBeforeSlowWork(t *testing.T) {
	l := newLab(t, setup{})
	s, results := l.login(client.InterfaceLanplus), l.holdPower()
	s.expect(powerOn, "00", status, off, setFlags("80 04"), "00", getFlags, flags("80 04"), reset, "00", status, on)
	close(results)
	l.wantActions(vm.ActionOn, vm.ActionForceRestart)
	if boot, err := l.host.LastBoot("sim-0"); err != nil || boot.Kind != vm.TargetPXE || boot.Count != 2 {
		t.Errorf("the last boot is %+v, %v; want the second, from the network", boot, err)
	}
}

func TestAnOffThatWaitsForAStartIsNotShownAsDone(t *testing.T) {
	l := newLab(t, setup{})
	s, results := l.login(client.InterfaceLan), l.holdPower()
	s.expect(powerOn, "00", powerOff, "00", status, on, reset, "D5")
	close(results)
	s.awaitStatus(off)
}

func TestALateFailureIsLogged(t *testing.T) {
	l := newLab(t, setup{})
	s, results := l.login(client.InterfaceLanplus), l.holdPower()
	s.expect(powerOn, "00")
	results <- errors.New("no memory is left")
	r := l.awaitRecord("On")
	if r.Outcome != activity.Failed || r.Message != "no memory is left" || r.User != "admin" || r.UUID != l.uuid || r.Reads {
		t.Errorf("the record is %+v", r)
	}
	if entries := l.log.Of(l.uuid).Entries; len(entries) != 1 || !strings.Contains(entries[0].Text, "no memory is left") {
		t.Errorf("the log has %+v", entries)
	}
	s.expect(status, off)
}

func TestAnOutageIsBusy(t *testing.T) {
	l := newLab(t, setup{})
	s := l.login(client.InterfaceLanplus)
	l.host.SetReachable(false)
	s.awaitStatus("C0")
	l.login(client.InterfaceLan).expect(powerOn, "C0", powerOff, "C0", setFlags("80 04"), "C0", "06 04", "00 55 00")
	l.wantActions()
}

func TestAStuckGuestCanBeFenced(t *testing.T) {
	l := newLab(t, setup{})
	s := l.login(client.InterfaceLan)
	l.stuck.Store(&vm.StaleError{Last: l.machine(), Running: true, Err: vm.ErrUnavailable})
	s.expect(status, on, reset, "C0", setFlags("80 04"), "C0", powerOff, "00")
	l.stuck.Store(&vm.StaleError{Last: l.machine(), Err: vm.ErrUnavailable})
	s.expect(status, "C0") // A call that hangs may be starting it.
	l.wantActions(vm.ActionForceOff)
}

func TestAFullQueueIsBusy(t *testing.T) {
	l := newLab(t, setup{})
	results := l.holdPower()
	var clients sync.WaitGroup
	for range 16 {
		s := l.login(client.InterfaceLanplus)
		clients.Go(func() { s.expect(powerOn, "00") })
	}
	clients.Wait()
	l.login(client.InterfaceLanplus).expect(powerOff, "C0", status, off)
	close(results)
	l.wantActions(slices.Repeat([]vm.PowerAction{vm.ActionOn}, 16)...)
}

func TestRestorePolicy(t *testing.T) {
	l := newLab(t, setup{})
	s := l.login(client.InterfaceLanplus)
	s.expect("00 06 03", "00 05", "00 06 01", "CC", "00 06 02", "00 05")
	if s.awaitStatus("00 40 00 40"); !l.machine().Autostart {
		t.Error("the domain does not start with its host")
	}
	s.expect("00 06 00", "00 05")
	s.awaitStatus(off)
}

func TestBootFlags(t *testing.T) {
	l := newLab(t, setup{})
	s, mode := l.login(client.InterfaceLanplus), l.machine().Firmware.Mode
	for written, want := range map[string]string{
		"80 04": "Pxe Once", "A0 04": "Pxe Once", "C0 08": "Hdd Continuous", "E0 24": "Hdd Continuous", "80 0C": "Hdd Once",
		"80 14": "Cd Once", "80 18": "BiosSetup Once", "C0 00": "None Disabled", "00 04": "None Disabled",
	} {
		s.expect(setFlags(written), "00", getFlags, flags(written))
		eventually(t, want, func() bool { return fmt.Sprint(l.machine().Boot.Target, " ", l.machine().Boot.Override) == want })
		if l.machine().Firmware.Mode != mode {
			t.Errorf("%s changed the firmware", written)
		}
	}
	s.expect(setFlags("80 10"), "CC", "00 08 05 80", "C7", "00 08 03 08", "00", "00 08 06 00", "80", "00 09 07 00 00", "80")

	s.expect(setFlags("80 04"), "00", powerOn, "00")
	l.awaitRecord("On")
	check(t, l.Update(t.Context(), l.uuid, vm.Change{Mode: vm.ModeUEFI}))
	s.expect(getFlags, flags("20 00"))
	check(t, l.Update(t.Context(), l.uuid, vm.Change{Target: vm.TargetCD, Override: vm.OverrideContinuous}))
	s.expect(getFlags, flags("E0 14"))
	check(t, l.Update(t.Context(), l.uuid, vm.Change{Mode: vm.ModeLegacy}))
	s.expect(getFlags, flags("C0 14"), setFlags("80 18"), "CC")
}

func TestVendor(t *testing.T) {
	l := newLab(t, setup{vendor: ipmi.Vendor{Name: "Supermicro", ID: 10876, UEFIDisk: 0x24}})
	s := l.login(client.InterfaceLanplus)
	check(t, l.Update(t.Context(), l.uuid, vm.Change{
		Mode: vm.ModeUEFI, Target: vm.TargetDisk, Override: vm.OverrideOnce,
		VersionsNow: map[string]string{hardware.BMC: "v7.10.30"}, Settings: map[string]string{hardware.SettingAssetTag: "é"},
	}))
	s.expect("06 01", "00 20 01 07 10 02 8F 7C 2A 00 00 00 00 00 00 00",
		getFlags, flags("A0 24"), setFlags("A0 08"), "CC", setFlags("80 08"), "00")
	fru, err := s.GetFRU(t.Context(), 0, "")
	check(t, err)
	if p := fru.ProductInfoArea; string(p.Manufacturer) != "Supermicro" || string(p.SerialNumber) != l.uuid || string(p.AssetTag) != "? " {
		t.Errorf("the FRU is %s", fru)
	}
}

func TestIdentify(t *testing.T) {
	l := newLab(t, setup{})
	s := l.login(client.InterfaceLanplus)
	s.expect("00 04 00 01", "00")
	s.awaitStatus("00 00 00 60")
	s.expect("00 04 01", "00")
	s.awaitStatus(off)
	s.expect("00 04 FF", "00")
	s.awaitStatus("00 00 00 50")
	if l.endpoint.Close(); l.machine().Settings[hardware.SettingIndicator] != "Off" {
		t.Error("the light blinks on, with nothing left to end it")
	}
}

func TestEventLog(t *testing.T) {
	l := newLab(t, setup{})
	s := l.login(client.InterfaceLanplus)
	const first, last, untimed = "0A 43 00 00 00 00 00 FF", "0A 43 00 00 FF FF 00 FF", "E0 01 02 03 04 05 06 07 08 09 0A 0B 0C 0D"
	s.expect(first, "CB", "0A 44 00 00 "+untimed, "00 01 00", first, "00 FF FF 01 00 "+untimed)
	for range eventlog.MaxEntries {
		l.log.Add(eventlog.Entry{UUID: l.uuid, Kind: eventlog.PoweredOff})
	}
	s.expect("0A 43 00 00 01 00 00 FF", "CB", "0A 43 00 00 00 00 00 03", "00 03 00 02 00 02", "0A 43 00 00 FF FF 0A 04", "00 FF FF 22 00 6F 05",
		"0A 43 00 00 02 00 11 01", "C9", "0A 47 00 00 43 4C 00 AA", "CC", clearLog, "00 01", last, "CB")
}

func TestSensorsFollowThePower(t *testing.T) {
	l := newLab(t, setup{})
	s := l.login(client.InterfaceLanplus)
	check(t, l.Power(t.Context(), l.uuid, vm.ActionOn))
	sensors, err := s.GetSensors(t.Context())
	check(t, err)
	var got []string
	for _, sensor := range sensors {
		got = append(got, fmt.Sprint(sensor.Name, " ", sensor.Value))
	}
	if want := "CPU 48, Inlet 22, System fan 4200, System power 180, Line voltage 230"; strings.Join(got, ", ") != want {
		t.Errorf("the sensors are %v, want %s", got, want)
	}
}

func TestSerialOverLAN(t *testing.T) {
	l := newLab(t, setup{})
	check(t, l.Power(t.Context(), l.uuid, vm.ActionOn))
	s := l.login(client.InterfaceLanplus)
	if answer := s.ask(activateSerial); !strings.HasPrefix(answer, "00") {
		t.Fatal("the activation is answered with", answer)
	}
	screen, output := io.Pipe()
	keyboard, keys := io.Pipe()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	defer screen.Close()
	defer keys.Close()
	go func() { output.CloseWithError(s.SOLStream(ctx, keyboard, output, nil)) }()
	await := func(text string) {
		t.Helper()
		for seen, b := []byte{}, []byte{0}; !bytes.HasSuffix(seen, []byte(text)); seen = append(seen, b[0]) {
			if _, err := io.ReadFull(screen, b); err != nil {
				t.Fatalf("the console ended after %q: %v", seen, err)
			}
		}
	}
	await("boot 1")
	go keys.Write([]byte("typed")) //nolint:errcheck // await shows the result.
	await("typed")

	other := l.login(client.InterfaceLanplus)
	other.expect("0C 21 01 01 00", "CC", "06 4C 01 42 02 00 00 00", "CC", "0C 21 01 01 01", "00", "06 4C 01 02 02 00 00 00", "00")
	other.expect(activateSerial, "80", cycle, "00")
	await("boot 2")
	other.expect("06 49 01 01 00 00 00 00", "00", "06 4A 01", "00 01 00 00")
}

func TestAMachineWithoutASerialPortHasNoConsole(t *testing.T) {
	l := newLab(t, setup{})
	xml, err := l.host.DomainXML(t.Context(), l.uuid, vm.XMLSaved)
	check(t, err)
	check(t, l.host.DefineDomain(t.Context(), strings.Replace(xml, `<serial type="pty"/>`, "", 1)))
	eventually(t, "the port to go", func() bool { return !l.machine().HasConsole })
	l.login(client.InterfaceLanplus).expect(activateSerial, "81")
}
