//go:build e2e

package provisioning_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

// ipCommands runs ip, in the network namespace of a process if one is given.
func ipCommands(t *testing.T, pid string, commands ...string) {
	t.Helper()
	for _, command := range commands {
		args := strings.Fields("ip " + command)
		if pid != "" {
			args = append([]string{"nsenter", "-t", pid, "-n"}, args...)
		}
		harness.Run(t, args[0], args[1:]...)
	}
}

func TestEachClientIsOfferedWhatItCanBoot(t *testing.T) {
	t.Parallel()
	inNamespace(t, func(h host) {
		ipCommands(t, "", "link add uplink type veth peer name client", "link set client up")
		vino := edit(routed, "  nodes:", "      physicalInterface: uplink\n  nodes:")
		h.apply(vino, "--allow-physical-interface")
		const script = "http://192.0.2.80:80/boot.ipxe"
		for _, client := range []struct {
			name, want string
			options    []byte
		}{
			{"a BIOS", "undionly.kpxe from 192.0.2.80", []byte{93, 2, 0, 0}},
			{"UEFI", "snponly-x86_64.efi from 192.0.2.80", []byte{93, 2, 0, 7}},
			{"UEFI by its other number", "snponly-x86_64.efi from 192.0.2.80", []byte{93, 2, 0, 9}},
			{"UEFI on ARM", "snponly-arm64.efi from 192.0.2.80", []byte{93, 2, 0, 11}},
			{"iPXE on a BIOS", script + " from 10.7.0.10", []byte{93, 2, 0, 0, 175, 3, 19, 1, 1}},
			{"iPXE on UEFI", script + " from 10.7.0.10", []byte{93, 2, 0, 7, 77, 4, 'i', 'P', 'X', 'E'}},
		} {
			_, server, file := askDHCP(t, client.options)
			equal(t, "the offer to "+client.name, file+" from "+server.String(), client.want)
		}
		h.apply(edit(vino, "  networks:", "  pxeBootImageEFIFile: snponly.efi\n  networks:"), "--allow-physical-interface")
		_, _, file := askDHCP(t, []byte{93, 2, 0, 7})
		equal(t, "the named program", file, "snponly.efi")
		h.run(vino, "delete", "--yes")
	})
}

func TestPort53IsFreeWithoutDHCP(t *testing.T) {
	t.Parallel()
	inNamespace(t, func(h host) {
		free := func(address string) bool {
			socket, err := net.ListenPacket("udp", address)
			if err == nil {
				socket.Close()
			}
			return err == nil
		}
		static := edit(routed, "dhcpAllocation", "# dhcpAllocation")
		h.apply(static)
		equal(t, "the port is free without DHCP", free("10.7.0.10:53"), true)
		h.apply(routed)
		equal(t, "the port is free with DHCP", free("10.7.0.10:53"), false)
		h.apply(static)
		harness.Eventually(t, "the port to be free again", func() bool { return free("10.7.0.10:53") })
		h.run(routed, "delete", "--yes")
	})
}

// neighbour holds a further network namespace open, and returns its process.
func neighbour(t *testing.T) string {
	cmd := exec.Command("unshare", "--net", "sh", "-c", "echo; exec cat")
	stdin, _ := cmd.StdinPipe() // Only fails on a command that has started.
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		stdin.Close()
		_ = cmd.Wait() // It only held the namespace.
	})
	if _, err := stdout.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	return strconv.Itoa(cmd.Process.Pid)
}

// One namespace stands for a machine, and one for a server beyond the host.
func TestForwardingDecidesWhatAMachineReaches(t *testing.T) {
	t.Parallel()
	inNamespace(t, func(h host) {
		machine, beyond := neighbour(t), neighbour(t)
		ipCommands(t, "", "link add uplink type veth peer name eth0 netns "+machine, "link add wan type veth peer name eth0 netns "+beyond,
			"address add 10.8.0.1/24 dev wan", "link set wan up")
		ipCommands(t, machine, "address add 10.7.0.11/24 dev eth0", "link set eth0 up", "route add default via 10.7.0.10")
		ipCommands(t, beyond, "address add 10.8.0.2/24 dev eth0", "link set eth0 up", "route add default via 10.8.0.1")
		// The counters of rules without a target tell from which address a call came.
		counted := func(source string) bool {
			rules := harness.Run(t, "nsenter", "-t", beyond, "-n", "iptables", "-vS", "INPUT")
			return !strings.Contains(rules, fmt.Sprintf("-s %s/32 -c 0 0", source))
		}
		in := func(pid string, args ...string) *exec.Cmd {
			return exec.Command("nsenter", append([]string{"-t", pid, "-n"}, args...)...)
		}
		for _, forward := range []string{"routed", "nat", "isolated"} {
			want := []bool{forward == "routed", forward == "nat"}
			h.apply(edit(routed, "  nodes:", "      forward: "+forward+"\n      physicalInterface: uplink\n  nodes:"), "--allow-physical-interface")
			harness.Run(t, "nsenter", "-t", beyond, "-n", "sh", "-ec", "iptables -F; iptables -A INPUT -s 10.7.0.11; iptables -A INPUT -s 10.8.0.1")
			harness.Eventually(t, "the machine to reach its host", func() bool { return in(machine, "nc", "-zw1", "10.7.0.10", "53").Run() == nil })
			harness.Eventually(t, forward+": the call to be refused", func() bool {
				out, _ := in(machine, "nc", "-zvw5", "10.8.0.2", "80").CombinedOutput() // Nothing listens there.
				return strings.Contains(string(out), "Connection refused")
			})
			equal(t, forward+": the call came from the machine, from the host", []bool{counted("10.7.0.11"), counted("10.8.0.1")}, want)
		}
		h.run(routed, "delete", "--yes")
	})
}

func TestAFailedLegacyNetworkBootIsOnTheSerialPort(t *testing.T) {
	t.Parallel()
	h := qemu(t)
	h.apply(rootless)
	h.virsh("start", "worker-0")
	var log []byte
	harness.Eventually(t, "the firmware to give up", func() bool {
		log, _ = os.ReadFile(filepath.Join(h.pools, "vino-default", "worker-0-console.log")) // QEMU may not have made it yet.
		return strings.Contains(string(log), "No bootable device")
	})
	contains(t, string(log), "SeaBIOS", "iPXE", "Nothing to boot")

	h.virsh("destroy worker-0; domrename worker-0 mine")
	h.refused(rootless, "its domain was renamed to mine", "virsh domrename mine worker-0")
	h.virsh("domrename", "mine", "worker-0")
	equal(t, "the report after renaming it back", h.apply(rootless), "No changes.\n")
}
