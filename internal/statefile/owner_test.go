package statefile_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/statefile"
)

func TestFilesBelongToTheOwnerOfTheDirectory(t *testing.T) {
	dir, owner := t.TempDir(), os.Geteuid()
	if owner == 0 {
		owner = 4321
		if err := os.Chown(dir, owner, owner); err != nil {
			t.Fatal(err)
		}
	}
	folder := filepath.Join(dir, "tls")
	key, accounts := filepath.Join(folder, "key"), filepath.Join(dir, "accounts.json")
	for _, err := range []error{statefile.MakeFolder(folder), statefile.WriteFile(key, nil), statefile.Save(accounts, 1)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	for path, mode := range map[string]os.FileMode{folder: 0o700, key: 0o600, accounts: 0o600} {
		info, err := os.Stat(path)
		if err != nil {
			t.Fatal(err)
		}
		if uid := int(info.Sys().(*syscall.Stat_t).Uid); uid != owner || info.Mode().Perm() != mode {
			t.Errorf("%s has owner %d and mode %v, want %d and %v", path, uid, info.Mode().Perm(), owner, mode)
		}
	}
}
