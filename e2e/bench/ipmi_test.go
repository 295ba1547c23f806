//go:build e2e

package bench_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/porttest"
)

// fakeBMC is pyghmi's, which has no option to listen on loopback alone.
const fakeBMC = `
import sys
from pyghmi.cmd.fakebmc import FakeBmc
from pyghmi.ipmi.bmc import Bmc
fake = FakeBmc.__new__(FakeBmc)
Bmc.__init__(fake, {sys.argv[1]: sys.argv[2]}, port=int(sys.argv[3]), address="::ffff:127.0.0.1")
fake.powerstate = "off"
fake.listen()`

// BenchmarkIPMIStatus takes a server's CPU time for one `ipmitool power status`.
func BenchmarkIPMIStatus(b *testing.B) {
	port, server := serveIPMI(b, "--simulate=1")
	fakePort := porttest.MustRun(b)
	fake := exec.Command("/usr/bin/python3", "-c", fakeBMC, user, password, strconv.Itoa(fakePort))
	fake.Stderr = os.Stderr
	must(b, fake.Start())
	b.Cleanup(func() {
		must(b, fake.Process.Kill())
		_ = fake.Wait() // It was killed.
	})
	awaitIPMI(b, fakePort, "off")

	perStatus := func(p *os.Process, port int) func() float64 {
		return func() float64 {
			const calls = 30
			before := cpuTime(b, p)
			for range calls {
				must(b, ipmitool(port, "power", "status").Run())
			}
			return float64((cpuTime(b, p) - before).Microseconds()) / calls
		}
	}
	compare(b, 7, "cpu-µs", perStatus(server.Cmd.Process, port), perStatus(fake.Process, fakePort))
}

// BenchmarkIPMIAnswer takes the slowest answer while a guest starts on a libvirtd that stalls for three seconds.
func BenchmarkIPMIAnswer(b *testing.B) {
	libvirtd := harness.StartLibvirtd(b)
	libvirtd.DefineGuest(b, "node", false)
	port, _ := serveIPMI(b, libvirtd.Flags()...)
	port, slowest := timeAnswers(b, port)
	start := milliseconds(func() {
		libvirtd.Signal(b, syscall.SIGSTOP)
		must(b, ipmitool(port, "chassis", "bootdev", "pxe").Run())
		must(b, ipmitool(port, "power", "on").Run())
		for began := time.Now(); time.Since(began) < 3*time.Second; {
			must(b, ipmitool(port, "power", "status").Run())
		}
		libvirtd.Signal(b, syscall.SIGCONT)
		awaitIPMI(b, port, "on")
	})
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(start, "start-ms")
	b.ReportMetric(slowest(), "slowest-answer-ms")
}

func serveIPMI(b *testing.B, flags ...string) (port int, _ *harness.Server) {
	port, file := porttest.MustRun(b), filepath.Join(b.TempDir(), "password")
	must(b, os.WriteFile(file, []byte(password), 0o600))
	server := harness.Serve(b, append(flags, "--no-auth", fmt.Sprintf("--machine-ports=%d-%d", port, port), "--ipmi", "--ipmi-password-file", file)...)
	awaitIPMI(b, port, "off")
	return port, server
}

func ipmitool(port int, args ...string) *exec.Cmd {
	return exec.Command("ipmitool", append([]string{"-I", "lanplus", "-C", "3", "-H", "127.0.0.1", "-p", strconv.Itoa(port), "-U", user, "-P", password}, args...)...)
}

func awaitIPMI(b *testing.B, port int, power string) {
	harness.Eventually(b, "the power to be "+power, func() bool {
		out, _ := ipmitool(port, "power", "status").Output() // It fails until the server listens.
		return strings.Contains(string(out), "is "+power)
	})
}

// cpuTime is what a process's threads have used, to the nanosecond.
func cpuTime(b *testing.B, p *os.Process) (total time.Duration) {
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.Pid))
	must(b, err)
	for _, thread := range threads {
		text, err := os.ReadFile(thread)
		must(b, err)
		nanoseconds, err := strconv.ParseInt(strings.Fields(string(text))[0], 10, 64)
		must(b, err)
		total += time.Duration(nanoseconds)
	}
	return total
}

// timeAnswers relays one request at a time to a port, until slowest is called.
func timeAnswers(b *testing.B, to int) (port int, slowest func() float64) {
	near, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(b, err)
	far, err := net.Dial("udp", porttest.Address(to))
	must(b, err)
	b.Cleanup(func() { near.Close(); far.Close() })
	result := make(chan float64, 1)
	go func() {
		var worst float64
		defer func() { result <- worst }()
		for buf := make([]byte, 1024); ; {
			n, client, err := near.ReadFrom(buf)
			if err != nil {
				return
			}
			worst = max(worst, milliseconds(func() {
				if _, err = far.Write(buf[:n]); err == nil {
					n, _ = far.Read(buf)
				}
			}))
			_, _ = near.WriteTo(buf[:n], client) // ipmitool fails without its answer.
		}
	}()
	return near.LocalAddr().(*net.UDPAddr).Port, func() float64 {
		near.Close()
		return <-result
	}
}
