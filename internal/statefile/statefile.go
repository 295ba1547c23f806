// Package statefile keeps the files of the state directory, most as versioned JSON.
//
// An empty path stands for no file: there is nothing to load, and nothing is saved.
package statefile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// ErrDamaged means that a file cannot be decoded as the version that it states.
var ErrDamaged = errors.New("damaged")

// Load decodes a file whose "version" is version. A missing file leaves into as it is.
func Load(path string, version int, into any) error {
	if path == "" {
		return nil
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return Decode(path, data, version, into)
}

// Decode is [Load] for a file that has been read. The version is checked first,
// so that a newer format is never taken for damage, whatever its shape.
func Decode(path string, data []byte, version int, into any) error {
	var header struct{ Version int }
	err := json.Unmarshal(data, &header)
	if err == nil && header.Version != version {
		return fmt.Errorf("%s has version %d, and this vino-bmc reads version %d", path, header.Version, version)
	}
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return fmt.Errorf("%s is %w: %w", path, ErrDamaged, err)
	}
	return nil
}

// Save replaces a file in one step. Only its owner may read it.
func Save(path string, content any) error {
	if path == "" {
		return nil
	}
	data, err := json.MarshalIndent(content, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return WriteFile(path, append(data, '\n'))
}
