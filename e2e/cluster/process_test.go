//go:build e2e

package cluster_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"

	corev1 "k8s.io/api/core/v1"
)

// process stands in for a container.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

// startContainer runs binary with the command line and the variables of a
// pod's first container. Further arguments override those.
func startContainer(binary string, pod *corev1.Pod, kubeconfigVariable string, log io.Writer, args ...string) (*process, error) {
	c := pod.Spec.Containers[0]
	if len(c.Command) == 0 || c.Command[0] != "vino-bmc" {
		return nil, fmt.Errorf("the container %s runs %q", c.Name, c.Command)
	}
	p := &process{cmd: exec.Command(binary, slices.Concat(c.Command[1:], c.Args, args)...), exited: make(chan struct{})}
	p.cmd.Env = append(environment(pod, c), kubeconfigVariable)
	p.cmd.Stdout, p.cmd.Stderr = log, log
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // stop reports the status.
		close(p.exited)
	}()
	return p, nil
}

// stop returns the exit status.
func (p *process) stop(signal os.Signal) int {
	_ = p.cmd.Process.Signal(signal) // It may have exited already.
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

func freeAddress(t testing.TB) *net.TCPAddr {
	t.Helper()
	address, err := net.ResolveTCPAddr("tcp", "127.0.0.1:"+harness.FreePort(t))
	must(t, err)
	return address
}

func fetch(url string) (string, error) {
	response, err := redfishtest.Plain.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("GET %s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}
