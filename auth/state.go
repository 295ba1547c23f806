package auth

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"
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
		ID: id, Name: a.Name, Hash: s.hash, Role: a.Role, Systems: slices.Clone(a.Systems),
		Disabled: a.Disabled, PasswordChangeRequired: a.PasswordChangeRequired, Revision: a.Revision, secret: s,
	}
}

func (a storedAccount) account() *Account {
	return &Account{
		ID: a.ID, Name: a.Name, Role: a.Role, Systems: slices.Clone(a.Systems),
		Disabled: a.Disabled, PasswordChangeRequired: a.PasswordChangeRequired, Revision: a.Revision,
	}
}

func (st *state) sessionTimeout() time.Duration {
	if st.SessionTimeoutSeconds <= 0 {
		return defaultSessionTimeout
	}
	return time.Duration(st.SessionTimeoutSeconds) * time.Second
}

func loadState(path string) (state, error) {
	if path == "" {
		return state{Version: stateVersion}, nil
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return state{Version: stateVersion}, nil
	} else if err != nil {
		return state{}, fmt.Errorf("read accounts: %w", err)
	}
	var st state
	if err := json.Unmarshal(data, &st); err != nil {
		return state{}, fmt.Errorf("read accounts from %s: %w", path, err)
	}
	if st.Version != stateVersion {
		return state{}, fmt.Errorf("%s has format version %d; this build reads version %d", path, st.Version, stateVersion)
	}
	for i, a := range st.Accounts {
		if !bcryptHash.MatchString(a.Hash) {
			return state{}, fmt.Errorf("%s: account %q has no valid password hash", path, a.Name)
		}
		st.Accounts[i].secret = hashedSecret(a.Hash)
	}
	return st, nil
}

func (st *state) save(path string) error {
	if path == "" {
		return nil
	}
	data, err := json.MarshalIndent(st, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, append(data, '\n'), 0o600)
}
