package auth

import (
	"slices"
)

// A Privilege is a set of the privileges that Redfish defines.
type Privilege uint8

// The standard privileges.
const (
	Login Privilege = 1 << iota
	ConfigureSelf
	ConfigureComponents
	ConfigureManager
	ConfigureUsers
)

// A Role names a fixed set of privileges.
type Role string

// The standard roles. There are no others.
const (
	Administrator Role = "Administrator"
	Operator      Role = "Operator"
	ReadOnly      Role = "ReadOnly"
)

// Has reports whether the role holds all the privileges in p.
func (r Role) Has(p Privilege) bool {
	var held Privilege
	switch r {
	case Administrator:
		held = Login | ConfigureSelf | ConfigureComponents | ConfigureManager | ConfigureUsers
	case Operator:
		held = Login | ConfigureSelf | ConfigureComponents
	case ReadOnly:
		held = Login | ConfigureSelf
	}
	return held&p == p
}

// An Account is a snapshot of one user. Those that a [Store] returns are
// shared and must not be modified.
type Account struct {
	// ID is assigned by the store. It is safe in a URL and survives a rename.
	ID   string
	Name string
	Role Role
	// Systems holds the UUIDs of the only systems that the account may see.
	// Nil means all of them, and an empty list none.
	Systems []string
	// Disabled accounts cannot log in.
	Disabled bool
	// PasswordChangeRequired allows nothing but logging in and changing the
	// password. It is for the caller to enforce.
	PasswordChangeRequired bool
	// Revision counts the account's changes, those of its password included.
	Revision int
	// Configured accounts come from [Options], and cannot be edited.
	Configured bool
}

// Limited reports whether the account is confined to some systems.
func (a *Account) Limited() bool { return a.Systems != nil }

// Sees reports whether the account may know of the system with this UUID.
func (a *Account) Sees(uuid string) bool {
	return !a.Limited() || slices.Contains(a.Systems, uuid)
}

// WatchPassword returns a function that reports whether the account still has
// the password that it has now. It is for connections that outlive a session.
func (s *Store) WatchPassword(id string) (unchanged func() bool) {
	was := s.users.Load().byID[id]
	return func() bool { return s.open || was.samePasswords(s.users.Load().byID[id]) }
}
