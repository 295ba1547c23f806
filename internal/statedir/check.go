package statedir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// probeBytes is too much to be stored in an inode, so it needs a free block.
const probeBytes = 4096

// Check writes a file to dir and removes it. Its error names no path, since
// clients that have not logged in are shown it.
func Check(dir string) error {
	err := probe(dir)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	switch {
	case err == nil:
		return nil
	case Full(err):
		return fmt.Errorf("the state directory is full: %w", err)
	default:
		return fmt.Errorf("the state directory cannot be written: %w", err)
	}
}

func probe(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, ".probe")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(make([]byte, probeBytes))
	return errors.Join(err, file.Close())
}

// Full reports whether a write failed because a disk or a quota is used up.
func Full(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
