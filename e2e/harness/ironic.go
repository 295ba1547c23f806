//go:build e2e

package harness

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// ironicConf departs from Metal3's options where the guests' lack of an agent,
// or a test's haste, calls for it.
const ironicConf = `[DEFAULT]
enabled_hardware_types = redfish,fake-hardware
enabled_boot_interfaces = redfish-virtual-media,redfish-https,ipxe,fake
enabled_deploy_interfaces = direct,ramdisk,fake
enabled_management_interfaces = redfish,fake
enabled_power_interfaces = redfish,fake
[conductor]
automated_clean = false
sync_power_state_interval = 0
[deploy]
ramdisk_image_download_source = http
[redfish]
firmware_update_status_interval = 2
firmware_update_fail_interval = 2
`

// WithIPMI is for [StartIronic], and adds the hardware type "ipmi".
const WithIPMI = `[DEFAULT]
enabled_hardware_types = redfish,ipmi
enabled_management_interfaces = redfish,ipmitool
enabled_power_interfaces = redfish,ipmitool
[ipmi]
min_command_interval = 1`

// ironicPollEvery is long because each answer costs Ironic much CPU time.
const ironicPollEvery = 500 * time.Millisecond

// Ironic is a private Ironic on loopback.
type Ironic struct {
	// URL is that of its API, and FilesURL that of its HTTP server.
	URL, FilesURL string

	filesDir, logFile string
	pid               int
	client            *http.Client
}

// StartIronic runs the rig's with-ironic until the test ends. conf holds further
// lines for ironic.conf, which win.
func StartIronic(t testing.TB, conf ...string) *Ironic {
	t.Helper()
	dir := t.TempDir()
	confFile, logFile := filepath.Join(dir, "ironic.conf"), filepath.Join(dir, "ironic.log")
	if err := os.WriteFile(confFile, []byte(ironicConf+strings.Join(conf, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(Rig("with-ironic"), "sh", "-c", `echo "$IRONIC_URL $IRONIC_HTTP_URL $IRONIC_HTTP_ROOT"; exec cat`)
	cmd.Env = append(os.Environ(), "IRONIC_CONF="+confFile, "IRONIC_LOG="+logFile, "IRONIC_PORT="+FreePort(t), "IRONIC_HTTP_PORT="+FreePort(t))
	cmd.Stderr = os.Stderr
	stdin, _ := cmd.StdinPipe() // Only fails on a command that has started.
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		stdin.Close()
		if err := cmd.Wait(); err != nil {
			t.Errorf("with-ironic: %v", err)
		}
		if t.Failed() {
			t.Logf("Ironic's log, less its API requests:\n%s", withoutRequests(logFile))
		}
	})
	i := &Ironic{logFile: logFile, pid: cmd.Process.Pid, client: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: Patience}}
	if _, err := fmt.Fscan(bufio.NewReader(stdout), &i.URL, &i.FilesURL, &i.filesDir); err != nil {
		t.Fatalf("Ironic did not start: %v", err)
	}
	return i
}

// Logged counts a text in Ironic's log.
func (i *Ironic) Logged(t testing.TB, text string) int {
	t.Helper()
	log, err := os.ReadFile(i.logFile)
	if err != nil {
		t.Fatal(err)
	}
	return bytes.Count(log, []byte(text))
}

// CPUTime is what Ironic and the tools that it ran have used, without its HTTP server.
func (i *Ironic) CPUTime(t testing.TB) time.Duration {
	t.Helper()
	for pids := []string{strconv.Itoa(i.pid)}; len(pids) > 0; pids = pids[1:] {
		pid := pids[0]
		if command, _ := os.ReadFile("/proc/" + pid + "/cmdline"); bytes.Contains(command, []byte("ironic.cmd.singleprocess")) {
			return cpuTime(t, pid)
		}
		children, _ := os.ReadFile("/proc/" + pid + "/task/" + pid + "/children") // It may have ended.
		pids = append(pids, strings.Fields(string(children))...)
	}
	t.Fatal("Ironic has no process")
	return 0
}

func withoutRequests(logFile string) string {
	log, _ := os.ReadFile(logFile) // There is none if the rig failed early.
	var kept strings.Builder
	for line := range strings.Lines(string(log)) {
		if !strings.Contains(line, "eventlet.wsgi.server") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// Call sends body as JSON to a path below /v1, and decodes the answer into result.
// Either may be nil. It waits for a locked node, and any other error fails the test.
func (i *Ironic) Call(t testing.TB, method, path string, body, result any) {
	t.Helper()
	var status int
	var answer []byte
	i.await(t, "Ironic to take "+method+" "+path, func() bool {
		var err error
		if status, answer, err = i.send(method, path, body); err != nil {
			t.Fatalf("%s %s: %v", method, path, err)
		}
		return status != http.StatusConflict || !bytes.Contains(answer, []byte("locked"))
	})
	if status >= http.StatusBadRequest {
		t.Fatalf("%s %s: Ironic answered %d: %s", method, path, status, answer)
	}
	if result != nil {
		if err := json.Unmarshal(answer, result); err != nil {
			t.Fatalf("%s %s: %v in %s", method, path, err, answer)
		}
	}
}

func (i *Ironic) send(method, path string, body any) (status int, answer []byte, err error) {
	var data []byte
	if body != nil {
		if data, err = json.Marshal(body); err != nil {
			return 0, nil, err
		}
	}
	req, err := http.NewRequest(method, i.URL+"/v1"+path, bytes.NewReader(data))
	if err != nil {
		return 0, nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("X-OpenStack-Ironic-API-Version", "1.95")
	resp, err := i.client.Do(req)
	if err != nil {
		return 0, nil, err
	}
	defer resp.Body.Close()
	answer, err = io.ReadAll(resp.Body)
	return resp.StatusCode, answer, err
}

func (i *Ironic) await(t testing.TB, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !ok(); time.Sleep(ironicPollEvery) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

// Share copies a file to where Ironic, which runs in a chroot, can read it, and
// returns its path there.
func (i *Ironic) Share(t testing.TB, file string) string {
	t.Helper()
	Run(t, "cp", file, i.filesDir)
	return "/shared/html/" + filepath.Base(file)
}
