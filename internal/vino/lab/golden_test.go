package lab_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/vino-bmc/vino-bmc/internal/vino/lab"
	"github.com/vino-bmc/vino-bmc/internal/vino/plan"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

var update = flag.Bool("update", false, "rewrite the files in testdata/golden")

func example(name string) string { return readFile("../../../examples", name+".yaml") }

var examples = []string{"lab", "existing-bridge", "routed-network", "nat-network"}

// labBridge is the bridge that the first generation's example expects on the host.
const labBridge = `<network><name>site</name><bridge name="br-lab"/><ip address="192.168.2.1" prefix="24"/></network>`

func documentsOf(r *lab.Result, kind string) (found [][]byte) {
	for text := range bytes.SplitSeq(r.Manifests, []byte("---\n")) {
		if bytes.Contains(text, []byte("\nkind: "+kind+"\n")) {
			found = append(found, text)
		}
	}
	return found
}

func bmhs(r *lab.Result) (all []plan.BareMetalHost) {
	for _, text := range documentsOf(r, "BareMetalHost") {
		var bmh plan.BareMetalHost
		if err := yaml.UnmarshalStrict(text, &bmh); err != nil {
			panic(err)
		}
		all = append(all, bmh)
	}
	return all
}

// secretData returns the values under a key, in the order of the machines.
func secretData(r *lab.Result, key string) (values []string) {
	for _, text := range documentsOf(r, "Secret") {
		var secret corev1.Secret
		if err := yaml.UnmarshalStrict(text, &secret); err != nil {
			panic(err)
		}
		if value, ok := secret.Data[key]; ok {
			values = append(values, string(value))
		}
	}
	return values
}

func TestGoldenOutputOfTheExamples(t *testing.T) {
	for _, name := range examples {
		t.Run(name, func(t *testing.T) {
			s := newSiteWith(t, sim.Options{})
			if name == "existing-bridge" {
				check(t, s.DefineNetwork(t.Context(), labBridge))
			}
			result := s.apply(example(name))
			got := fmt.Sprintf("== warnings\n%s== manifests\n%s== network data\n%s== host\n%s",
				indent(0, result.Warnings), result.Manifests, strings.Join(secretData(result, "networkData"), "---\n"), s.state())
			file := filepath.Join("testdata", "golden", name+".txt")
			if *update {
				check(t, os.WriteFile(file, []byte(got), 0o644))
			}
			equal(t, file, got, readFile(file))
		})
	}
}

func TestOnlyABridgeThatWeCreateTakesALease(t *testing.T) {
	equal(t, "with vmBridge", addresses(newSite(t).apply(withSpec(basic, "vmBridge: br0"))),
		[]string{"worker-0 192.168.2.10 02:00:00:00:00:00", "worker-1 192.168.2.11 02:00:00:00:00:01"})

	s := newSite(t)
	equal(t, "with our bridge", addresses(s.apply(basic)),
		[]string{"worker-0 192.168.2.11 02:00:00:00:00:01", "worker-1 192.168.2.12 02:00:00:00:00:02"})
	contains(t, s.networks()["pxe"].LiveXML, `address="192.168.2.10" prefix="24"`, `<bridge name="vm-infra-bridge"`)
}

// The figures are those that ViNO's last generation gives for these settings.
func TestLeasesAreThoseOfViNO(t *testing.T) {
	s := newSite(t)
	result := s.apply(withNetwork(edit(basic, "2.0/24", "2.0/20", "allocationS", "staticAllocationS"),
		"libvirtTemplate: management", `macPrefix: "52:54:00:06:00:00"`,
		"dhcpAllocationStart: 192.168.4.0", "dhcpAllocationStop: 192.168.7.255"))
	equal(t, "the first machine", addresses(result)[0], "worker-0 192.168.2.11 52:54:00:06:00:01")
	contains(t, s.networks()["pxe"].LiveXML, `<mac address="52:54:00:06:00:00"/>`, `address="192.168.2.10" prefix="20"`,
		`<range start="192.168.4.0" end="192.168.4.15"/>`, `<bootp file="http://192.0.2.1:80/boot.ipxe"/>`)
	contains(t, readFile(s.leaseFile()), `"ippool-192-168-2-0-20"`, `"allocatedTo": "default-lab-node1-worker-0/pxe"`)
}

func TestRetiredFieldsAreAcceptedWithAWarning(t *testing.T) {
	text := withSpec(basic, "configuration: {redfishCredentialSecret: {name: x}}", "managementPhysicalInterfaceName: eno1")
	text = withNetwork(text, "instanceSubnet: 192.168.4.0/22") + object("ConfigMap", "vino-flavor-templates", "flavor-templates.yaml", "{{ x }}")
	contains(t, newSite(t).apply(text).Warnings, "redfishCredentialSecret: is ignored", `managementPhysicalInterfaceName: "eno1": is ignored`,
		`instanceSubnet: "192.168.4.0/22": is ignored`, "vino-flavor-templates: this ConfigMap is ignored")
}

// closeObjects makes a schema refuse the fields that the API server would drop.
func closeObjects(schema any) {
	if object, ok := schema.(map[string]any); ok {
		if _, ok := object["properties"]; ok {
			object["additionalProperties"] = false
		}
		for _, child := range object {
			closeObjects(child)
		}
	}
}

func TestBareMetalHostsPassMetal3sCRD(t *testing.T) {
	data := os.Getenv("VINO_BMC_TEST_DATA")
	if data == "" {
		t.Skip("VINO_BMC_TEST_DATA is not set")
	}
	var crd struct {
		Spec struct {
			Versions []struct {
				Schema struct{ OpenAPIV3Schema json.RawMessage }
			}
		}
	}
	check(t, yaml.Unmarshal([]byte(readFile(data, "metal3", "metal3.io_baremetalhosts.yaml")), &crd))
	root := must(jsonschema.UnmarshalJSON(bytes.NewReader(crd.Spec.Versions[0].Schema.OpenAPIV3Schema)))
	closeObjects(root)
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft4)
	check(t, compiler.AddResource("urn:bmh", root))
	schema := must(compiler.Compile("urn:bmh"))
	validate := func(text []byte) error {
		return schema.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(must(yaml.YAMLToJSON(text))))))
	}

	labs := []string{withRole(withSpec(basic, "bmc: {tls: true}"), "bootMode: UEFISecureBoot"), withRole(basic, "bootMode: uefi")}
	for _, name := range examples {
		labs = append(labs, example(name))
	}
	for _, text := range labs {
		hosts := documentsOf(newSite(t).apply(text), "BareMetalHost")
		for _, bmh := range hosts {
			check(t, validate(bmh))
		}
		for _, wrong := range []string{"bootMode: x", "bootmode: "} {
			if validate(bytes.Replace(hosts[0], []byte("bootMode: "), []byte(wrong), 1)) == nil {
				t.Errorf("the schema accepts %q", wrong)
			}
		}
	}
}
