//go:build e2e

package sushy_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
)

// sshd is a private server on loopback, whose sessions run as libvirtd's user.
type sshd struct {
	address, key, dir string
}

func startSSHD(t *testing.T, d *harness.Libvirtd) sshd {
	dir, port := t.TempDir(), harness.FreePort(t)
	for _, key := range []string{"host", "lab", "stranger"} {
		harness.Run(t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(dir, key))
	}
	session := fmt.Sprintf(`env HOME=%s XDG_RUNTIME_DIR=%s LIBVIRT_AUTOSTART=0 sh -c "$SSH_ORIGINAL_COMMAND"`, d.Dir, filepath.Dir(filepath.Dir(d.Socket)))
	if os.Geteuid() == 0 {
		check(t, os.MkdirAll("/run/sshd", 0o755)) // Root's sshd needs it.
		socket, err := os.Stat(d.Socket)
		check(t, err)
		owner := socket.Sys().(*syscall.Stat_t)
		session = fmt.Sprintf("setpriv --reuid %d --regid %d --clear-groups %s", owner.Uid, owner.Gid, session)
	}
	config := write(t, dir+"/sshd_config", fmt.Sprintf(`ListenAddress 127.0.0.1:%s
HostKey %[2]s/host
AuthorizedKeysFile %[2]s/lab.pub
AuthenticationMethods publickey
StrictModes no
DisableForwarding yes
PidFile none
ForceCommand exec %s
`, port, dir, session))

	log := &harness.Output{}
	cmd := exec.Command("/usr/sbin/sshd", "-D", "-e", "-f", config)
	cmd.Stderr, cmd.WaitDelay = log, time.Second
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if t.Failed() {
			t.Logf("sshd printed:\n%s", log)
		}
	})
	harness.Eventually(t, "sshd to listen", func() bool { return strings.Contains(log.String(), "Server listening") })
	me, err := user.Current()
	check(t, err)
	return sshd{me.Username + "@127.0.0.1:" + port, dir + "/lab", dir}
}

// uri keeps ssh out of the user's own known hosts.
func (s sshd) uri(options string) string {
	return fmt.Sprintf("qemu+ssh://%s/session?keyfile=%s&no_tty=1&known_hosts=%s&%s", s.address, s.key, s.dir+"/known", options)
}

func mustRefuse(t *testing.T, uri, cause string) {
	t.Helper()
	cmd := emulator(t, "--libvirt-uri", uri)
	out := &harness.Output{}
	cmd.Stderr = out
	check(t, cmd.Start())
	defer time.AfterFunc(harness.Patience, func() { _ = cmd.Process.Kill() }).Stop()
	if err := cmd.Wait(); err == nil || !strings.Contains(out.String(), cause) {
		t.Errorf("%s: got %v and %s, want %q", uri, err, out, cause)
	}
}

var imageSource = regexp.MustCompile(`(?m)cdrom\s+\S+\s+(\S+)$`)

// insertArrivesWhole sends an image of many packets through the transport.
func insertArrivesWhole(t *testing.T, d *harness.Libvirtd, uri string) {
	t.Helper()
	image := make([]byte, 5<<20+123)
	_, _ = rand.NewChaCha8([32]byte{byte(len(uri))}).Read(image)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(image))
	}))
	defer server.Close()
	c := serve(t, "--libvirt-uri", uri)
	insert(c, server.URL+"/large.iso")
	stored, err := os.ReadFile(imageSource.FindStringSubmatch(d.Virsh(t, "domblklist", "node", "--details"))[1])
	check(t, err)
	if !bytes.Equal(stored, image) {
		t.Errorf("the drive has %d bytes that differ from the image's %d", len(stored), len(image))
	}
	c.Post(node+"/VirtualMedia/Cd/Actions/VirtualMedia.EjectMedia", "")
}

