package agent

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/vino-bmc/vino-bmc/internal/statefile"
)

// ownerFile says which Vino the state directory's accounts and subscriptions belong to.
const ownerFile = "owner.json"

type stateOwner struct {
	Version int    `json:"version"`
	Owner   string `json:"owner"`
}

// ClaimState discards the accounts and subscriptions in dir unless they are
// owner's. Call it before the BMC reads them. It catches those of a Vino that
// was deleted while its agent was away. An empty owner keeps what is there.
func ClaimState(dir, owner string) error {
	if owner == "" {
		return nil
	}
	path, found := filepath.Join(dir, ownerFile), stateOwner{Version: 1}
	if err := statefile.Load(path, found.Version, &found); err != nil || found.Owner == owner {
		return err
	}
	if err := discardState(dir); err != nil {
		return err
	}
	found.Owner = owner
	return statefile.Save(path, found)
}

// discardState removes what clients stored through the BMC.
func discardState(dir string) error {
	if dir == "" {
		return nil
	}
	certificates, _ := fs.Glob(os.DirFS(dir), "tls/replacement*.pem") // The pattern is valid.
	for _, name := range append(certificates, "accounts.json", "subscriptions.json", "subscriptions", bmcsFile) {
		if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}
