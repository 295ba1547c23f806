package sushy

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// stateConfig is STATE_DIR and NO_MEMOIZE.
type stateConfig struct {
	dir string
	off bool
}

// StateDir creates the state directory. It returns "" if state is to stay in memory.
func (c *Config) StateDir() (string, error) {
	switch {
	case c.state.off:
		return "", nil
	case c.state.dir != "":
		return c.state.dir, os.MkdirAll(c.state.dir, 0o700)
	default:
		return privateTempDir()
	}
}

// privateTempDir is where sushy-emulator could write: a container or a service
// may have no home. It will hold accounts, so nobody else may have prepared it.
func privateTempDir() (string, error) {
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("sushy-emulator-%d", os.Geteuid()))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("%w; set %sSTATE_DIR", err, prefix)
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return "", err
	}
	if !info.IsDir() || info.Mode().Perm()&0o077 != 0 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return "", fmt.Errorf("%s is not a directory of this user alone; remove it, or set %sSTATE_DIR", dir, prefix)
	}
	return dir, nil
}
