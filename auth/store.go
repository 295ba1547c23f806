// Package auth decides who a client is. A [Store] holds accounts from fixed
// credentials, from an htpasswd file and from its own state file, checks their
// passwords, and keeps their sessions. It knows nothing of HTTP.
package auth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/bcrypt"
)

// Errors that callers tell apart, with [errors.Is].
var (
	ErrDenied            = errors.New("the credentials are not valid")
	ErrBusy              = errors.New("too many password checks are waiting")
	ErrNotFound          = errors.New("no such account or session")
	ErrExists            = errors.New("an account with this name exists")
	ErrConfigured        = errors.New("the account is set by the server's configuration and can only be changed there")
	ErrLastAdministrator = errors.New("no administrator would be left")
	ErrLimit             = errors.New("the limit is reached")
	ErrName              = errors.New("invalid user name")
	ErrPassword          = errors.New("invalid password")
	ErrRole              = errors.New("the role must be Administrator, Operator or ReadOnly")
)

// A Credential is a user name with its password in the clear.
type Credential struct {
	Name, Password string
	// System, if set, is the UUID of the only system that it reaches.
	System string
}

// Options configure a [Store]. With the zero value nobody can log in.
type Options struct {
	// Credentials are administrators. A name may occur with several
	// passwords, here and in File, and each of them works.
	Credentials []Credential
	// File is an htpasswd file of administrators, with bcrypt hashes. Changes
	// take effect within a second; a bad line is logged and left out.
	File string
	// StateDir keeps the accounts made by [Store.Create]. Without it they last
	// as long as the store.
	StateDir string
	// Open turns authentication off: everyone is an administrator, and any
	// login succeeds. StateDir is not used then, so that a stranger cannot
	// leave an account behind for the day that authentication is turned on.
	Open bool
	// Hosts are further names under which a browser may use an open store's
	// server: see [Store.OpenTo].
	Hosts []string
	// Cost is the bcrypt cost of new passwords. The default is 10.
	Cost int
	// MaxSessions bounds the sessions of one account; all accounts together
	// may have four times as many. The default is 4096.
	MaxSessions int
	// Logger hears of changes to File. The default discards them.
	Logger *slog.Logger
}

// A Store holds accounts and sessions. It is safe for concurrent use, and runs
// no goroutine, so it needs no closing.
type Store struct {
	*shared
	// system is set in a store that [Store.ForSystem] returned.
	system string
}

// ForSystem returns the store as the BMC of one system has it: the accounts are
// the same, but only those that see the system get in, and the sessions are its own.
func (s *Store) ForSystem(uuid string) *Store { return &Store{s.shared, uuid} }

func (s *Store) admits(u *user) bool {
	return u != nil && !u.account.Disabled && (s.system == "" || u.account.Sees(s.system))
}

type shared struct {
	open      bool
	hosts     []string
	cost      int
	log       *slog.Logger
	statePath string
	checker   *checker
	sessions  *sessionTable

	// users is what requests read. It is replaced whole, under mu.
	users atomic.Pointer[directory]

	mu    sync.Mutex
	fixed []login
	file  *passwordFile
	state state
}

// A user is an account with the passwords that open it.
type user struct {
	account *Account
	secrets []*secret
}

func (u *user) samePasswords(other *user) bool {
	return u != nil && other != nil && slices.Equal(u.secrets, other.secrets)
}

// A login is one configured name and password.
type login struct {
	name   string
	secret *secret
	system string // see [Credential.System]
}

func (l login) account() *Account {
	a := &Account{ID: configuredID(l.name), Name: l.name, Role: Administrator, Configured: true}
	if l.system != "" {
		a.Systems = []string{l.system}
	}
	return a
}

// New returns a store. It fails if a file cannot be read, the state is damaged,
// or the htpasswd file has no valid line.
func New(o Options) (*Store, error) {
	s := &Store{shared: &shared{
		open:     o.Open,
		hosts:    o.Hosts,
		cost:     cmp.Or(o.Cost, bcrypt.DefaultCost),
		log:      cmp.Or(o.Logger, slog.New(slog.DiscardHandler)),
		checker:  newChecker(),
		sessions: newSessionTable(cmp.Or(o.MaxSessions, defaultMaxSessions)),
	}}
	var err error
	if s.fixed, err = s.fixedLogins(o.Credentials); err != nil {
		return nil, err
	}
	if o.File != "" {
		if err := s.openFile(o.File); err != nil {
			return nil, err
		}
	}
	if o.StateDir != "" && !o.Open {
		s.statePath = filepath.Join(o.StateDir, stateFile)
	}
	st, err := loadState(s.statePath)
	if err != nil {
		return nil, err
	}
	s.state = st
	s.publish("")
	return s, nil
}

