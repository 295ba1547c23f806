package libvirt

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// sshTunnel is a connection through the system's ssh, as libvirt makes it, so
// that the user's ssh configuration, agent and known hosts all apply.
type sshTunnel struct {
	net.Conn
	cmd    *exec.Cmd
	stderr lastWords
}

func (e endpoint) dialSSH() (net.Conn, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer ours.Close()
	defer theirs.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, err
	}
	t := &sshTunnel{Conn: conn, cmd: exec.Command(cmp.Or(e.options.Get("command"), "ssh"), e.sshArguments()...)}
	t.cmd.Stdin, t.cmd.Stdout, t.cmd.Stderr = theirs, theirs, &t.stderr
	t.cmd.WaitDelay = time.Second // A ControlMaster may outlive it, and hold its stderr.
	// Ctrl-C must not cut the tunnel while requests drain.
	t.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := t.cmd.Start(); err != nil {
		conn.Close()
		return nil, fmt.Errorf("the ssh transport needs OpenSSH's client: %w", err)
	}
	return t, nil
}

func socketPair() (a, b *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "ssh"), os.NewFile(uintptr(fds[1]), "ssh"), nil
}

func (e endpoint) sshArguments() []string {
	// Connections are opened at any time, so nobody could answer a prompt.
	args := []string{"-T", "-e", "none", "-o", "BatchMode=yes"}
	// The connection for events can be silent for hours. Go does the same for tcp and tls.
	args = append(args, "-o", "ServerAliveInterval=15")
	add := func(flag, prefix, value string) {
		if value != "" {
			args = append(args, flag, prefix+value)
		}
	}
	add("-p", "", e.url.Port())
	add("-l", "", e.url.User.Username())
	add("-i", "", e.options.Get("keyfile"))
	if file := e.options.Get("known_hosts"); file != "" {
		add("-o", "UserKnownHostsFile=", `"`+file+`"`) // Unquoted, a space would separate two files.
	}
	switch verify := e.options.Get("known_hosts_verify"); {
	case e.enabled("no_verify"), verify == "ignore":
		add("-o", "StrictHostKeyChecking=", "no")
	case verify == "auto":
		add("-o", "StrictHostKeyChecking=", "accept-new")
	}
	// The login shell may be any, so the script is handed to sh.
	return append(args, "--", e.host(), "sh -c "+shellQuote(e.remoteScript()))
}

// remoteScript joins the tunnel to the daemon's socket. virt-ssh-helper finds
// that by itself; a socket that the URI names takes netcat.
func (e endpoint) remoteScript() string {
	helper := "exec virt-ssh-helper " + shellQuote(e.name)
	proxy, named := e.options.Get("proxy"), e.options.Has("socket")
	if proxy == "native" || e.session() && !named {
		return helper
	}
	var sockets []string
	for _, socket := range e.sockets(systemRunDir) {
		sockets = append(sockets, shellQuote(socket))
	}
	// Debian's netcat outlives the tunnel without -q0, which others reject.
	netcat := fmt.Sprintf(`for s in %s; do test -S "$s" && break; done; `+
		`case $(%[2]s -h 2>&1) in *"-q "*) q=-q0;; *) q=;; esac; exec %[2]s $q -U "$s"`,
		strings.Join(sockets, " "), shellQuote(cmp.Or(e.options.Get("netcat"), "nc")))
	if proxy == "netcat" || named || e.options.Has("netcat") {
		return netcat
	}
	return "command -v virt-ssh-helper >/dev/null && " + helper + "; " + netcat
}

func shellQuote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// Close also reaps ssh, which would otherwise stay behind as a zombie.
func (t *sshTunnel) Close() error {
	err := t.Conn.Close()
	_ = t.cmd.Process.Kill() // It may have exited already.
	_ = t.cmd.Wait()
	return err
}

// explain replaces "connection lost" with what ssh said. The tunnel must be closed.
func (t *sshTunnel) explain(err error) error {
	if words := strings.TrimSpace(string(t.stderr)); words != "" && !hasReply(err) {
		return errors.New(strings.Join(strings.Fields(words), " "))
	}
	return err
}

// lastWords keeps the end of what is written to it.
type lastWords []byte

func (w *lastWords) Write(p []byte) (int, error) {
	*w = append(*w, p...)
	*w = (*w)[max(len(*w)-1024, 0):]
	return len(p), nil
}
