//go:build e2e

package harness

import (
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Server is a running process that serves Redfish.
type Server struct {
	// URL is its scheme, host and port.
	URL    string
	Output *Output
	Cmd    *exec.Cmd
	exited chan struct{}
}

var servingLine = regexp.MustCompile(`serving Redfish.*?(https?://[^/]+)/redfish`)

// Serve runs `vino-bmc serve` on a free port, with a new state directory. Later
// arguments override those.
func Serve(t testing.TB, args ...string) *Server {
	t.Helper()
	return Start(t, exec.Command(Binary(t), append([]string{"serve", "--listen=127.0.0.1:0", "--state-dir", t.TempDir()}, args...)...))
}

// Start runs any command of vino-bmc until the test ends, and waits until it serves.
func Start(t testing.TB, cmd *exec.Cmd) *Server {
	t.Helper()
	s := &Server{Output: &Output{}, Cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = s.Output, s.Output
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait() // Stop reports the status.
		close(s.exited)
	}()
	t.Cleanup(func() {
		s.Stop(syscall.SIGKILL)
		if t.Failed() {
			t.Logf("vino-bmc printed:\n%s", s.Output)
		}
	})
	Eventually(t, "vino-bmc to serve", func() bool {
		select {
		case <-s.exited:
			t.Fatalf("vino-bmc exited: %v", cmd.ProcessState)
		default:
		}
		if match := servingLine.FindStringSubmatch(s.Output.String()); match != nil {
			s.URL = match[1]
		}
		return s.URL != ""
	})
	return s
}

// Stop signals the process, and returns its exit status.
func (s *Server) Stop(signal os.Signal) int {
	_ = s.Cmd.Process.Signal(signal) // It may have exited already.
	<-s.exited
	return s.Cmd.ProcessState.ExitCode()
}

// CPUTime is what the process has used so far.
func (s *Server) CPUTime(t testing.TB) time.Duration {
	return cpuTime(t, strconv.Itoa(s.Cmd.Process.Pid))
}

// cpuTime adds up the user and system time of a process and of its children that have ended.
func cpuTime(t testing.TB, pid string) (total time.Duration) {
	t.Helper()
	const tick = 10 * time.Millisecond
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	if err != nil {
		t.Fatal(err)
	}
	_, fields, _ := strings.Cut(string(stat), ") ")
	for _, field := range strings.Fields(fields)[11:15] {
		ticks, _ := strconv.Atoi(field)
		total += time.Duration(ticks) * tick
	}
	return total
}
