package auth_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/vino-bmc/vino-bmc/auth"
)

func login(t testing.TB, s *auth.Store, name string) (auth.Session, string) {
	t.Helper()
	session, token, err := s.Login(t.Context(), name, password, auth.Client{})
	if err != nil {
		t.Fatal(err)
	}
	return session, token
}

func wantResume(t testing.TB, s *auth.Store, token string, want error) {
	t.Helper()
	_, _, err := s.Resume(token)
	wantErr(t, "Resume", err, want)
}

func TestIdleSessionsExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStore(t, auth.Options{Credentials: admin, MaxSessions: 2})
		_, busy := login(t, s, "admin")
		idleSession, idle := login(t, s, "admin")
		for range 2 {
			time.Sleep(20 * time.Minute)
			wantResume(t, s, busy, nil)
		}
		_, err := s.Session(idleSession.ID)
		wantErr(t, "Session", err, auth.ErrNotFound)
		if n := len(s.Sessions()); n != 1 {
			t.Errorf("%d sessions are listed, want 1", n)
		}
		login(t, s, "admin") // the expired one has made room
		wantResume(t, s, idle, auth.ErrDenied)
	})
}

func TestSessionTimeoutPersists(t *testing.T) {
	o := auth.Options{Credentials: admin, StateDir: t.TempDir()}
	s := newStore(t, o)
	if s.SetSessionTimeout(time.Second) == nil {
		t.Error("a timeout of one second was accepted")
	}
	wantErr(t, "SetSessionTimeout", s.SetSessionTimeout(time.Minute), nil)
	if got := newStore(t, o).SessionTimeout(); got != time.Minute {
		t.Errorf("after a restart the timeout is %v", got)
	}
}

func TestEndingSessions(t *testing.T) {
	s := newStore(t, auth.Options{Credentials: admin})
	first, firstToken := login(t, s, "admin")
	_, secondToken := login(t, s, "admin")
	wantResume(t, s, first.ID, auth.ErrDenied)
	s.Logout(first.ID)
	wantResume(t, s, firstToken, auth.ErrDenied)
	wantResume(t, s, secondToken, nil)
	s.ExpireSessions()
	wantResume(t, s, secondToken, auth.ErrDenied)
}

func TestAFloodOfLoginsLogsNobodyOut(t *testing.T) {
	s := newStore(t, auth.Options{Credentials: admin, MaxSessions: 50})
	create(t, s, auth.Account{Name: "other", Role: auth.ReadOnly})
	_, token := login(t, s, "admin")
	var err error
	for range 1000 {
		_, _, err = s.Login(t.Context(), "admin", password, auth.Client{})
	}
	wantErr(t, "the last login", err, auth.ErrLimit)
	if n := len(s.Sessions()); n != 50 {
		t.Errorf("%d sessions, want 50", n)
	}
	wantResume(t, s, token, nil)
	wantAuth(t, s, "admin", password, nil)
	login(t, s, "other")
}

func BenchmarkResume(b *testing.B) {
	s := newStore(b, auth.Options{Credentials: admin})
	_, token := login(b, s, "admin")
	for b.Loop() {
		if _, _, err := s.Resume(token); err != nil {
			b.Fatal(err)
		}
	}
}