// Anonymous returns the account of a client that gave no credentials: an
// administrator if the store is open, and otherwise nil.
func (s *Store) Anonymous() *Account {
	if s.open {
		return anonymous
	}
	return nil
}

var anonymous = &Account{ID: "_anonymous", Name: "anonymous", Role: Administrator, Configured: true}

// guest is the anonymous account under the name that a client gave, for logs.
func guest(name string) *Account {
	a := *anonymous
	if checkName(name) == nil {
		a.Name = name
	}
	return &a
}

// Authenticate returns the account that the name and password open, or
// [ErrDenied]. Only an account's first success pays for bcrypt; if too many
// guesses are queued ahead of it, the error is [ErrBusy].
func (s *Store) Authenticate(ctx context.Context, name, password string) (*Account, error) {
	if s.open {
		return guest(name), nil
	}
	start := time.Now()
	s.refresh(start)
	if u := s.users.Load().byName[name]; s.admits(u) {
		switch ok, err := s.checker.check(ctx, u.secrets, password); {
		case err != nil:
			return nil, err
		case ok:
			return u.account, nil
		}
	}
	// Most refusals need no bcrypt. Taking about as long anyway slows a
	// guesser, and hides which names exist.
	select {
	case <-time.After(refusalTime - time.Since(start)):
	case <-ctx.Done():
	}
	return nil, ErrDenied
}

const refusalTime = 100 * time.Millisecond

// Accounts returns all accounts, ordered by name.
func (s *Store) Accounts() []*Account {
	s.refresh(time.Now())
	var accounts []*Account
	for _, u := range s.users.Load().byID {
		accounts = append(accounts, u.account)
	}
	slices.SortFunc(accounts, func(a, b *Account) int { return strings.Compare(a.Name, b.Name) })
	return accounts
}

// Account returns the account with this ID as it is now, or [ErrNotFound].
func (s *Store) Account(id string) (*Account, error) {
	if s.open && id == anonymous.ID {
		return anonymous, nil
	}
	s.refresh(time.Now())
	if u := s.users.Load().byID[id]; u != nil {
		return u.account, nil
	}
	return nil, ErrNotFound
}

// publish makes the three sources of accounts visible to requests, and ends
// the sessions, other than keep, that were opened with a password that no
// longer works. The caller holds mu.
func (s *Store) publish(keep string) {
	next := &directory{byName: map[string]*user{}, byID: map[string]*user{}}
	// Those without a limit come first, and so win a name.
	logins := slices.Concat(s.fixed, s.file.logins())
	slices.SortStableFunc(logins, func(a, b login) int { return strings.Compare(a.system, b.system) })
	for _, l := range logins {
		account := l.account()
		if next.byName[l.name] == nil {
			next.add(&user{account: account})
		}
		// A password must never open more than it was given for.
		if u := next.byName[l.name]; slices.Equal(u.account.Systems, account.Systems) {
			u.secrets = append(u.secrets, l.secret)
		}
	}
	for _, a := range s.state.Accounts {
		// The configuration wins a name.
		if next.byName[a.Name] == nil {
			next.add(&user{account: a.account(), secrets: []*secret{a.secret}})
		}
	}
	s.sessions.timeout.Store(int64(s.state.sessionTimeout()))
	previous := s.users.Swap(next)
	if previous == nil || s.open {
		return
	}
	s.sessions.removeIf(func(e *session) bool {
		was, is := previous.byID[e.AccountID], next.byID[e.AccountID]
		return is == nil || is.account.Disabled || e.ID != keep && !is.samePasswords(was)
	})
}

// A directory is an immutable index of users.
type directory struct {
	byName, byID map[string]*user
}

func (d *directory) add(u *user) {
	d.byName[u.account.Name], d.byID[u.account.ID] = u, u
}

var plainName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_.-]*$`)

// configuredID derives an ID that cannot collide with the numbers of stored
// accounts.
func configuredID(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("_%x", sum[:8])
}
