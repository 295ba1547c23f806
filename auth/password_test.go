package auth

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"golang.org/x/crypto/bcrypt"
)

// coldStore returns a store that has seen none of its users' passwords.
func coldStore(t *testing.T, password string, names ...string) *Store {
	t.Helper()
	s, err := New(Options{Cost: bcrypt.MinCost})
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		if _, err := s.Create(Account{Name: name, Role: Operator}, password); err != nil {
			t.Fatal(err)
		}
		s.users.Load().byName[name].secrets[0].right.Store(nil)
	}
	return s
}

// The test takes every bcrypt slot and never returns one, so anything that
// waited for bcrypt would deadlock, which synctest reports.
func TestAFloodOfGuessesKeepsNoKnownClientWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const password = "correct horse"
		s := coldStore(t, password, "known", "cold")
		_, token, err := s.Login(t.Context(), "known", password, Client{})
		if err != nil {
			t.Fatal(err)
		}
		for range cap(s.checker.slots) {
			s.checker.slots <- struct{}{}
		}
		ctx, giveUp := context.WithCancel(t.Context())
		var flood sync.WaitGroup
		for i := range maxWaiting {
			for _, name := range []string{"known", "cold", "nobody"} {
				flood.Go(func() {
					if _, err := s.Authenticate(ctx, name, fmt.Sprint("guess", i)); err == nil {
						t.Error("a guess was accepted")
					}
				})
			}
		}
		synctest.Wait()

		if _, err := s.Authenticate(ctx, "known", password); err != nil {
			t.Errorf("Basic: %v", err)
		}
		if _, _, err := s.Resume(token); err != nil {
			t.Errorf("token: %v", err)
		}
		if _, _, err := s.Login(ctx, "known", password, Client{}); err != nil {
			t.Errorf("new session: %v", err)
		}
		if _, err := s.Authenticate(ctx, "cold", "one too many"); !errors.Is(err, ErrBusy) {
			t.Errorf("past the queue's limit: got %v, want ErrBusy", err)
		}
		giveUp()
		flood.Wait()
	})
}

func TestCacheAcceptsWhatBcryptAccepts(t *testing.T) {
	long := strings.Repeat("x", MaxPasswordLength)
	for _, c := range []struct {
		password, first string
		accepted        bool
	}{
		{long, long + "ignored by bcrypt", true},
		{"password", "password\x00password", false},
		{"password", "wrong", false},
	} {
		s := coldStore(t, c.password, "user")
		if _, err := s.Authenticate(t.Context(), "user", c.first); (err == nil) != c.accepted {
			t.Errorf("%q: got %v", c.first, err)
		}
		if _, err := s.Authenticate(t.Context(), "user", c.password); err != nil {
			t.Errorf("the right password after %q: %v", c.first, err)
		}
	}
}

func FuzzParseHtpasswd(f *testing.F) {
	f.Add("# note\nadmin:$2y$05$" + strings.Repeat("a", 53) + ":comment\n\nstray\n")
	f.Fuzz(func(t *testing.T, text string) {
		hashes, _ := parseHtpasswd(text)
		for name, hash := range hashes {
			if _, err := bcrypt.Cost([]byte(hash)); err != nil || checkName(name) != nil {
				t.Errorf("accepted %q with hash %q: %v", name, hash, err)
			}
		}
	})
}
