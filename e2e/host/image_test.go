//go:build e2e && host

package host_test

import (
	"path/filepath"
	"regexp"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

// TestTheImage builds the Dockerfile, and runs it beside the system libvirtd.
// The guest's docker command is podman's.
func TestTheImage(t *testing.T) {
	g := guest{t}
	g.step("build", buildImage)
	g.step("run", runImage)
}

func buildImage(g guest) {
	archive := filepath.Join(g.TempDir(), "image.tar")
	harness.Run(g, "env", "VERSION=v1.2.3", harness.Rig("make-image"), archive)
	g.feed("docker load", g.local(archive))
}

func runImage(g guest) {
	g.contains(g.run("docker run --rm --network none vino-bmc sh -c 'vino-bmc version; ssh -V 2>&1'"), "vino-bmc v1.2.3 (", "OpenSSH")

	g.feed("virsh define /dev/stdin", []byte(`<domain type="qemu"><name>bystander</name><memory unit="MiB">64</memory>
		<os><type arch="x86_64">hvm</type></os></domain>`))
	defer g.run("virsh destroy bystander || true; virsh undefine bystander")

	// serve runs a container until it is ready, and returns what it printed.
	serve := func(command string) string {
		g.feed("cat >container.sh; rm -f container.log; systemd-run -q -u container -p StandardOutput=file:/root/container.log sh /root/container.sh", []byte(command))
		g.await("curl -fsS http://127.0.0.1:8000/readyz || ! systemctl -q is-active container")
		return g.run("cat container.log")
	}
	const stop = "docker stop --all; while systemctl -q is-active container; do sleep 1; done"
	const system = " http://127.0.0.1:8000/redfish/v1/Systems/bystander"

	log := serve(g.manual("docker run"))
	password := regexp.MustCompile(`Password: (\w+)`).FindStringSubmatch(log)
	if password == nil {
		g.Fatalf("the container shows no password:\n%s", log)
	}
	login := "curl -sS --fail-with-body -H Content-Type:application/json -u admin:" + password[1]
	g.run(login + ` -d '{"ResetType": "On"}'` + system + "/Actions/ComputerSystem.Reset")
	g.want("virsh domstate bystander", "running")
	g.run(stop)

	// The volume keeps the password for the next container.
	serve(g.manual("docker run"))
	g.run(login + system)
	g.run(stop)

	// The default command is that of sushy-tools' image.
	serve("docker run --rm --network host -v /run/libvirt:/run/libvirt vino-bmc")
	g.contains(g.run("curl -fsSL"+system), "bystander")
	g.run(stop)
}
