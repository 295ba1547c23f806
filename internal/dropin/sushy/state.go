package sushy

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// stateConfig is STATE_DIR and NO_MEMOIZE.
type stateConfig struct {
	dir string
	off bool
}

// NamesStateDir reports whether the configuration chooses the state directory.
func (c *Config) NamesStateDir() bool { return c.state.dir != "" }

// StoresFakes reports whether the fake systems outlive a restart. Unless that was
// asked for, what one run leaves must not overrule the next one's file.
func (c *Config) StoresFakes() bool { return c.Fake && c.NamesStateDir() && !c.state.off }

// StateDir creates the state directory. It returns "" if state is to stay in
// memory. The default is shared by all of a user's labs.
func (c *Config) StateDir() (string, error) {
	switch {
	case c.state.off:
		return "", nil
	case c.NamesStateDir():
		return c.state.dir, os.MkdirAll(c.state.dir, 0o700)
	}
	dir, err := homeStateDir()
	if err == nil {
		return dir, nil
	}
	// A container or a service may have no home, or one that is read-only.
	dir = tempStateDir()
	slog.Warn("keeping state in the temporary directory; to make it last, set "+prefix+"STATE_DIR", "dir", dir, "reason", err)
	if err := cmp.Or(os.MkdirAll(dir, 0o700), checkPrivate(dir)); err != nil {
		return "", fmt.Errorf("%w; set %sSTATE_DIR", err, prefix)
	}
	return dir, nil
}

func homeStateDir() (string, error) {
	base := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(base) {
		home, err := homeDir()
		if err != nil {
			return "", err
		}
		base = filepath.Join(home, ".local", "state")
	}
	dir := filepath.Join(base, "vino-bmc", "sushy-emulator")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	if err := unix.Access(dir, unix.W_OK); err != nil {
		return "", fmt.Errorf("%s: %w", dir, err)
	}
	return dir, nil
}

// homeDir also asks the user database, as systemd sets no HOME for a unit without User=.
func homeDir() (string, error) {
	if home, err := os.UserHomeDir(); err == nil {
		return home, nil
	}
	u, err := user.LookupId(strconv.Itoa(os.Geteuid()))
	if err != nil {
		return "", err
	}
	_, err = os.Stat(u.HomeDir)
	return u.HomeDir, err
}

func tempStateDir() string {
	return filepath.Join(os.TempDir(), fmt.Sprintf("sushy-emulator-%d", os.Geteuid()))
}

// checkPrivate refuses a directory in which someone else could have put accounts.
func checkPrivate(dir string) error {
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if !info.IsDir() || info.Mode().Perm()&0o077 != 0 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return fmt.Errorf("%s is not a directory of this user alone", dir)
	}
	return nil
}
