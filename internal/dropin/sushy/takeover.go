package sushy

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/vino-bmc/vino-bmc/internal/statedir"
	"github.com/vino-bmc/vino-bmc/internal/statefile"
)

// TakeOver moves what earlier runs left in the temporary directory to where this
// lab keeps it: stateDir is the result of [Config.StateDir], and ownDir the lab's
// folder there, if it has one. Earlier releases had one set of files for all
// labs, and each goes to the first lab that has a use for it.
func (c *Config) TakeOver(stateDir, ownDir string) error {
	temp := tempStateDir()
	if stateDir == "" || c.NamesStateDir() || checkPrivate(temp) != nil {
		return nil
	}
	lock := flock.New(temp, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	err := lock.Lock()
	if err == nil && !c.Fake {
		err = moveFiles(temp, stateDir, "media/*")
	}
	if err == nil && ownDir != "" {
		err = c.takeOwnFiles(temp, ownDir)
	}
	if err != nil {
		return fmt.Errorf("taking over the state in %s: %w", temp, err)
	}
	return nil
}

func (c *Config) takeOwnFiles(temp, ownDir string) error {
	var groups [][]string
	if !c.Auth.Open {
		// These stay together, since a subscription names its account by number.
		groups = append(groups, []string{"accounts.json", "subscriptions.json"})
	}
	if c.CertFile != "" {
		groups = append(groups, []string{"tls/*"})
	}
	// The lab has this folder if it has run without a home.
	ownTemp := statedir.ForAddress(temp, filepath.Base(ownDir))
	for _, patterns := range groups {
		for _, from := range []string{ownTemp, temp} {
			if len(find(ownDir, patterns)) > 0 {
				break
			}
			if err := moveFiles(from, ownDir, patterns...); err != nil {
				return err
			}
		}
	}
	return nil
}

// find returns the names, relative to dir, that match any of the patterns.
func find(dir string, patterns []string) (names []string) {
	for _, pattern := range patterns {
		matches, _ := fs.Glob(os.DirFS(dir), pattern) // The patterns are valid.
		names = append(names, matches...)
	}
	return names
}

// moveFiles works across file systems. If a copy fails it removes the others, so
// that the next start finds all the files where they were.
func moveFiles(from, to string, patterns ...string) error {
	names := find(from, patterns)
	if from == to || len(names) == 0 {
		return nil
	}
	for i, name := range names {
		if err := copyFile(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
			return errors.Join(err, removeFiles(to, names[:i]))
		}
	}
	slog.Info("took over the state that was kept in the temporary directory", "from", from, "to", to, "files", names)
	return removeFiles(from, names)
}

func copyFile(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := statefile.MakeFolder(filepath.Dir(to)); err != nil {
		return err
	}
	return statefile.WriteFile(to, data)
}

func removeFiles(dir string, names []string) (err error) {
	for _, name := range names {
		err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
	}
	return err
}
