package libvirt

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const systemRunDir = "/var/run/libvirt"

// daemons returns the daemons that may serve the driver. The modular one comes
// first; it passes storage and network calls on to its peers.
func (e endpoint) daemons() []string {
	switch modular := "virt" + e.driver + "d"; e.options.Get("mode") {
	case "direct":
		return []string{modular}
	case "legacy":
		return []string{"libvirtd"}
	default:
		return []string{modular, "libvirtd"}
	}
}

// sockets returns the paths to try, in a daemon's run directory.
func (e endpoint) sockets(dir string) []string {
	if socket := e.options.Get("socket"); socket != "" {
		return []string{socket}
	}
	var paths []string
	for _, daemon := range e.daemons() {
		if daemon == "libvirtd" {
			daemon = "libvirt"
		}
		paths = append(paths, filepath.Join(dir, daemon+"-sock"))
	}
	return paths
}

func (e endpoint) dialUnix(ctx context.Context) (net.Conn, error) {
	dir := systemRunDir
	if e.session() {
		cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(os.Getenv("HOME"), ".cache")) // on macOS too
		dir = filepath.Join(cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), cache), "libvirt")
	}
	conn, err := dialFirst(ctx, e.sockets(dir))
	if err == nil || !e.spawnSessionDaemon(ctx) {
		return conn, err
	}
	for {
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(50 * time.Millisecond):
		}
		if conn, err := dialFirst(ctx, e.sockets(dir)); err == nil {
			return conn, nil
		}
	}
}

func dialFirst(ctx context.Context, sockets []string) (net.Conn, error) {
	var failure error
	for _, socket := range sockets {
		conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
		if err == nil {
			return conn, nil
		}
		// "Permission denied" on one socket says more than the absence of the other.
		if failure == nil || errors.Is(failure, os.ErrNotExist) {
			failure = err
		}
	}
	return nil, failure
}

// spawnSessionDaemon does what libvirt's own clients do: nothing else starts a
// session daemon, and it exits when it has been idle.
func (e endpoint) spawnSessionDaemon(ctx context.Context) bool {
	if !e.session() || e.options.Has("socket") || os.Getenv("LIBVIRT_AUTOSTART") == "0" || os.Geteuid() == 0 {
		return false
	}
	for _, daemon := range e.daemons() {
		for _, program := range []string{daemon, "/usr/sbin/" + daemon} {
			if exec.CommandContext(ctx, program, "--daemon", "--timeout=120").Run() == nil {
				return true
			}
		}
	}
	return false
}

// imagesDir is libvirt's convention. A remote user's home is not known.
func (e endpoint) imagesDir() string {
	if !e.session() {
		return "/var/lib/libvirt/images"
	}
	home, err := os.UserHomeDir()
	if e.transport != "unix" || err != nil {
		return ""
	}
	return filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(home, ".local", "share")), "libvirt", "images")
}
