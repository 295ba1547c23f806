package lab_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/vino-bmc/vino-bmc/internal/vino/lab"
	"github.com/vino-bmc/vino-bmc/internal/vino/plan"
)

func withTemplate(text, template string) string {
	return withRole(text, "networkDataTemplate: {name: data}") + object("Secret", "data", "template", template)
}

func TestEveryProblemIsReportedAtOnce(t *testing.T) {
	_, err := lab.Load(lab.Source{Paths: []string{"testdata/wrong.yaml"}, Node: "node1"})
	if err == nil {
		t.Fatal("it loads")
	}
	if *update {
		check(t, os.WriteFile("testdata/golden/wrong.txt", []byte(err.Error()+"\n"), 0o644))
	}
	equal(t, "the error", err.Error()+"\n", readFile("testdata/golden/wrong.txt"))
}

func TestBadInputNamesItsCause(t *testing.T) {
	second := func(fields string) string { return edit(basic, "  nodes:\n", "    - {"+fields+"}\n  nodes:\n") }
	dhcp := func(start, stop string) string {
		return withNetwork(basic, "dhcpAllocationStart: "+start, "dhcpAllocationStop: "+stop)
	}
	base := func(xml string) string {
		return withRole(basic, "libvirtTemplate: {name: base}") + object("ConfigMap", "base", "template", xml)
	}
	for _, test := range [][2]string{
		{"", "there is no document of kind Vino"},
		{"\x00\x01", "standard input: yaml: control characters"},
		{edit(basic, "  name: lab", "\tname: lab"), "line 4 is indented with a tab"},
		{edit(basic, "kind: ", "kind:\u00a0"), "line 2 has a non-breaking space"},
		{"```yaml\n" + basic + "```\n", "line 1 is a Markdown fence"},
		{edit(basic, "kind: Vino", "kind: Vin0"), `:1: kind: "Vin0": is ignored`},
		{edit(basic, "      count:", "     count:"), "check the indentation"},
		{edit(basic, "  networks:", " networks:"), "check the indentation"},
		{basic + "kind: Secret\nmetadata: {name: data}\n", ":17: kind: is given twice; put a line with ---"},
		{"just text", "kind: is required"},
		{basic + "---\n" + basic, "is a second Vino"},
		{basic + strings.Repeat("# padding\n", 500_000), "larger than the limit of 4194304 bytes"},
		{edit(basic, "org/v1", "org/v2"), `:1: apiVersion: "airship.airshipit.org/v2": must be`},
		{edit(basic, "name: lab", "name: My_Lab"), `metadata.name: "My_Lab"`},
		{edit(basic, "name: lab", "name: "+strings.Repeat("a", 64)), "no more than 63"},
		{edit(basic, ", password: hunter2", ""), "bmcCredentials.password: is required"},
		{edit(basic, "hunter2", "'hunter2 '"), "password: must not start or end with a space"},
		{edit(basic, "hunter2", strings.Repeat("hunter2", 11)), "password: is longer than 72 bytes"},
		{edit(basic, "{username: admin, password: hunter2}", "admin:hunter2"), "bmcCredentials: must be a mapping"},
		{edit(basic, "username: admin", "username: 'a:b'"), "no colon"},
		{edit(basic, "username: admin", "username: '#admin'"), `must not start with "#"`},
		{edit(basic, "username: admin", "username: ' admin'"), "no space at either end"},
		{edit(basic, "username: admin", `username: "a\tb"`), "printable text"},
		{edit(basic, "username: admin", "username: "+strings.Repeat("a", 300)), "bytes of printable text"},
		{edit(basic, "password: hunter2", "secretRef: {name: gone}"), `secretRef: "default/gone": there is no such Secret`},
		{withSpec(basic, "bmc: {driver: telnet}"), `bmc.driver: "telnet": must be one of`},
		{withSpec(basic, "bmc: {port: 70000}"), `bmc.port: "70000": must be between 1 and 65535`},
		{withSpec(basic, "configuration: {cpuExclude: 4-0}"), `cpuExclude: "4-0": must list CPUs`},
		{withSpec(basic, "configuration: {cpuExclude: 0-9999999999}"), "must list CPUs from 0 to 8191"},
		{withSpec(basic, "pxeBootImageHost: 'http://x'"), "without scheme or port"},
		{withSpec(basic, "vmBridge: a-very-long-bridge-name"), "at most 15"},
		{edit(basic, "/24", ""), `subnet: "192.168.2.0": must be a CIDR`},
		{edit(basic, "2.10", "2.0"), "is the network address"},
		{edit(basic, "2.19", "2.255"), "is the broadcast address"},
		{edit(basic, "2.19", "2.9"), "is below the start"},
		{edit(basic, "2.19", "2.11"), "it has 2 addresses, and each host needs 3"},
		{edit(basic, "      allocationStop: 192.168.2.19\n", ""), "staticAllocationStop: is required"},
		{withNetwork(basic, "staticAllocationStart: 192.168.2.11"), "differs from allocationStart"},
		{dhcp("192.168.2.15", "192.168.2.99"), "overlaps the static range"},
		{dhcp("192.168.2.90", "192.168.2.99"), "instanceSubnetBitStep 4 gives each host 16"},
		{withNetwork(basic, "macPrefix: '01:00:00:00:00:00'"), "must be a whole unicast MAC"},
		{withNetwork(basic, "libvirtTemplate: nat"), `libvirtTemplate: "nat": there is no such template`},
		{withNetwork(basic, "dns_servers: [dns.example]"), `dns_servers[0]: "dns.example": must be an IP address`},
		{withNetwork(basic, "routes: [{network: 10.0.0.0, netmask: 255.0.255.0, gateway: $vinobridge}]"), "must be a mask"},
		{withNetwork(basic, "routes: [{network: 10.0.0.0/8, gateway: $bridge}]"), `gateway: "$bridge"`},
		{second("name: pxe, subnet: 10.0.0.0/8"), "is also the name of spec.networks[0]"},
		{second("name: b, subnet: 192.168.0.0/16, allocationStart: 192.168.9.1, allocationStop: 192.168.9.9"), "a host cannot route both"},
		{edit(basic, "count: 2", "count: -1"), `count: "-1": must be between 0 and 10000`},
		{edit(basic, "count: 2", "count: 99999999999999999999"), "must be a whole number"},
		{basic + "    - {name: more, count: 9999}\n", "asks for 10001 machines on each host; the limit is 10000"},
		{basic + "    - {name: worker}\n", "is the name of an earlier role"},
		{withRole(basic, "bootInterfaceName: eth9"), "is not the name of one of the role's networkInterfaces"},
		{withRole(basic, "bmhLabels: {a: 'b c'}"), `bmhLabels.a: "b c"`},
		{withRole(basic, "resources: {memory: lots}"), `memory: "lots": must be a number of GiB`},
		{withRole(basic, "resources: {memory: 1.5, hugepages: true}"), "must be whole GiB"},
		{withRole(basic, "rootDeviceName: /dev/nvme0n1"), "must be a virtio disk"},
		{withRole(basic, "diskDrives: big"), `diskDrives: "big": must be a list`},
		{withRole(basic, "diskDrives: {options: {sizeGB: 1}}"), "diskDrives.options.sizeGB: unknown field; did you mean sizeGb?"},
		{withRole(basic, "diskDrives: [{type: vmdk}]"), `diskDrives[0].type: "vmdk"`},
		{withRole(basic, "diskDrives: {path: vm.img}"), "must be an absolute path"},
		{withRole(basic, "diskDrives: {path: /dev/sdb}"), "not a device"},
		{withRole(basic, "diskDrives: [{path: /a.img}, {path: /a.img}]"), "is the file of an earlier disk"},
		{withRole(basic, "diskDrives: [{name: disk1}, {}]"), "is the name of an earlier disk"},
		{withNIC(basic, "type: macvtap"), `type: "macvtap": must be one of`},
		{withNIC(basic, "mtu: 10"), "between 68 and 65535"},
		{withNIC(basic, "options: {vlan: 4095}"), "between 1 and 4094"},
		{withNIC(basic, "type: sriov-bond"), "options.pf: must list"},
		{base("<network/>"), "the root element is not <domain>"},
		{base("<domain>{{ domain.name }}</domain>"), "must be plain domain XML"},
		{basic + object("ConfigMap", "vino-flavors", "flavors.yaml", "flavors: {worker: {cpus: 2}}"), ":21: vino-flavors.flavors.worker.cpus: unknown field"},
		{withTemplate(basic, "a: b") + object("Secret", "data", "template", "c: d"), "is also the name of another Secret"},
		{withTemplate(basic, "{{ .Nope }}"), "for worker-0: template: data:1:3"},
		{withTemplate(basic, `{{ if eq .Name "worker-1" }}[{{ end }}`), "for worker-1: the template's output is not valid YAML"},
		{basic + "---\nkind: IPPool\nspec: {subnet: nope}\n", "standard input:18: IPPool"},
	} {
		s := newSite(t)
		var err error
		s.untouched(test[1], func() { _, err = s.tryApply(test[0]) })
		if contains(t, err, test[1]); err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the password is in %q", err)
		}
	}
}

