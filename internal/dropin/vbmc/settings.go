// Package vbmc takes the place of VirtualBMC: it reads that program's settings
// and its directory of machines, serves each over IPMI, and prints its tables.
package vbmc

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Settings are those of virtualbmc.conf.
type Settings struct {
	ConfigDir, PIDFile string
	ShowPasswords      bool
	// DaemonWait is how long a command waits for the daemon to appear.
	DaemonWait time.Duration
	LogFile    string
	Debug      bool
}

// LoadSettings reads the first settings file that exists. It ignores unknown
// keys, since installers write some.
func LoadSettings(getenv func(string) string) (Settings, error) {
	home := getenv("HOME")
	if home == "" { // systemd sets none for root.
		account, err := user.Current()
		if err != nil {
			return Settings{}, fmt.Errorf("there is no home directory: %w; set HOME", err)
		}
		home = account.HomeDir
	}
	own := filepath.Join(home, ".vbmc")
	for _, path := range []string{getenv("VIRTUALBMC_CONFIG"), filepath.Join(own, "virtualbmc.conf"), "/etc/virtualbmc/virtualbmc.conf"} {
		file, err := readINI(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return Settings{}, err
		}
		s, err := settingsOf(file, home)
		if err != nil {
			return s, fmt.Errorf("%s: %w", path, err)
		}
		return s, nil
	}
	return settingsOf(nil, home)
}

func settingsOf(file ini, home string) (s Settings, err error) {
	path := func(section, key, fallback string) string {
		value := cmp.Or(file.get(section, key), fallback)
		if rest, ok := strings.CutPrefix(value, "~/"); ok {
			return filepath.Join(home, rest)
		}
		return value
	}
	flag := func(section, key string) bool {
		value, ok := parseBool(file.get(section, key))
		if !ok {
			err = fmt.Errorf("%s is %q, and neither true nor false", key, file.get(section, key))
		}
		return value
	}
	s.ConfigDir, s.PIDFile = path("default", "config_dir", "~/.vbmc"), path("default", "pid_file", "~/.vbmc/master.pid")
	s.LogFile = path("log", "logfile", "")
	s.ShowPasswords, s.Debug = flag("default", "show_passwords"), flag("log", "debug")
	wait := cmp.Or(file.get("default", "server_response_timeout"), "5000")
	millis, waitErr := strconv.ParseUint(wait, 10, 31)
	if waitErr != nil {
		return s, fmt.Errorf("server_response_timeout is %q, and not a number of milliseconds", wait)
	}
	s.DaemonWait = time.Duration(millis) * time.Millisecond
	return s, err
}
