//go:build e2e

package cluster_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

func TestSchema(t *testing.T) {
	usePlane(t)
	const account = "bmcCredentials: {username: a, password: b}"
	for spec, want := range map[string]string{
		"nodes: []":                                           "spec.bmcCredentials: Required",
		"bmcCredentials: {username: a}":                       "give username and password, or secretRef",
		account + ", nodeSelectr: {}":                         `unknown field "spec.nodeSelectr"`,
		account + ", nodes: [{name: a, count: -1}]":           "spec.nodes[0].count",
		account + ", nodes: [{name: Worker}]":                 "spec.nodes[0].name",
		account + ", nodes: [{name: a, bootMode: quick}]":     "spec.nodes[0].bootMode",
		account + ", networks: [{name: a, subnet: 10.0.0.0}]": "spec.networks[0].subnet",
		account + `, networks: [{macPrefix: "52:54:00"}]`:     "spec.networks[0].macPrefix",
		account + ", bmc: {port: 70000}":                      "spec.bmc.port",
		account + ", vmBridge: longer-than-linux-allows":      "spec.vmBridge",
	} {
		vino := &unstructured.Unstructured{}
		must(t, yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: airship.airshipit.org/v1, kind: Vino, metadata: {name: v, namespace: default}, spec: {%s}}", spec), vino))
		if err := api.Create(t.Context(), vino, client.DryRunAll, client.FieldValidation("Strict")); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave %v, want %q", spec, err, want)
		}
	}
	kubectl(t, "apply", "--dry-run=server", "-f", harness.Path("examples"))
	await(t, func() error {
		out, _ := tryKubectl("explain", "vino.spec.networks.instanceSubnetBitStep") // It lags behind a new CRD.
		return contains(out, "DHCP block")
	})
}

func TestOneImageForControllerAndAgents(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(filepath.Join(dir, "deploy"), os.DirFS(harness.Path("deploy"))))
	const overlay = "{resources: [deploy], images: [{name: vino-bmc, newName: example.org/mine, newTag: v7}]}"
	must(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(overlay), 0o600))
	must(t, contains(kubectl(t, "kustomize", dir), " image: example.org/mine:v7", "agent-image: example.org/mine:v7"))
}

func TestGeneratedFilesAreCurrent(t *testing.T) {
	dir := t.TempDir()
	for _, folder := range []string{"k8s", "internal", "auth", "ipam"} {
		must(t, os.CopyFS(filepath.Join(dir, folder), os.DirFS(harness.Path(folder))))
	}
	harness.Run(t, "cp", harness.Path("go.mod"), harness.Path("go.sum"), dir)
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && strings.HasPrefix(entry.Name(), "zz_generated") {
			return os.Remove(path)
		}
		return err
	}))
	generate := exec.Command("go", "generate", "./k8s/api/...", "./k8s/internal/...")
	generate.Dir = dir
	if out, err := generate.CombinedOutput(); err != nil {
		t.Fatalf("go generate: %v\n%s", err, out)
	}
	for _, folder := range []string{"k8s", "deploy/crds"} {
		if out, err := exec.Command("diff", "-ru", harness.Path(folder), filepath.Join(dir, folder)).CombinedOutput(); err != nil {
			t.Errorf("run go generate ./k8s/...: %v\n%s", err, out)
		}
	}
}