func TestAFileAsUsersSaveItGivesTheSameLab(t *testing.T) {
	clean := example("routed-network")
	want := newSite(t).apply(clean)
	var asJSON []string
	for document := range strings.SplitSeq(clean, "---\n") {
		asJSON = append(asJSON, string(must(yaml.YAMLToJSON([]byte(document)))))
	}
	for name, text := range map[string]string{
		"CRLF and a BOM":  "\ufeff" + edit(clean, "\n", "\r\n"),
		"UTF-16":          must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"blank documents": "---\n---\n# nothing\n---\n" + clean + "...\n---\n",
		"other case":      edit(clean, "kind: Vino", "kind: vino", "type: raw", "type: RAW", "52:54:00:2a", "52:54:00:2A", "true", "True"),
		"quoted numbers":  edit(clean, "count: 2", `count: "2"`, "sizeGb: 50", `sizeGb: "50"`),
		"a JSON list":     "{\n\t\"kind\": \"List\",\n\t\"items\": [" + strings.Join(asJSON, ",\n\t") + "]}",
		"an export":       edit(clean, "  name: rack\nspec:", "  name: rack\n  uid: x\n  generation: 2\nstatus: {conditions: []}\nspec:"),
	} {
		got := newSite(t).apply(text)
		equal(t, name, got.Changes, want.Changes)
		equal(t, name, string(got.Manifests), string(want.Manifests))
	}
}

