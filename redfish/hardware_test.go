package redfish_test

import (
	"fmt"
	"path"
	"slices"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

const systemsURI = "/redfish/v1/Systems/"

// serveDomains serves a q35 domain for each name, of a type and with further elements.
func serveDomains(t *testing.T, opts redfish.Options, domainType, elements string, names ...string) bmc {
	t.Helper()
	host := sim.New(sim.Options{})
	for _, name := range names {
		xml := fmt.Sprintf(`<domain type=%q><name>%s</name><memory unit="GiB">1</memory>
			<os><type arch="x86_64" machine="q35">hvm</type></os>%s</domain>`, domainType, name, elements)
		if err := host.DefineDomain(t.Context(), xml); err != nil {
			t.Fatal(err)
		}
	}
	return serveHost(t, host, opts)
}

func TestProcessorModel(t *testing.T) {
	for _, c := range []struct{ domainType, cpu, model, vendor string }{
		{"kvm", `<cpu mode="host-passthrough"/>`, "EPYC-Milan", "AMD"},
		{"kvm", `<cpu mode="host-model"><model fallback="allow"/></cpu>`, "EPYC-Milan", "AMD"},
		{"kvm", `<cpu mode="maximum"/>`, "EPYC-Milan", "AMD"},
		{"kvm", `<cpu mode="custom"><model>Haswell</model><vendor>Intel</vendor></cpu>`, "Haswell", "Intel"},
		{"qemu", `<cpu mode="maximum"/>`, "QEMU TCG CPU", redfishtest.Absent},
		{"kvm", `<cpu mode="custom"/>`, "Virtual CPU", redfishtest.Absent},
		{"kvm", ``, "Virtual CPU", redfishtest.Absent},
	} {
		b := serveDomains(t, redfish.Options{}, c.domainType, c.cpu, "node")
		b.Get(systemsURI+"node").Has("ProcessorSummary/Model", c.model)
		b.Get(systemsURI+"node/Processors/CPU0").Has("Model", c.model, "Manufacturer", c.vendor)
	}
}

func TestInterfacesShowTheirLeases(t *testing.T) {
	b := serveDomains(t, redfish.Options{}, "kvm", `<metadata><lab:mark xmlns:lab="urn:vino-bmc:provision" version="1">{"nics":[
		{"mac":"52:54:00:00:00:0a","address":"192.0.2.10/23"},{"mac":"52:54:00:00:00:0b","address":"2001:db8::a/64"}]}</lab:mark></metadata>
		<devices><interface type="user"><mac address="52:54:00:00:00:0a"/></interface>
		<interface type="user"><mac address="52:54:00:00:00:0b"/></interface>
		<interface type="user"><mac address="52:54:00:00:00:0c"/></interface></devices>`, "node")
	const nic = systemsURI + "node/EthernetInterfaces/52:54:00:00:00:0"
	b.Get(nic+"a").Has("IPv4Addresses", `[{"Address":"192.0.2.10","SubnetMask":"255.255.254.0"}]`, "IPv6Addresses", redfishtest.Absent)
	b.Get(nic+"b").Has("IPv6Addresses", `[{"Address":"2001:db8::a","PrefixLength":64}]`, "IPv4Addresses", redfishtest.Absent)
	b.Get(nic+"c").Has("IPv4Addresses", redfishtest.Absent, "IPv6Addresses", redfishtest.Absent)
	b.Crawl()
}

func TestDrivesShowWhatRootDeviceHintsMatch(t *testing.T) {
	b := serveDomains(t, redfish.Options{}, "kvm", `<devices>
		<disk type="file"><source file="/a"/><target dev="sda" bus="scsi"/><serial>S1</serial><wwn>0x5000c5007c1d0006</wwn><product>Fast 9</product></disk>
		<disk type="file"><source file="/b"/><target dev="vda" bus="virtio"/></disk></devices>`, "node")
	b.Get(systemsURI+"node/Storage/1/Drives/sda").Has("Model", "Fast 9", "SerialNumber", "S1",
		"Identifiers", `[{"DurableName":"5000c5007c1d0006","DurableNameFormat":"NAA"}]`)
	b.Get(systemsURI+"node/Storage/1/Drives/vda").Has("Model", redfishtest.Absent, "SerialNumber", redfishtest.Absent, "Identifiers", redfishtest.Absent)
	b.Get(systemsURI+"node/SimpleStorage/scsi").Has("Devices/0/Model", "Fast 9")
	b.Crawl()
}

const sharedMAC = `<devices>
	<interface type="user"><mac address="52:54:00:00:00:aa"/><model type="virtio"/></interface>
	<interface type="user"><mac address="52:54:00:00:00:AA"/><model type="e1000e"/><link state="down"/></interface>
	<interface type="user"><mac address="52:54:00:00:00:bb"/></interface></devices>`

func TestNICsWithOneMACHaveTheirOwnURIs(t *testing.T) {
	b := serveDomains(t, redfish.Options{}, "kvm", sharedMAC, "pair")
	const pair, adapters = systemsURI + "pair", "/redfish/v1/Chassis/pair/NetworkAdapters"
	nics := []string{"52:54:00:00:00:aa", "52:54:00:00:00:aa-2", "52:54:00:00:00:bb"}
	for collection, want := range map[string][]string{
		pair + "/EthernetInterfaces": nics, pair + "/BootOptions": nics, adapters: {"5254000000aa", "5254000000aa-2", "5254000000bb"},
	} {
		var ids []string
		for _, member := range b.Get(collection).Members() {
			ids = append(ids, path.Base(member))
		}
		if !slices.Equal(ids, want) {
			t.Errorf("%s has %v, want %v", collection, ids, want)
		}
	}
	b.Get(adapters+"/5254000000aa-2").Has("Model", "e1000e")
	second := b.Get(adapters + "/5254000000aa-2/NetworkDeviceFunctions/1").Text("Links/EthernetInterfaces/0/@odata.id")
	b.Get(second).Has("MACAddress", nics[0], "LinkStatus", "LinkDown")

	order := `["` + nics[1] + `","` + nics[0] + `"]`
	b.Patch(pair, `{"Boot":{"BootOrder":`+order+`}}`)
	b.Get(pair).Has("Boot/BootOrder", order)
	b.override(pair, "Pxe", "Continuous")
	b.reset(pair, "On")
	b.Crawl()
}

func TestASharedChassisTellsCopiedMachinesApart(t *testing.T) {
	b := serveDomains(t, redfish.Options{Profile: redfish.Profile{Chassis: []redfish.Chassis{{ID: "rack", Name: "Rack"}}}}, "kvm", sharedMAC, "a", "b")
	interfaces := map[string]bool{}
	for _, adapter := range b.Get("/redfish/v1/Chassis/rack/NetworkAdapters").Members() {
		interfaces[b.Get(adapter+"/NetworkDeviceFunctions/1").Text("Links/EthernetInterfaces/0/@odata.id")] = true
	}
	if len(interfaces) != 6 {
		t.Errorf("the adapters lead to %v, want six interfaces", interfaces)
	}
}
