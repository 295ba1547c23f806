package vbmc

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

// claim makes this process the only daemon of its directory.
func claim(s Settings) (release func(), err error) {
	// The file may be VirtualBMC's, which takes no lock.
	text, _ := os.ReadFile(s.PIDFile)
	if pid, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil && isAnotherProcess(pid) {
		return nil, fmt.Errorf("process %d of %s is still running", pid, s.PIDFile)
	}
	for _, dir := range []string{s.ConfigDir, filepath.Dir(s.PIDFile)} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
	}
	lock := flock.New(filepath.Join(s.ConfigDir, ".vbmcd.lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("another vbmcd is still running for %s", s.ConfigDir)
	}
	if err := renameio.WriteFile(s.PIDFile, []byte(strconv.Itoa(os.Getpid())), 0o600); err != nil {
		lock.Close()
		return nil, err
	}
	return func() {
		os.Remove(s.PIDFile)
		lock.Close()
	}, nil
}

// isAnotherProcess is false for this process's threads, which Linux lets a signal
// address too. In a new container they have the numbers of the last one's processes.
func isAnotherProcess(pid int) bool {
	_, notOurs := os.Stat("/proc/self/task/" + strconv.Itoa(pid))
	return pid > 0 && pid != os.Getpid() && notOurs != nil && syscall.Kill(pid, 0) == nil
}