func TestADirectoryHoldsALab(t *testing.T) {
	dir := t.TempDir()
	_, err := lab.Load(lab.Source{Paths: []string{dir}})
	contains(t, err, "has no .yaml, .yml or .json file")
	for name, text := range map[string]string{
		"vino.YAML":          withRole(basic, "networkDataTemplate: {name: data}"),
		"data.yml":           object("Secret", "data", "template", "a: b") + "---\nkind: Namespace\n",
		"kustomization.yaml": "resources: []",
		"._vino.yaml":        "\x00",
		"README.md":          "# Notes: [",
	} {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	result := must(newSite(t).run(must(lab.Load(lab.Source{Paths: []string{dir, dir + "/vino.YAML"}, Node: "node1"})).Plan))
	equal(t, "the network data", secretData(result, "networkData"), []string{"a: b", "a: b"})
	contains(t, result.Warnings, `data.yml:7: kind: "Namespace": is ignored`)
}

func TestFlavorsInAnotherNamespaceGetAWarning(t *testing.T) {
	flavorsIn := func(namespace string) string {
		return basic + "---\nkind: ConfigMap\nmetadata: {name: vino-flavors, namespace: " + namespace + "}\ndata: {flavors.yaml: 'flavors: {}'}\n"
	}
	contains(t, newSite(t).apply(flavorsIn("metal3")).Warnings, `:19: metadata.namespace: "metal3": this vino-flavors is ignored`)
	for _, namespace := range []string{"default", "vino-system", "''"} {
		equal(t, "the warnings in "+namespace, newSite(t).apply(flavorsIn(namespace)).Warnings, newSite(t).apply(basic).Warnings)
	}
}

func TestARoleWithoutInterfacesGetsAWarning(t *testing.T) {
	text, _, _ := strings.Cut(basic, "      networkInterfaces:")
	contains(t, newSite(t).apply(text).Warnings, "spec.nodes[0].networkInterfaces: is empty")
}

func TestARoleWithoutACountGetsAWarning(t *testing.T) {
	contains(t, newSite(t).apply(edit(basic, "      count: 2\n", "")).Warnings, "count: is 0 or missing")
}

func TestARangeOverQEMUsOwnAddressesGetsAWarning(t *testing.T) {
	text := edit(basic, "network: pxe}", "network: pxe, type: user}")
	equal(t, "the warnings", newSite(t).apply(text).Warnings, nil)
	equal(t, "the warnings without a network", newSite(t).apply(edit(text, "network: pxe, ", "")).Warnings, nil)
	contains(t, newSite(t).apply(edit(text, "Start: 192.168.2.10", "Start: 192.168.2.3")).Warnings, "192.168.2.2 or 192.168.2.3")
}

func TestDeletingALabThatIsNotThereSaysSo(t *testing.T) {
	s := newSite(t)
	s.apply(basic)
	contains(t, s.delete(edit(basic, "name: lab", "name: lba")).Warnings, "no machine of the lab default/lba")
	equal(t, "the warnings", s.delete(basic).Warnings, nil)
}

// FuzzLoad checks that a file is either refused with problems or can be
// planned, and that what was applied needs no second apply.
func FuzzLoad(f *testing.F) {
	f.Add(basic)
	f.Add(upstreamVino())
	f.Add(readFile("testdata/wrong.yaml"))
	for _, name := range examples {
		f.Add(example(name))
	}
	f.Fuzz(func(t *testing.T, text string) {
		l, err := lab.Load(source(text))
		if err != nil || len(l.BMHNames("node1")) > 20 {
			return
		}
		s := newSite(t)
		if _, err := s.run(l.Plan); err == nil {
			s.apply(text)
		} else if _, ok := errors.AsType[plan.Problems](err); !ok {
			t.Errorf("the plan fails with something other than problems: %v", err)
		}
	})
}
