package ramdisk_test

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"path"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/ramdisk/ironictest"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

type report struct {
	Inventory struct {
		Hostname   string
		Interfaces []struct {
			MAC   string `json:"mac_address"`
			IPv4  string `json:"ipv4_address"`
			Speed int    `json:"speed_mbps"`
		}
		Disks []struct {
			Name       string
			Size       int64
			Rotational bool
		}
		CPU struct {
			Architecture string
			Count        int
			Model        string `json:"model_name"`
		}
		Memory struct{ Total int64 }
		Boot   struct {
			Mode string `json:"current_boot_mode"`
			PXE  string `json:"pxe_interface"`
		}
		Vendor struct {
			Manufacturer string
			Product      string `json:"product_name"`
			Serial       string `json:"serial_number"`
			Firmware     struct{ Version string }
		} `json:"system_vendor"`
	}
}

func TestTheInventoryAgreesWithRedfishAndTheLease(t *testing.T) {
	l := newLab(t)
	l.defineBig()
	service, err := redfish.New(l.fleet, redfish.Options{})
	l.ok(err)
	defer service.Close()
	server := httptest.NewServer(service)
	defer server.Close()
	bmc := redfishtest.Client{T: t, URL: server.URL}

	for name, want := range map[string]string{
		"sim-0": "x86_64 uefi 52:54:00:00:00:00 [] 1",
		"big":   "x86_64 bios 52:54:00:aa:00:02 [ 192.0.2.7] 3", // Ironic would skip a NIC with a loopback address.
	} {
		m, system := l.enroll(name), "/redfish/v1/Systems/"+name
		m.Change(func(s *state) { s.Inspecting = true })
		m.insert(vm.SlotUSB, l.serve("stick.img", disk))
		m.bootISO(l.serve("a.iso", ironictest.ISO(m.Words()+" BOOTIF=52:54:00:aa:00:02")), vm.OverrideOnce)
		m.await(func(s state) bool { return s.Report != nil })
		var r report
		l.ok(json.Unmarshal(m.State().Report, &r))
		inv := r.Inventory

		bmc.Get(system).Has("Name", inv.Hostname, "Manufacturer", inv.Vendor.Manufacturer, "Model", inv.Vendor.Product,
			"SerialNumber", inv.Vendor.Serial, "BiosVersion", inv.Vendor.Firmware.Version,
			"ProcessorSummary/LogicalProcessorCount", fmt.Sprint(inv.CPU.Count), "ProcessorSummary/Model", inv.CPU.Model,
			"MemorySummary/TotalSystemMemoryGiB", fmt.Sprint(inv.Memory.Total>>30))
		var addresses []string
		for _, nic := range inv.Interfaces {
			bmc.Get(system+"/EthernetInterfaces/"+nic.MAC).Has("SpeedMbps", fmt.Sprint(nic.Speed))
			addresses = append(addresses, nic.IPv4)
		}
		sizes, err := l.fleet.DiskSizes(l.ctx, name)
		l.ok(err)
		for _, d := range inv.Disks {
			if id := path.Base(d.Name); d.Size != sizes[id] || d.Rotational != (id != "sdc") {
				t.Errorf("%s has the disk %+v, and its BMC the sizes %v", name, d, sizes)
			}
		}
		if got := fmt.Sprintln(inv.CPU.Architecture, inv.Boot.Mode, inv.Boot.PXE, addresses, len(inv.Disks)); got != want+"\n" {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}
