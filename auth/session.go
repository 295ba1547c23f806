package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	defaultMaxSessions    = 4096
	defaultSessionTimeout = 30 * time.Minute
	sweepInterval         = time.Second
)

// The bounds of the session timeout, as Redfish sets them.
const (
	MinSessionTimeout = 30 * time.Second
	MaxSessionTimeout = 24 * time.Hour
)

// A Session is a login that lasts until it is ended or left idle. Sessions do
// not survive the process.
type Session struct {
	// ID names the session. It is no secret, unlike the token.
	ID        string
	AccountID string
	// UserName is the account's name at the time of the login.
	UserName string
	Created  time.Time
	Client   Client
}

// Client is what is known of whoever opened a session.
type Client struct {
	// Address is where the login came from.
	Address string
	// Context is a label of the client's choice.
	Context string
}

// Login checks credentials as [Store.Authenticate] does, and opens a session.
// When there is no room the error is [ErrLimit]: a new session never displaces
// an old one, or a flood of logins would log everybody else out.
func (s *Store) Login(ctx context.Context, name, password string, from Client) (_ Session, token string, _ error) {
	s.refresh(time.Now())
	before := s.users.Load().byName[name]
	account, err := s.Authenticate(ctx, name, password)
	if err != nil {
		return Session{}, "", err
	}
	e := &session{system: s.system, Session: Session{
		ID: strings.ToLower(rand.Text()[:16]), AccountID: account.ID, UserName: account.Name,
		Created: time.Now(), Client: from,
	}}
	token = rand.Text()
	if err := s.sessions.add(e, token); err != nil {
		return Session{}, "", err
	}
	// A password changed during the check would have missed this session.
	if now := s.users.Load().byName[name]; !s.open && !now.samePasswords(before) {
		s.sessions.remove(e.ID)
		return Session{}, "", ErrDenied
	}
	return e.Session, token, nil
}

// Resume returns the account behind a token, as it is now, with the session's
// ID, and restarts the session's idle time. The error is [ErrDenied].
func (s *Store) Resume(token string) (_ *Account, sessionID string, _ error) {
	now := time.Now()
	s.refresh(now)
	e := s.sessions.use(token, s.system, now)
	if e == nil {
		return nil, "", ErrDenied
	}
	if s.open {
		return guest(e.UserName), e.ID, nil
	}
	u := s.users.Load().byID[e.AccountID]
	if !s.admits(u) {
		return nil, "", ErrDenied
	}
	return u.account, e.ID, nil
}

// Session returns the live session with this ID, or [ErrNotFound].
func (s *Store) Session(id string) (Session, error) {
	t := s.sessions
	t.mu.RLock()
	defer t.mu.RUnlock()
	if e := t.byID[id]; e != nil && e.system == s.system && !t.expired(e, time.Now()) {
		return e.Session, nil
	}
	return Session{}, ErrNotFound
}

// Sessions returns the live sessions, oldest first.
func (s *Store) Sessions() []Session {
	t, now := s.sessions, time.Now()
	var live []Session
	t.mu.RLock()
	for _, e := range t.byID {
		if e.system == s.system && !t.expired(e, now) {
			live = append(live, e.Session)
		}
	}
	t.mu.RUnlock()
	slices.SortFunc(live, func(a, b Session) int {
		return cmp.Or(a.Created.Compare(b.Created), strings.Compare(a.ID, b.ID))
	})
	return live
}

// Logout ends the session with this ID, if there is one.
func (s *Store) Logout(id string) {
	if _, err := s.Session(id); err == nil {
		s.sessions.remove(id)
	}
}

// ExpireSessions ends every session, as the restart of a BMC does.
func (s *Store) ExpireSessions() {
	s.sessions.removeIf(func(e *session) bool { return e.system == s.system })
}

// SessionTimeout returns how long a session may be idle: 30 minutes by default.
func (s *Store) SessionTimeout() time.Duration {
	return time.Duration(s.sessions.timeout.Load())
}

// SetSessionTimeout changes and stores the timeout, for open sessions too.
func (s *Store) SetSessionTimeout(d time.Duration) error {
	if d < MinSessionTimeout || d > MaxSessionTimeout {
		return fmt.Errorf("the session timeout must be between %v and %v", MinSessionTimeout, MaxSessionTimeout)
	}
	// A longer timeout must not revive what has already expired.
	now := time.Now()
	s.sessions.removeIf(func(e *session) bool { return s.sessions.expired(e, now) })
	return s.edit("", func(st *state) error {
		st.SessionTimeoutSeconds = int(d / time.Second)
		return nil
	})
}

type session struct {
	Session
	system string // that of the store which opened it
	token  digest
	used   atomic.Int64 // the time of the last request, counted from Created
}

// A sessionTable indexes sessions. Expired ones are invisible at once, and are
// swept out by later logins.
type sessionTable struct {
	perAccount int
	timeout    atomic.Int64

	mu      sync.RWMutex
	byToken map[digest]*session // hashed, so that a lookup's time tells nothing
	byID    map[string]*session
	count   map[string]int // by account ID
	swept   time.Time
}

func newSessionTable(perAccount int) *sessionTable {
	return &sessionTable{
		perAccount: perAccount,
		byToken:    map[digest]*session{},
		byID:       map[string]*session{},
		count:      map[string]int{},
	}
}

func (t *sessionTable) expired(e *session, now time.Time) bool {
	return int64(now.Sub(e.Created))-e.used.Load() > t.timeout.Load()
}

func (t *sessionTable) add(e *session, token string) error {
	e.token = sha256.Sum256([]byte(token))
	t.mu.Lock()
	defer t.mu.Unlock()
	if e.Created.Sub(t.swept) >= sweepInterval {
		t.swept = e.Created
		t.dropIf(func(old *session) bool { return t.expired(old, e.Created) })
	}
	if t.count[e.AccountID] >= t.perAccount || len(t.byID) >= 4*t.perAccount {
		return fmt.Errorf("%w: %d sessions for an account, %d in all", ErrLimit, t.perAccount, 4*t.perAccount)
	}
	t.byToken[e.token], t.byID[e.ID] = e, e
	t.count[e.AccountID]++
	return nil
}

func (t *sessionTable) use(token, system string, now time.Time) *session {
	key := sha256.Sum256([]byte(token))
	t.mu.RLock()
	e := t.byToken[key]
	t.mu.RUnlock()
	if e == nil || e.system != system || t.expired(e, now) {
		return nil
	}
	e.used.Store(int64(now.Sub(e.Created)))
	return e
}

func (t *sessionTable) remove(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.byID[id]; e != nil {
		t.drop(e)
	}
}

func (t *sessionTable) removeIf(ended func(*session) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.dropIf(ended)
}

func (t *sessionTable) dropIf(ended func(*session) bool) {
	for _, e := range t.byID {
		if ended(e) {
			t.drop(e)
		}
	}
}

func (t *sessionTable) drop(e *session) {
	delete(t.byToken, e.token)
	delete(t.byID, e.ID)
	if t.count[e.AccountID]--; t.count[e.AccountID] == 0 {
		delete(t.count, e.AccountID)
	}
}
