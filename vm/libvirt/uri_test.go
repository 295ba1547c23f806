package libvirt

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/vm"
)

func mustParse(t *testing.T, uri string) endpoint {
	t.Helper()
	e, err := parseURI(uri)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestURIs(t *testing.T) {
	for uri, want := range map[string]string{
		"qemu:///system":                                   "unix localhost qemu:///system [/run/virtqemud-sock /run/libvirt-sock]",
		"qemu:///session?mode=legacy":                      "unix localhost qemu:///session [/run/libvirt-sock]",
		"qemu+unix:///system?x=1;MODE=direct":              "unix localhost qemu:///system [/run/virtqemud-sock]",
		"test:///default?socket=/a&socket=/b":              "unix localhost test:///default [/b]",
		"qemu://host/system?socket=/a+b%20c":               "tls host qemu:///system [/a+b c]",
		"qemu+tcp://[2001:db8::1]:1/system?socket=/a":      "tcp 2001:db8::1 qemu:///system [/a]",
		"qemu+ssh://u@host?name=test:///default&socket=/a": "ssh host test:///default [/a]",
	} {
		e := mustParse(t, uri)
		if got := fmt.Sprintf("%s %s %s %s", e.transport, e.host(), e.name, e.sockets("/run")); got != want {
			t.Errorf("%s is %q, want %q", uri, got, want)
		}
	}
}

func TestBadURIs(t *testing.T) {
	for uri, want := range map[string]string{
		"":                                "must look like",
		"qemu:system":                     "must look like",
		"qemu://system":                   "three slashes",
		"qemu+ext:///system":              `transport "ext"`,
		"qemu+unix://host/system":         "another host",
		"qemu:///system?mode=new":         `mode "new"`,
		"qemu:///system?socket=%zz":       "options",
		"qemu+ssh://u:secret@host/system": "use a key",
		"qemu+ssh://u:secret@host:x/":     "must look like",
	} {
		if _, err := parseURI(uri); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %q", uri, err, want)
		}
	}
}

func TestSSHArguments(t *testing.T) {
	for uri, want := range map[string]string{
		"qemu+ssh://host/system": "-- host",
		"qemu+ssh://lab@[2001:db8::1]:22/session?keyfile=/k&no_verify=1&no_tty=1": "-p 22 -l lab -i /k -o StrictHostKeyChecking=no -- 2001:db8::1",
		"qemu+ssh://-host/system?no_verify=0":                                     "-- -host",
		"qemu+libssh2://host/system?known_hosts=/a%20b&known_hosts_verify=auto":   `-o UserKnownHostsFile="/a b" -o StrictHostKeyChecking=accept-new -- host`,
	} {
		args := mustParse(t, uri).sshArguments()
		if got := strings.Join(args[:len(args)-1], " "); got != "-T -e none -o BatchMode=yes -o ServerAliveInterval=15 "+want {
			t.Errorf("%s runs ssh %s, want %s", uri, got, want)
		}
	}
}

// script writes a shell script into dir.
func script(t *testing.T, dir, name, body string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

// TestRemoteCommand runs it with stand-ins, which print their arguments.
func TestRemoteCommand(t *testing.T) {
	const odd = `/a b'c"$d`
	for _, c := range []struct{ uri, programs, want string }{
		{"qemu+ssh://host/session", "nc virt-ssh-helper", "virt-ssh-helper [qemu:///session]"},
		{"qemu+ssh://host/system", "nc virt-ssh-helper", "virt-ssh-helper [qemu:///system]"},
		{"qemu+ssh://host/system?mode=legacy", "nc", "nc [-U][/var/run/libvirt/libvirt-sock]"},
		{"qemu+ssh://host/system?mode=legacy&proxy=netcat", "nc virt-ssh-helper", "nc [-U][/var/run/libvirt/libvirt-sock]"},
		{"qemu+ssh://host/session?socket=" + url.PathEscape(odd), "nc virt-ssh-helper", "nc [-U][" + odd + "]"},
		{"qemu+ssh://host/system?socket=/s&netcat=ncat", "nc ncat", "ncat [-U][/s]"},
	} {
		dir := t.TempDir()
		for program := range strings.FieldsSeq(c.programs) {
			script(t, dir, program, "printf '"+program+` '; printf '[%s]' "$@"`)
		}
		script(t, dir, "sh", `exec /bin/sh "$@"`)
		args := mustParse(t, c.uri).sshArguments()
		login := exec.Command("/bin/sh", "-c", args[len(args)-1])
		login.Env = []string{"PATH=" + dir}
		if got, err := login.CombinedOutput(); err != nil || string(got) != c.want {
			t.Errorf("%s ran %s (%v), want %s", c.uri, got, err, c.want)
		}
	}
}

func TestConnectSaysWhy(t *testing.T) {
	dir := t.TempDir()
	for uri, want := range map[string]string{
		"qemu+ssh:///system?command=" + script(t, dir, "ssh", "echo 'Permission denied (publickey).' >&2; exit 255"): "Permission denied (publickey).",
		"qemu+ssh:///system?command=" + dir + "/absent":                                                              "needs OpenSSH's client",
		"qemu+tls:///system?pkipath=" + dir:                                                                          dir + "/clientcert.pem",
		"qemu:///system?socket=" + dir + "/absent":                                                                   "no such file",
	} {
		if _, err := Connect(t.Context(), uri); !errors.Is(err, vm.ErrUnavailable) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", uri, err, want)
		}
	}
}

func TestSessionSockets(t *testing.T) {
	dir, err := os.MkdirTemp("", "run") // A test's own folder may be too long for a socket.
	if err == nil {
		err = os.Mkdir(filepath.Join(dir, "libvirt"), 0o700)
	}
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	t.Setenv("XDG_RUNTIME_DIR", dir)
	t.Setenv("LIBVIRT_AUTOSTART", "0")
	e := mustParse(t, "qemu:///session")
	if _, err := e.dial(t.Context()); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("without a daemon: %v", err)
	}
	for _, name := range []string{"libvirt-sock", "virtqemud-sock"} { // The second is preferred.
		path := filepath.Join(dir, "libvirt", name)
		listener, err := net.Listen("unix", path)
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		conn, err := e.dial(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if conn.Close(); conn.RemoteAddr().String() != path {
			t.Errorf("reached %s, want %s", conn.RemoteAddr(), path)
		}
	}
}

func FuzzURI(f *testing.F) {
	f.Add("qemu:///system")
	f.Add("qemu+ssh://u@[2001:db8::1]:22/session?socket=/a'b&keyfile=k;no_verify=1")
	f.Add("qemu+tls://u:p@host/system?pkipath=%2F&name=x")
	f.Fuzz(func(t *testing.T, uri string) {
		e, err := parseURI(uri)
		if err != nil {
			return
		}
		again, err := parseURI(e.String())
		if err != nil || again.name != e.name || again.transport != e.transport {
			t.Fatalf("%q prints as %q, which reads differently: %v", uri, e, err)
		}
		args := e.sshArguments()
		if tail := args[len(args)-3 : len(args)-1]; !slices.Equal(tail, []string{"--", e.host()}) {
			t.Errorf("ssh could take the host for an option: %q", args)
		}
	})
}
