//go:build e2e && host

// Package host_test follows the manual on a Debian 13 host with systemd,
// AppArmor and the system libvirtd. `make e2e-host` starts that host as a guest.
package host_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

// TestThePackage is the life of one permanent lab.
func TestThePackage(t *testing.T) {
	g := guest{t}
	g.step("install", install)
	g.step("lab", startLab)
	g.step("grow", growLab)
	g.step("invalid", survivesAnInvalidFile)
	g.step("shrink", shrinksOnlyWithConsent)
	g.step("servers", guest.startServers)
	for _, firmware := range []struct{ machine, platform string }{{"bios-0", "pcbios"}, {"uefi-0", "efi"}} {
		g.step(firmware.machine+"-network", func(g guest) { bootsFromBeyondTheHost(g.machine(firmware.machine), firmware.platform) })
		g.step(firmware.machine+"-cd", func(g guest) { bootsACDOnce(g.machine(firmware.machine)) })
	}
	g.step("secure-boot", keepsVariablesAcrossSecureBoot)
	g.step("libvirtd", outlastsLibvirtd)
	g.step("reboot", outlastsAReboot)
	g.step("accounts", addAccount)
	g.step("delete", deleteLab)
}

const (
	domains   = "virsh -q list --all --name | sort | xargs"
	manifests = "/var/lib/vino-bmc/manifests.yaml"
	// strangers lists the files of the state directory that the service does not own.
	strangers = "find /var/lib/vino-bmc ! -user vino-bmc"
)

func install(g guest) {
	dist := g.TempDir()
	harness.Run(g, "env", "DIST="+dist, "TARGETS=linux/amd64", "VERSION=v1.2.3", harness.Path("packaging", "dist"))
	g.put(dist+"/vino-bmc_1.2.3_amd64.deb", "dist/vino-bmc_1.2.3_amd64.deb")
	g.run(g.manual("apt install ./dist"))
	g.want("systemctl is-active vino-bmc || true", "inactive")
}

func startLab(g guest) {
	g.put("testdata/lab.yaml", "lab.yaml")
	g.run(g.manual("/etc/vino-bmc/\n"))
	g.want(domains, "bios-0 uefi-0")

	// Log in as Metal3 would, with nothing but the manifests.
	g.contains(g.run(`field() { awk -v key=$1: '$1 == key { print $2; exit }' manifests.yaml; }
		vino-bmc systems --url $(field address) -u $(field username | base64 -d):$(field password | base64 -d)`), "bios-0")
}

func (g guest) editCount(line string) {
	g.Helper()
	g.run(fmt.Sprintf(`sed -i 's/[a-z]*: [0-9] # The suite/%s # The suite/' /etc/vino-bmc/lab.yaml`, line))
}

// refusedReload returns what the service logged.
func (g guest) refusedReload() string {
	g.Helper()
	if out, err := g.try(g.manual("systemctl reload")); err == nil {
		g.Errorf("the reload succeeded: %s", out)
	}
	return g.journal()
}

// journal returns the service's log since the last call.
func (g guest) journal() string {
	g.Helper()
	return g.run("journalctl --sync; journalctl -o cat -u vino-bmc --cursor-file=cursor")
}

func growLab(g guest) {
	g.editCount("count: 2")
	g.run(g.manual("systemctl reload"))
	g.want(domains, "bios-0 bios-1 uefi-0")
	g.want("grep -c 'kind: BareMetalHost' "+manifests, "3")
	g.await(curl + g.machine("bios-1").url())
	if log := g.journal(); regexp.MustCompile(`change-me|Y2hhbmdlLW1l`).MatchString(log) {
		g.Errorf("the log has the password:\n%s", log)
	}
}

func survivesAnInvalidFile(g guest) {
	g.editCount("cuont: 2")
	g.contains(g.refusedReload(), "lab.yaml:23: spec.nodes[0].cuont: unknown field")
	g.machine("bios-1").wantPower("Off")

	g.run("systemctl restart vino-bmc")
	g.contains(g.journal(), "the lab was not applied", "cuont: unknown field")
	g.machine("bios-1").wantPower("Off")
}

func shrinksOnlyWithConsent(g guest) {
	const consent = "vino-bmc apply -f /etc/vino-bmc --state-dir=/var/lib/vino-bmc --yes"
	g.editCount("count: 1")
	g.contains(g.refusedReload(), disks+"bios-1", consent)
	g.run("systemctl restart vino-bmc")
	g.contains(g.journal(), disks+"bios-1", consent)
	g.machine("bios-1").wantPower("Off")
	g.run("test -e " + disks + "bios-1")

	g.run(g.manual("vino-bmc apply"))
	g.want(domains, "bios-0 uefi-0")
	g.run("test ! -e " + disks + "bios-1")
	g.want("grep -c 'kind: BareMetalHost' "+manifests, "2")
	g.want(strangers, "")
}

