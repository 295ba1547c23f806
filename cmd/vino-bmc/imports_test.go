package main

import (
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/vino-bmc/vino-bmc/"

// TestLayers holds the rules of docs/architecture.md.
func TestLayers(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}}|{{join .Imports " "}}|{{join .Deps " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	imports, deps := map[string][]string{}, map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(out), module, "")) {
		fields := strings.Split(line, "|")
		imports[fields[0]], deps[fields[0]] = strings.Fields(fields[1]), strings.Fields(fields[2])
	}

	// No package of a layer may depend on what is banned for it, even indirectly.
	kubernetes := []string{"k8s", "k8s.io", "sigs.k8s.io"}
	above := append([]string{"internal/bmc", "internal/vino", "internal/dropin"}, kubernetes...)
	protocols := []string{"redfish", "internal/bmc/web", "internal/caller", "internal/server"}
	for layer, banned := range map[string][]string{
		"vm":      append([]string{"redfish", "auth"}, above...),
		"redfish": above,
		"auth":    {"redfish", "vm", "net/http"},
		"ipam":    {"vm", "redfish", "k8s.io/client-go"},

		// The two jobs know nothing of each other.
		"internal/bmc":  append([]string{"internal/vino"}, kubernetes...),
		"internal/vino": {"internal/bmc", "redfish"},

		// What the faces share knows no protocol, and a face knows no other.
		"internal/activity":      append([]string{"internal/bmc"}, protocols...),
		"internal/eventlog":      append([]string{"internal/bmc"}, protocols...),
		"internal/hardware":      append([]string{"internal/bmc"}, protocols...),
		"internal/bmc/console":   protocols,
		"internal/bmc/telemetry": protocols,
		"internal/bmc/ipmi":      protocols,
		"internal/bmc/web":       {"redfish"},

		// The ramdisk sees only what a guest would.
		"internal/ramdisk": append([]string{"redfish"}, above...),

		// The protocol and the delivery of events know no resource.
		"redfish/internal": {"vm"},

		"internal/vino/plan": {"vm", "k8s.io/client-go"},
		"k8s/controller":     {"vm", "redfish"},
	} {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(deps)), func(pkg string) bool { return under(pkg, layer) }) {
			t.Errorf("there is no package %s", layer)
		}
		for pkg, all := range deps {
			if i := slices.IndexFunc(all, func(dep string) bool { return under(dep, banned...) }); i >= 0 && under(pkg, layer) {
				t.Errorf("%s depends on %s", pkg, all[i])
			}
		}
	}

	// Only the listed packages may import these.
	for library, users := range map[string][]string{
		"github.com/digitalocean/go-libvirt": {"vm/libvirt"},
		"github.com/beevik/etree":            {"vm", "internal/domxml", "internal/xmldoc", "internal/vino/provision", "internal/dropin/sushy"},
		"github.com/bougou/go-ipmi/pkg/bmc":  {"internal/bmc/ipmi"},
		"vm/libvirt":                         {"cmd"},
		"internal/bmc":                       {"cmd", "internal/dropin"},
		"vm/sim":                             {"cmd", "internal/bmc", "internal/ramdisk"},
	} {
		for pkg, direct := range imports {
			if slices.Contains(direct, library) && !under(pkg, users...) {
				t.Errorf("%s imports %s, which is for %v", pkg, library, users)
			}
		}
	}
}

func under(pkg string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return strings.HasPrefix(pkg+"/", root+"/") })
}
