//go:build e2e && host

package host_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

const (
	// disks is where the manual says that a lab's disks and serial logs are.
	disks = "/var/lib/libvirt/images/vino-default/"
	// beyond is a server in a network namespace of the guest. It has no route to
	// the lab's subnet, so a machine reaches it only through NAT.
	beyond = "http://198.51.100.2"
	curl   = "curl -sS --fail-with-body -u admin:change-me -H Content-Type:application/json "
)

// machine is one of the lab's, as a client of the service sees it.
type machine struct {
	guest
	name string
}

func (g guest) machine(name string) machine { return machine{g, name} }

func (m machine) url() string { return "http://127.0.0.1:8000/redfish/v1/Systems/" + m.name }

func (m machine) send(method, path, body string) {
	m.Helper()
	// A start can take this guest longer than the service waits, which is a 503.
	m.feed(curl+"--retry 20 -d @- -X "+method+" "+m.url()+path, []byte(body))
}

func (m machine) reset(how string) {
	m.Helper()
	m.send("POST", "/Actions/ComputerSystem.Reset", fmt.Sprintf(`{"ResetType": %q}`, how))
}

func (m machine) bootOnce(target string) {
	m.Helper()
	m.send("PATCH", "", fmt.Sprintf(`{"Boot": {"BootSourceOverrideTarget": %q, "BootSourceOverrideEnabled": "Once"}}`, target))
}

func (m machine) wantPower(want string) {
	m.Helper()
	var system struct{ PowerState string }
	if err := json.Unmarshal([]byte(m.run(curl+m.url())), &system); err != nil || system.PowerState != want {
		m.Errorf("%s is %q, want %s (%v)", m.name, system.PowerState, want, err)
	}
}

func (m machine) serialLog() string { return disks + m.name + "-console.log" }

// powerOn starts the machine anew, with an empty serial log.
func (m machine) powerOn() {
	m.Helper()
	m.reset("ForceOff")
	m.run("rm -f " + m.serialLog())
	m.reset("On")
}

// listBoots is a script that prints the markers of the images that have booted.
func (m machine) listBoots() string { return `grep -aoP 'BOOT-[A-Z]+(?=\r)' ` + m.serialLog() }

func (m machine) awaitBoots(want ...string) {
	m.Helper()
	defer func() {
		if m.Failed() {
			log, _ := m.try("tail -c 3000 " + m.serialLog())
			m.Logf("the serial log ends:\n%q", log)
		}
	}()
	m.await(fmt.Sprintf("test $(%s | wc -l) -ge %d", m.listBoots(), len(want)))
	m.want(m.listBoots(), strings.Join(want, "\n"))
}

// publish puts a boot image for the machine's firmware on the server beyond the host.
func (m machine) publish(name string, image harness.Image) {
	m.Helper()
	image.UEFI = strings.HasPrefix(m.name, "uefi")
	m.put(image.Write(m, filepath.Join(m.TempDir(), name)), "/srv/beyond/"+name)
}

// startServers stands in for Ironic's boot servers on the host, and starts the one beyond it.
func (g guest) startServers() {
	g.Helper()
	g.run(`mkdir -p /srv/beyond /srv/ironic
		cp /usr/lib/ipxe/snponly.efi /srv/ironic/snponly-x86_64.efi
		printf '#!ipxe\nsanboot --no-describe ` + beyond + `/${platform}.iso\n' >/srv/ironic/boot.ipxe
		ip netns add beyond
		ip link add uplink type veth peer eth0 netns beyond
		ip address add 198.51.100.1/30 dev uplink
		ip link set uplink up
		ip -n beyond address add 198.51.100.2/30 dev eth0
		ip -n beyond link set eth0 up
		systemd-run -q -u beyond ip netns exec beyond busybox httpd -f -h /srv/beyond
		systemd-run -q -u ironic-http busybox httpd -f -p 6180 -h /srv/ironic
		systemd-run -q -u ironic-tftp dnsmasq -k --port=0 --enable-tftp --tftp-root=/srv/ironic --pid-file`)
}