// bootsFromBeyondTheHost takes iPXE's name for the machine's firmware.
func bootsFromBeyondTheHost(m machine, platform string) {
	m.publish(platform+".iso", harness.Image{Marker: "BOOT-NETWORK"})
	m.bootOnce("Pxe")
	m.powerOn()
	m.awaitBoots("BOOT-NETWORK")
	m.contains(m.run("cat "+m.serialLog()), "iPXE")
	m.contains(m.run("virsh dominfo "+m.name), "Security model: apparmor", "(enforcing)")
	m.await(curl + "http://127.0.0.1:8000/ui/api/machines/" + m.name + "/screen | grep -ac PNG")
	m.reset("ForceOff")
}

// bootsACDOnce has an installer reboot while no BMC is there to notice. The machine stays on.
func bootsACDOnce(m machine) {
	m.publish(m.name+".raw", harness.Image{Marker: "BOOT-DISK"})
	m.run(fmt.Sprintf("qemu-img convert -n -f raw -O qcow2 /srv/beyond/%s.raw %s", m.name, disks+m.name))
	m.publish(m.name+".iso", harness.Image{Marker: "BOOT-CD", Then: "reboot", Delay: 45})
	m.send("POST", "/VirtualMedia/Cd/Actions/VirtualMedia.InsertMedia", fmt.Sprintf(`{"Image": "%s/%s.iso"}`, beyond, m.name))
	m.bootOnce("Cd")
	m.powerOn()

	m.run("systemctl stop vino-bmc")
	if boots, _ := m.try(m.listBoots()); strings.Count(boots, "BOOT-") > 1 {
		m.Fatalf("the machine rebooted before the service had stopped: %s", boots)
	}
	m.awaitBoots("BOOT-CD", "BOOT-DISK")
	m.run("systemctl start vino-bmc")
	m.wantPower("On")
	m.want(m.listBoots(), "BOOT-CD\nBOOT-DISK")
}

func keepsVariablesAcrossSecureBoot(g guest) {
	m := g.machine("uefi-0")
	// store is the running machine's file of variables, and when that was made.
	const store = `stat -c '%n %W' $(virsh dumpxml uefi-0 --xpath '//nvram/text()')`
	first := g.run(store)

	m.send("PATCH", "/SecureBoot", `{"SecureBootEnable": true}`)
	m.powerOn()
	g.contains(g.run("virsh dumpxml uefi-0"), "<feature enabled='yes' name='enrolled-keys'/>")
	if g.run(store) == first {
		g.Errorf("secure boot uses the variables %s", first)
	}
	// The firmware refuses the disk, which is not signed.
	g.await("grep -a 'Access Denied' " + m.serialLog())
	g.want(m.listBoots()+" || true", "")

	m.send("PATCH", "/SecureBoot", `{"SecureBootEnable": false}`)
	m.powerOn()
	g.want(store, first)
	m.awaitBoots("BOOT-DISK")
}

func outlastsLibvirtd(g guest) {
	const processes = "cat /run/libvirt/qemu/*-0.pid; systemctl show -p MainPID vino-bmc"
	before := g.run(processes)
	g.run("systemctl restart libvirtd")
	g.await("curl -fsS http://127.0.0.1:8000/readyz")
	g.want(processes, before)

	m := g.machine("bios-0")
	m.wantPower("On")
	m.reset("Pause")
	g.want("virsh domstate bios-0", "paused")
	m.reset("Resume")
}

func outlastsAReboot(g guest) {
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	before := g.run(bootID)
	// These guests ignore the power button, for which the host would wait five minutes each.
	g.run("echo SHUTDOWN_TIMEOUT=5 >>/etc/default/libvirt-guests; systemd-run -q --on-active=1 systemctl reboot")
	g.await(fmt.Sprintf(`test "$(%s)" != %s; systemctl is-active vino-bmc`, bootID, before))
	g.want("systemctl show --value -p NRestarts vino-bmc", "0")
	g.run("cmp manifests.yaml " + manifests)

	m := g.machine("bios-0")
	m.powerOn()
	m.awaitBoots("BOOT-DISK")
}

func addAccount(g guest) {
	// htpasswd would ask on a terminal.
	g.run(strings.Replace(g.manual("htpasswd -cB"), "sudo htpasswd -cB", "echo another | sudo htpasswd -icB", 1))
	g.run("curl -fsS -u admin:another " + g.machine("bios-0").url())
	g.machine("bios-0").wantPower("On")
}

func deleteLab(g guest) {
	g.run(g.manual("vino-bmc delete"))
	g.want(domains, "")
	g.want("virsh -q net-list --all --name", "default")
	g.want("ip -br link show type bridge", "")
	g.await(`test -z "$(find /var/lib/libvirt/images /var/lib/libvirt/qemu/nvram -type f)"`)
	g.await("! " + curl + "http://127.0.0.1:8000/redfish/v1/Systems")
	g.want(strangers, "")
	g.want("dmesg | grep 'apparmor=\"DENIED\"' | grep vino || true", "")

	g.run("apt-get -y purge vino-bmc")
	g.want("systemctl is-active vino-bmc || true", "inactive")
}