// childStates returns a letter for each child of a process, as ps shows it.
func childStates(pid int) (states string) {
	files, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range files {
		stat, _ := os.ReadFile(file) // The process may have ended.
		if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 1 && fields[1] == fmt.Sprint(pid) {
			states += fields[0]
		}
	}
	return states
}

func TestSSH(t *testing.T) {
	t.Parallel()
	d := startLibvirtd(t)
	guest, s := d.DefineGuest(t, "node", false), startSSHD(t, d)
	byNetcat := s.uri("no_verify=1&socket=" + d.Socket)

	mustRefuse(t, s.uri("socket="+d.Socket), "Host key verification failed")
	mustRefuse(t, byNetcat+"&keyfile="+s.dir+"/stranger", "Permission denied (publickey)")

	t.Run("socket", func(t *testing.T) { insertArrivesWhole(t, d, byNetcat) })
	t.Run("helper", func(t *testing.T) { insertArrivesWhole(t, d, s.uri("no_verify=1")) })

	t.Run("boot", func(t *testing.T) {
		c := serve(t, "--libvirt-uri", byNetcat)
		insert(c, harness.Image{Marker: "BOOT-CD"}.Serve(t, "cd.iso"))
		c.Patch(node, `{"Boot": {"BootSourceOverrideTarget": "Cd"}}`)
		reset(c, "On")
		guest.AwaitBoots(t, "BOOT-CD")
		d.Virsh(t, "destroy", "node")
		harness.Eventually(t, "the event to arrive", func() bool { return c.Get(node).Text("PowerState") == "Off" })
	})

	t.Run("more calls at once than sshd lets in", func(t *testing.T) {
		client := harness.Connect(t, byNetcat)
		var calls sync.WaitGroup
		for range 16 {
			calls.Go(func() {
				if _, err := client.ListDomains(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
		calls.Wait()
	})

	t.Run("polls and a restart of the daemon leak nothing", func(t *testing.T) {
		server := harness.Start(t, emulator(t, "--libvirt-uri", byNetcat))
		c, pid := redfishtest.Client{T: t, URL: server.URL}, server.Cmd.Process.Pid
		for range 1000 {
			c.Get(node)
		}
		d.Signal(t, syscall.SIGKILL)
		harness.Eventually(t, "the outage", func() bool { return c.Do(http.MethodGet, node, "").Status == http.StatusServiceUnavailable })
		d.Revive(t)
		harness.Eventually(t, "a new tunnel", func() bool { return c.Do(http.MethodGet, node, "").Status == http.StatusOK })
		c.Patch(node, `{"IndicatorLED": "Blinking"}`)
		harness.Eventually(t, "a few tunnels, and no zombie", func() bool {
			states := childStates(pid)
			descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
			return err == nil && len(descriptors) < 64 && len(states) > 0 && len(states) <= 8 && !strings.Contains(states, "Z")
		})
	})
}

func TestTCPAndTLS(t *testing.T) {
	pki, tcp, tls := newPKI(t), harness.FreePort(t), harness.FreePort(t)
	t.Setenv("LIBVIRT_LISTEN_CONF", fmt.Sprintf(`listen_tcp = 1
auth_tcp = "none"
tcp_port = %q
tls_port = %q
ca_file = "%[3]s/cacert.pem"
cert_file = "%[3]s/servercert.pem"
key_file = "%[3]s/serverkey.pem"`, tcp, tls, pki))
	d := startLibvirtd(t)
	d.DefineGuest(t, "node", false)
	overTLS := "qemu://127.0.0.1:" + tls + "/session?pkipath="

	t.Run("tcp", func(t *testing.T) { insertArrivesWhole(t, d, "qemu+tcp://127.0.0.1:"+tcp+"/session") })
	t.Run("tls", func(t *testing.T) { insertArrivesWhole(t, d, overTLS+pki) })

	stranger := newPKI(t)
	mustRefuse(t, overTLS+stranger, "unknown authority")
	mustRefuse(t, overTLS+stranger+"&no_verify=1", "refused the client certificate")
}
