//go:build e2e

// Package ironic_test goes from a Vino file to a guest that a real Ironic has
// deployed, knowing only what the generated BareMetalHost tells it.
package ironic_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/beevik/etree"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/vino/plan"
)

const vino = `apiVersion: airship.airshipit.org/v1
kind: Vino
metadata: {name: lab}
spec:
  bmcCredentials: {username: metal3, password: "p@ss: word"}
  bmc: {driver: redfish-virtualmedia, tls: %t}
  networks:
    - {name: management, subnet: 192.168.50.0/24, allocationStart: 192.168.50.10, allocationStop: 192.168.50.99, macPrefix: "%s"}
  nodes:
    - name: worker
      count: 1
      bootMode: %s
      resources: {vcpus: 1, memory: 1, rootSize: 10}
      networkInterfaces: [{name: eth0, type: user, network: management}]
`

func TestIronicDeploysWhatAVinoDescribes(t *testing.T) {
	t.Parallel()
	ironic := harness.StartIronic(t)
	for _, run := range []struct {
		bootMode, auth string
		mac            string // Ironic gives a MAC address to one node only.
		tls            bool
	}{
		{"legacy", "basic", "02:00:00:00:01:00", false},
		{"UEFI", "session", "02:00:00:00:02:00", true},
	} {
		t.Run(fmt.Sprintf("%s,%s,tls=%t", run.bootMode, run.auth, run.tls), func(t *testing.T) {
			t.Parallel()
			libvirtd, dir := harness.StartLibvirtd(t), t.TempDir()
			file := filepath.Join(dir, "vino.yaml")
			if err := os.WriteFile(file, fmt.Appendf(nil, vino, run.tls, run.mac, run.bootMode), 0o600); err != nil {
				t.Fatal(err)
			}
			flags := append(libvirtd.Flags(), "-f", file, "--state-dir", dir, "--listen", "127.0.0.1:"+harness.FreePort(t))
			host, secret := readHost(t, harness.Run(t, harness.Binary(t), append([]string{"apply"}, flags...)...))
			harness.Serve(t, flags...)

			address, err := url.Parse(strings.TrimPrefix(host.Spec.BMC.Address, "redfish-virtualmedia+"))
			if err != nil || (address.Scheme == "https") != run.tls {
				t.Fatalf("the BMC's address is %s: %v", host.Spec.BMC.Address, err)
			}
			mode := map[string]string{"legacy": "bios", "UEFI": "uefi"}[string(host.Spec.BootMode)]
			node := ironic.Enroll(t, harness.NodeSpec{
				URL: address.Scheme + "://" + address.Host, System: address.Path,
				User: string(secret.Data["username"]), Password: string(secret.Data["password"]),
				DriverInfo: harness.JSON{"redfish_auth_type": run.auth, "redfish_verify_ca": !host.Spec.BMC.DisableCertificateVerification},
			})
			node.Exercise()
			node.Deploy(harness.Image{Marker: "BOOT-DEPLOYED", UEFI: mode == "uefi"}.Serve(t, "deploy.iso"), mode)
			harness.Guest{Name: "worker-0", SerialLog: serialLog(t, libvirtd, "worker-0")}.AwaitBoots(t, "BOOT-DEPLOYED")
			node.Undeploy()

			if state := libvirtd.Virsh(t, "domstate", "worker-0"); state != "shut off" {
				t.Errorf("the undeployed guest is %s", state)
			}
			if volumes := libvirtd.Virsh(t, "vol-list", "vino-media"); volumes != "" {
				t.Errorf("left in the pool: %s", volumes)
			}
		})
	}
}

// readHost finds the one BareMetalHost among the manifests, and its credentials.
func readHost(t *testing.T, manifests string) (plan.BareMetalHost, corev1.Secret) {
	t.Helper()
	var host plan.BareMetalHost
	secrets := map[string]corev1.Secret{}
	for document := range strings.SplitSeq(manifests, "---\n") {
		var secret corev1.Secret
		err := yaml.Unmarshal([]byte(document), &secret)
		secrets[secret.Name] = secret
		if secret.Kind == "BareMetalHost" {
			err = yaml.UnmarshalStrict([]byte(document), &host)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return host, secrets[host.Spec.BMC.CredentialsName]
}

func serialLog(t *testing.T, libvirtd *harness.Libvirtd, name string) string {
	t.Helper()
	domain := etree.NewDocument()
	if err := domain.ReadFromString(libvirtd.Virsh(t, "dumpxml", name)); err != nil {
		t.Fatal(err)
	}
	log := domain.FindElement("//serial/log")
	if log == nil {
		t.Fatalf("%s has no serial log", name)
	}
	return log.SelectAttrValue("file", "")
}
