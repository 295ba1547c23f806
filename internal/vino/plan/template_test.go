package plan_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/vino-bmc/vino-bmc/internal/vino/plan"
)

// render returns the network data of the first machine.
func render(template string, edits ...string) (string, error) {
	l, err := compile(template, edits...)
	if err != nil {
		return "", err
	}
	ls, host := must(plan.NewLeases(nil)), plan.Host{Name: "a"}
	if err := l.Lease(ls, host); err != nil {
		return "", err
	}
	manifests, err := l.Manifests(ls, host)
	if err != nil {
		return "", err
	}
	return string(manifests[0].NetworkData.Data["networkData"]), nil
}

func TestTemplatesSeeTheVariablesOfBothGenerations(t *testing.T) {
	for _, test := range []struct{ scope, fields, want string }{
		{".", ".BMHName .Name .Role .BootMACAddress .EnableVNC .VNCPassword", "default-lab-a-worker-0 worker-0 worker 02:00:00:00:00:01 true "},
		{".BuilderDomain", ".Name .Role", "worker-0 worker"},
		{".Generated", ".IPAddresses.pxe .MACAddresses.eth0", "10.0.0.11 02:00:00:00:00:01"},
		{"index .Interfaces 0", ".IPAddress .NetMask .MACAddress .NetworkInterface.Name .MTU", "10.0.0.11 255.255.255.0 02:00:00:00:00:01 eth0 1400"},
		{".Node", ".Name .Count .NodeLabel.VMFlavor.size .BMHLabels.size .RootDeviceName .EnableVNC .BootInterfaceName", "worker 2 s s /dev/vda true "},
		{".Node", ".NetworkDataTemplate.Name .LibvirtTemplateDefinition.Namespace", "data "},
		{"index .Node.NetworkInterfaces 0", ".Name .Type .NetworkName .MTU .Options.key", "eth0 network pxe 1400 value"},
		{".Node.DiskDrives", ".Name .Type .Path .Options.SizeGB .Options.Sparse", "root raw /srv/ 7 true"},
		{"index .Node.DiskDrives 0", ".Name .Type .Path .Options.SizeGB .Options.Sparse", "root raw /srv/ 7 true"},
		{"index .Networks 0", ".Name .Network.SubNet .Type .DNSServers", `pxe 10.0.0.0/24 bridge [192.0.2.53, "2001:db8::53"]`},
		{"index .Networks 0", ".AllocationStart .AllocationStop .StaticAllocationStart .StaticAllocationStop", "10.0.0.10 10.0.0.17 10.0.0.10 10.0.0.17"},
		{"index .Networks 0", ".DHCPAllocationStart .DHCPAllocationStop .InstanceSubnetBitStep .Range.Stop", "10.0.0.100 10.0.0.139 4 10.0.0.115"},
		{
			"index .Networks 0", ".BridgeIP .BridgeMAC .MACPrefix .LibvirtTemplate .BridgeName .PhysicalInterface",
			"10.0.0.10 02:00:00:00:00:00 02:00:00:00:00:00 management vm-infra-bridge ",
		},
		{"index (index .Networks 0).Routes 0", ".Network .Netmask .Gateway", "0.0.0.0 0.0.0.0 10.0.0.10"},
		{"index .Networks 1", ".Name", "unused"},
		{`set (dict "b" 1) "a" 2 | keys | join "+"`, ".", "a+b"},
		{`list 1 1 2 | uniq | toJson | regexFind "[0-9]{1,3},."`, ".", "1,2"},
	} {
		template := "# {{with " + test.scope + "}}{{" + strings.ReplaceAll(test.fields, " ", "}} {{") + "}}{{end}}"
		if got, err := render(template); err != nil || got != "# "+test.want {
			t.Errorf("%s\ngives %q (%v), want %q", template, got, err, test.want)
		}
	}
}

func TestTemplatesCannotReachOutside(t *testing.T) {
	for name := range strings.FieldsSeq("env expandenv getHostByName now randAlphaNum uuidv4 genPrivateKey bcrypt") {
		if _, err := compile("{{ " + name + " }}"); !strings.Contains(fmt.Sprint(err), `function "`+name+`" not defined`) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// The clock stands still, so that a slow machine does not reach the time limit first.
func TestTemplatesAreBounded(t *testing.T) { synctest.Test(t, checkBounds) }

func checkBounds(t *testing.T) {
	const steps, value = "exceeds its limit of 2s, 100000 steps", "a value exceeds the limit"
	for template, want := range map[string]string{
		`{{ range 9000000000000 }}{{ end }}`: steps,
		`{{ define "a" }}{{ if . }}{{ template "a" (rest .) }}{{ template "a" (rest .) }}{{ end }}{{ end }}` +
			`{{ template "a" (until 60) }}`: steps,
		`{{ until 100000 | uniq }}`:                                       steps,
		`{{ regexMatch "(a?){999}(a?){999}b" (repeat 200000 "a") }}`:      steps,
		`{{ range 90000 }}a long line{{ end }}`:                           "output exceeds the limit of 262144 bytes",
		`{{ repeat 9000000000 "x" }}`:                                     value,
		`{{ until 9000000000 }}`:                                          value,
		`{{ printf "%999999d%999999d%999999d" 1 2 3 }}`:                   value,
		`{{ $s := "x" }}{{ range 64 }}{{ $s = print $s $s }}{{ end }}`:    value,
		`{{ $l := list 1 }}{{ range 64 }}{{ $l = list $l $l }}{{ end }}`:  value,
		`{{ $d := dict }}{{ $_ := set $d "self" $d }}{{ toJson $d }}`:     value,
		`{{ $d := dict }}{{ $_ := merge $d (dict "self" $d) }}{{ $d }}`:   value,
		`{{ untilStep 9223372036854775800 9223372036854775807 5 | len }}`: value,
		strings.Repeat("# padding\n", 30_000):                             "the template is larger than the limit",
	} {
		if _, err := render(template, "count: 2", "count: 1"); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.100s: %v, want %q", template, err, want)
		}
	}
}

func TestOutputMustBeYAMLThroughout(t *testing.T) {
	for _, template := range []string{"a: [", "a: b\n---\nc: d: e", "a: *nothing", "\x01"} {
		if _, err := render(template); !strings.Contains(fmt.Sprint(err), "not valid YAML") {
			t.Errorf("%q: %v", template, err)
		}
	}
}

// FuzzTemplate checks that a template ends, within bounds, with the same output each time.
func FuzzTemplate(f *testing.F) {
	f.Add(`{{ $d := dict }}{{ range .Interfaces }}{{ $_ := set $d .Name .IPAddress }}{{ end }}{{ toJson $d }}`)
	f.Add(`{{ define "a" }}{{ . | indent 2 | repeat 3 }}{{ end }}{{ template "a" (printf "%5d" (until 9 | len)) }}`)
	f.Add(`{{ seq 1 3 9 | splitList " " | chunk 2 | first | join "," | wrap 1 | regexReplaceAll "." "a" }}`)
	f.Fuzz(func(t *testing.T, template string) {
		first, err := render(template)
		if err != nil {
			return
		}
		if second, err := render(template); len(first) > 256<<10 || err == nil && second != first {
			t.Errorf("got %.200q, and then %.200q", first, second)
		}
	})
}
