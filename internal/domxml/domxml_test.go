package domxml_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
)

func TestMemoryUnits(t *testing.T) {
	for unit, want := range map[string]int64{"": 2048, "bytes": 2, "b": 2, "KB": 2000, "k": 2048, "MiB": 2 << 20, "GB": 2e9, "T": 2 << 40} {
		d, err := domxml.Parse(`<domain><memory unit="` + unit + `">2</memory></domain>`)
		if err != nil || d.MemoryBytes() != want {
			t.Errorf("unit %q: %d, %v", unit, d.MemoryBytes(), err)
		}
	}
}

// FuzzDomain checks that any definition can be read, and edited into one that
// reads back with the edit.
func FuzzDomain(f *testing.F) {
	files, _ := filepath.Glob("../../testdata/domains/*.xml")
	for _, file := range files {
		xml, err := os.ReadFile(file)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(xml))
	}
	f.Fuzz(func(t *testing.T, xml string) {
		d, err := domxml.Parse(xml)
		if err != nil {
			return
		}
		if cpu := d.CPU(domxml.HostCPU{}); cpu.Online < 1 || cpu.Sockets < 1 {
			t.Errorf("%+v", cpu)
		}
		d.MemoryBytes()
		d.SMBIOS()
		d.NICs()
		d.Firmware()
		d.Resolve(d.BootOrder())
		state, _ := d.State()

		cd := d.AddCD()
		d.SetSource(cd, domxml.Source{Path: "/a.iso"})
		d.AddFloppy()
		d.AddUSBStick()
		d.SetBootOrder(domxml.OrderOf([]string{cd}))
		if err := d.PutFirmware(d.TakeFirmware()); err != nil {
			t.Fatal(err)
		}
		d.SetUEFI(domxml.UEFI{Secure: true})
		state.Target = "fuzzed"
		if err := d.SetState(state); err != nil {
			t.Fatal(err)
		}

		again, err := domxml.Parse(d.String())
		if err != nil {
			t.Fatal(err)
		}
		drive, _ := again.Drive(cd)
		if state, err = again.State(); drive.Source != "/a.iso" || drive.Device != domxml.DeviceCD || !again.Firmware().Secure || state.Target != "fuzzed" {
			t.Errorf("the edit did not hold (%v):\n%s", err, again)
		}
	})
}
