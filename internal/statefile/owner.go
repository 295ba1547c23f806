package statefile

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
)

// Share gives a file or folder that root has made to the owner of its
// directory. So a service can go on using its state directory after a command
// under sudo. For other users it does nothing.
func Share(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	dir, err := os.Stat(filepath.Dir(path))
	if err != nil {
		return err
	}
	owner := dir.Sys().(*syscall.Stat_t)
	if owner.Uid == 0 {
		return nil
	}
	// A root without the right to do so, as in a container or on NFS, keeps the file.
	if err := os.Lchown(path, int(owner.Uid), int(owner.Gid)); !errors.Is(err, os.ErrPermission) {
		return err
	}
	return nil
}

// MakeFolder makes a folder of the state directory, if it is missing.
func MakeFolder(path string) error {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	return Share(path)
}

// WriteFile replaces a file in one step. Only the owner of its directory may read it.
func WriteFile(path string, data []byte) error {
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // It only removes what a failure has left.
	if _, err := file.Write(data); err != nil {
		return err
	}
	if err := Share(file.Name()); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
