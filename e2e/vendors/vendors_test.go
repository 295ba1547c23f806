//go:build e2e

// Package vendors_test has each vendor's own clients drive its profile.
package vendors_test

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/porttest"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
)

const (
	user, password = "admin", "calvin-and-hobbes"

	python = "/usr/bin/python3"
	// maxMachines is how many endpoints a server of this suite may need.
	maxMachines = 8
)

var selfSigned = &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}

// endpoint is one machine's own BMC.
type endpoint struct {
	redfishtest.Client
	port int
	// image, on a real guest, prints BOOT-CD and reboots.
	image string
}

func endpointAt(t *testing.T, port int) endpoint {
	return endpoint{port: port, Client: redfishtest.Client{
		T: t, URL: "https://" + porttest.Address(port), User: user, Password: password, Next: selfSigned, Unchecked: true,
	}}
}

// serve gives each machine an endpoint with a profile, and returns the first port.
// Each of the faults must have fired when the test ends.
func serve(t *testing.T, profile string, faults faults, args ...string) (first int) {
	t.Helper()
	hash, _ := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	first = porttest.MustRun(t)
	var rules []string
	for _, scenario := range faults.scenarios {
		rules = append(rules, fmt.Sprintf("- {scenario: %s, system: %s}", scenario, faults.machine))
	}
	if len(rules) > 0 {
		args = append(args, "--faults="+write(t, strings.Join(rules, "\n")))
	}
	server := harness.Serve(t, append(args, "--tls", "--auth-file", write(t, user+":"+string(hash)), "--profile", profile,
		fmt.Sprintf("--machine-ports=%d-%d", first, first+maxMachines-1))...)
	if len(rules) > 0 {
		t.Cleanup(func() { server.WantFaultsFired(t) })
	}
	return first
}

type faults struct {
	machine   string
	scenarios []string
}

func write(t *testing.T, text string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func run(t *testing.T, program string, args ...string) {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), "ANSIBLE_HOME="+t.TempDir(), "LC_ALL=C.UTF-8",
		// Python's requests prefers these to a client's wish not to verify.
		"REQUESTS_CA_BUNDLE=", "CURL_CA_BUNDLE=")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, out)
	}
}

func (e endpoint) play(t *testing.T, playbook string) {
	t.Helper()
	run(t, "ansible-playbook", "-i", "localhost,", playbook, "-e", fmt.Sprintf("port=%d user=%s password=%s image=%s", e.port, user, password, e.image))
}

func (e endpoint) portText() string { return strconv.Itoa(e.port) }

// A judge has a client boot the endpoint's image once. It calls booted to wait
// until the guest has run the image and then its disk.
type judge func(t *testing.T, e endpoint, booted func())

// The profiles take turns on one libvirtd, since a server has one profile for all its machines.
func TestClientsBootMediaOnce(t *testing.T) {
	t.Parallel()
	libvirtd := harness.StartLibvirtd(t)
	image := harness.Image{Marker: "BOOT-CD", Then: "reboot", Delay: 1}.Serve(t, "installer.iso")
	meanwhile := map[string]faults{"idrac9": {"idrac9-sushy", []string{"idrac-busy"}}}
	for profile, judges := range map[string]map[string]judge{
		"idrac9":     {"sushy": dellSushy, "ansible": dellAnsible, "bmclib": dellBmclib},
		"supermicro": {"ironic": supermicroIronic},
		"ilo5":       {"proliantutils": hpeProliantutils, "ansible": hpeAnsible},
	} {
		t.Run(profile, func(t *testing.T) {
			guests := map[string]harness.Guest{}
			for name := range judges {
				guests[name] = libvirtd.DefineGuest(t, profile+"-"+name, false)
				t.Cleanup(func() {
					if libvirtd.Virsh(t, "domstate", guests[name].Name) != "shut off" {
						libvirtd.Virsh(t, "destroy", guests[name].Name)
					}
					libvirtd.Virsh(t, "undefine", guests[name].Name)
				})
			}
			first := serve(t, profile, meanwhile[profile], libvirtd.Flags()...)
			ports := map[string]int{}
			for i := range len(guests) {
				ports[endpointAt(t, first+i).Get("/redfish/v1/Systems?only").Text("UUID")] = first + i
			}
			for name, judge := range judges {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					e := endpointAt(t, ports[guests[name].UUID])
					e.image = image
					judge(t, e, func() { guests[name].AwaitBoots(t, "BOOT-CD", "BOOT-DISK") })
				})
			}
		})
	}
}
