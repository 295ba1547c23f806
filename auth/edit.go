package auth

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/vino-bmc/vino-bmc/internal/statefile"
)

// The bounds of a new password, in bytes. The upper one is bcrypt's.
const (
	MinPasswordLength = 8
	MaxPasswordLength = 72
)

const (
	maxNameLength = 255
	// maxAccounts allows an account for each machine of a very large host.
	maxAccounts = 10_000
)

// Create adds an account and stores it. Its ID and Configured are ignored.
func (s *Store) Create(a Account, password string) (*Account, error) {
	secret, err := s.newSecret(password)
	if err != nil {
		return nil, err
	}
	var created storedAccount
	err = s.edit("", func(st *state) error {
		if len(st.Accounts) >= maxAccounts {
			return fmt.Errorf("%w: %d accounts", ErrLimit, maxAccounts)
		}
		st.LastID++
		created = newStoredAccount(strconv.Itoa(st.LastID), a, secret)
		st.Accounts = append(st.Accounts, created)
		return s.validate(created)
	})
	if err != nil {
		return nil, err
	}
	return created.account(), nil
}

// A Change is an edit of one account.
type Change struct {
	// Password, unless nil, is the new password. Setting it clears
	// PasswordChangeRequired and ends the account's sessions.
	Password *string
	// KeepSession is the ID of a session that outlives the old password:
	// that of a user who changes their own.
	KeepSession string
	// Edit, unless nil, changes a copy of the account, while no other change
	// can.
	Edit func(*Account)
}

// Update applies all of a change or none of it.
func (s *Store) Update(id string, c Change) (*Account, error) {
	var newSecret *secret
	if c.Password != nil {
		var err error
		if newSecret, err = s.newSecret(*c.Password); err != nil {
			return nil, err
		}
	}
	var updated storedAccount
	err := s.edit(c.KeepSession, func(st *state) error {
		i, err := s.find(id)
		if err != nil {
			return err
		}
		a, secret := st.Accounts[i].account(), st.Accounts[i].secret
		if newSecret != nil {
			secret, a.PasswordChangeRequired = newSecret, false
		}
		if c.Edit != nil {
			c.Edit(a)
		}
		a.Revision++
		updated = newStoredAccount(id, *a, secret)
		st.Accounts[i] = updated
		return s.validate(updated)
	})
	if err != nil {
		return nil, err
	}
	return updated.account(), nil
}

// Delete removes an account and ends its sessions.
func (s *Store) Delete(id string) error {
	return s.edit("", func(st *state) error {
		i, err := s.find(id)
		if err == nil {
			st.Accounts = slices.Delete(st.Accounts, i, i+1)
		}
		return err
	})
}

// edit changes a copy of the state, and publishes it once it is on disk.
func (s *Store) edit(keepSession string, change func(*state) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := s.state
	next.Accounts = slices.Clone(next.Accounts)
	if err := change(&next); err != nil {
		return err
	}
	if s.administered(s.state) && !s.administered(next) {
		return ErrLastAdministrator
	}
	if err := statefile.Save(s.statePath, next); err != nil {
		return fmt.Errorf("save accounts: %w", err)
	}
	s.state = next
	s.publish(keepSession)
	return nil
}

// administered reports whether someone could manage the accounts in st.
func (s *Store) administered(st state) bool {
	return s.open || s.file != nil || slices.ContainsFunc(s.fixed, func(l login) bool { return l.system == "" }) ||
		slices.ContainsFunc(st.Accounts, func(a storedAccount) bool {
			return a.Role == Administrator && !a.Disabled && len(a.Systems) == 0
		})
}

// find returns the index of a stored account.
func (s *Store) find(id string) (int, error) {
	switch u := s.users.Load().byID[id]; {
	case u == nil:
		return 0, ErrNotFound
	case u.account.Configured:
		return 0, ErrConfigured
	}
	return slices.IndexFunc(s.state.Accounts, func(a storedAccount) bool { return a.ID == id }), nil
}

func (s *Store) validate(a storedAccount) error {
	if err := checkName(a.Name); err != nil {
		return err
	}
	if !a.Role.Has(Login) {
		return ErrRole
	}
	if u := s.users.Load().byName[a.Name]; u != nil && u.account.ID != a.ID {
		return ErrExists
	}
	return nil
}

func (s *Store) newSecret(password string) (*secret, error) {
	if len(password) < MinPasswordLength || len(password) > MaxPasswordLength || strings.ContainsFunc(password, unicode.IsControl) {
		return nil, fmt.Errorf("%w: it needs %d to %d bytes, and no control characters", ErrPassword, MinPasswordLength, MaxPasswordLength)
	}
	return s.checker.newSecret(password, s.cost)
}

// checkName refuses what Basic authentication cannot carry or a log cannot show.
func checkName(name string) error {
	unfit := func(r rune) bool { return r == ':' || r == utf8.RuneError || !unicode.IsPrint(r) }
	if name == "" || len(name) > maxNameLength || name != strings.TrimSpace(name) || strings.ContainsFunc(name, unfit) {
		return fmt.Errorf("%w: it needs 1 to %d bytes of printable text, with no colon and no space at either end", ErrName, maxNameLength)
	}
	return nil
}
