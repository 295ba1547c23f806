package main

import (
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

	kubernetes := []string{"k8s", "k8s.io", "sigs.k8s.io"}
	for layer, banned := range map[string][]string{
		"vm":                 append([]string{"redfish", "auth"}, kubernetes...),
		"redfish":            append([]string{"internal/dropin/sushy", "internal/bmc/fault", "internal/bmc/web"}, kubernetes...),
		"auth":               {"redfish", "vm", "net/http"},
		"ipam":               {"vm", "redfish", "k8s.io/client-go"},
		"internal/vino/plan": {"vm", "redfish", "k8s.io/client-go"},
		"k8s/controller":     {"vm", "redfish"},
	} {
		if deps[layer] == nil {
			t.Errorf("there is no package %s", layer)
		}
		for pkg, all := range deps {
			if i := slices.IndexFunc(all, func(dep string) bool { return under(dep, banned...) }); i >= 0 && under(pkg, layer) {
				t.Errorf("%s depends on %s", pkg, all[i])
			}
		}
	}

	for library, users := range map[string][]string{
		"github.com/digitalocean/go-libvirt": {"vm/libvirt"},
		"github.com/beevik/etree":            {"vm", "internal/domxml", "internal/xmldoc", "internal/vino/provision", "internal/dropin/sushy"},
		"vm/libvirt":                         {"cmd"},
		"vm/sim":                             {"cmd"},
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
