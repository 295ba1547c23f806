package auth

import (
	"fmt"
	"slices"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/statefile"
)

const (
	stateFile    = "accounts.json"
	stateVersion = 1
)

// state is the content of the state file.
type state struct {
	Version int `json:"version"`
	// LastID only grows, so that what belonged to a deleted account never
	// passes to a new one.
	LastID                int             `json:"lastID"`
	SessionTimeoutSeconds int             `json:"sessionTimeoutSeconds,omitempty"`
	Accounts              []storedAccount `json:"accounts"`
}

type storedAccount struct {
	ID                     string   `json:"id"`
	Name                   string   `json:"name"`
	Hash                   string   `json:"hash"`
	Role                   Role     `json:"role"`
	Systems                []string `json:"systems,omitempty"`
	Disabled               bool     `json:"disabled,omitempty"`
	PasswordChangeRequired bool     `json:"passwordChangeRequired,omitempty"`
	Revision               int      `json:"revision,omitempty"`

	secret *secret
}

func newStoredAccount(id string, a Account, s *secret) storedAccount {
	return storedAccount{
		ID: id, Name: a.Name, Hash: s.hash, Role: a.Role, Systems: storedSystems(a.Systems),
		Disabled: a.Disabled, PasswordChangeRequired: a.PasswordChangeRequired, Revision: a.Revision, secret: s,
	}
}

func (a storedAccount) account() *Account {
	return &Account{
		ID: a.ID, Name: a.Name, Role: a.Role, Systems: loadedSystems(a.Systems),
		Disabled: a.Disabled, PasswordChangeRequired: a.PasswordChangeRequired, Revision: a.Revision,
	}
}

// noSystem stands in the file for an empty list, which there means no limit.
const noSystem = "none"

func storedSystems(systems []string) []string {
	if systems != nil && len(systems) == 0 {
		return []string{noSystem}
	}
	return slices.Clone(systems)
}

func loadedSystems(stored []string) []string {
	if len(stored) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(stored), func(id string) bool { return id == noSystem })
}

func (st *state) sessionTimeout() time.Duration {
	if st.SessionTimeoutSeconds <= 0 {
		return defaultSessionTimeout
	}
	return time.Duration(st.SessionTimeoutSeconds) * time.Second
}

func loadState(path string) (state, error) {
	st := state{Version: stateVersion}
	if err := statefile.Load(path, stateVersion, &st); err != nil {
		return state{}, err
	}
	for i, a := range st.Accounts {
		if !bcryptHash.MatchString(a.Hash) {
			return state{}, fmt.Errorf("%s: account %q has no valid password hash", path, a.Name)
		}
		st.Accounts[i].secret = hashedSecret(a.Hash)
	}
	return st, nil
}
