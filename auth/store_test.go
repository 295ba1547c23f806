package auth_test

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/crypto/bcrypt"

	"github.com/vino-bmc/vino-bmc/auth"
)

const password = "correct horse"

var admin = []auth.Credential{{Name: "admin", Password: password}}

func newStore(t testing.TB, o auth.Options) *auth.Store {
	t.Helper()
	o.Cost, o.Logger = bcrypt.MinCost, slog.New(slog.DiscardHandler)
	s, err := auth.New(o)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func create(t testing.TB, s *auth.Store, a auth.Account) *auth.Account {
	t.Helper()
	created, err := s.Create(a, password)
	if err != nil {
		t.Fatal(err)
	}
	return created
}

func wantErr(t testing.TB, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: got error %v, want %v", what, got, want)
	}
}

func wantAuth(t testing.TB, s *auth.Store, name, password string, want error) {
	t.Helper()
	_, err := s.Authenticate(t.Context(), name, password)
	wantErr(t, name+" with "+password, err, want)
}

func TestACredentialReachesOnlyItsSystem(t *testing.T) {
	s := newStore(t, auth.Options{Credentials: []auth.Credential{
		{Name: "admin", Password: "of a", System: "a"}, {Name: "admin", Password: "of all"},
		{Name: "node", Password: "of a", System: "a"}, {Name: "node", Password: "of b", System: "b"},
	}})
	wantAuth(t, s.ForSystem("b"), "admin", "of all", nil)
	wantAuth(t, s.ForSystem("a"), "node", "of a", nil)
	wantAuth(t, s.ForSystem("b"), "node", "of a", auth.ErrDenied)
	// Sharing a name gives a password no further reach.
	wantAuth(t, s, "admin", "of a", auth.ErrDenied)
	wantAuth(t, s, "node", "of b", auth.ErrDenied)
}

func TestCredentials(t *testing.T) {
	long := strings.Repeat("x", 100)
	s := newStore(t, auth.Options{Credentials: []auth.Credential{{Name: "admin", Password: "one"}, {Name: "admin", Password: "two"}, {Name: "ops/é", Password: long}}})
	wantAuth(t, s, "admin", "one", nil)
	wantAuth(t, s, "admin", "two", nil)
	wantAuth(t, s, "admin", "", auth.ErrDenied)
	wantAuth(t, s, "Admin", "one", auth.ErrDenied)
	wantAuth(t, s, "ops/é", long, nil)
	wantAuth(t, s, "ops/é", long[:72], auth.ErrDenied)
	if s.Anonymous() != nil {
		t.Error("a store with credentials admits anonymous callers")
	}
	for _, a := range s.Accounts() {
		if a.Role != auth.Administrator || strings.ContainsAny(a.ID, "/é") {
			t.Errorf("got %+v, want an administrator with a plain ID", a)
		}
		wantErr(t, "Delete", s.Delete(a.ID), auth.ErrConfigured)
	}
}

func TestOpenStoreAdmitsAnyoneAndKeepsNothing(t *testing.T) {
	dir := t.TempDir()
	s := newStore(t, auth.Options{Open: true, StateDir: dir})
	_, token := login(t, s, "whoever")
	create(t, s, auth.Account{Name: "backdoor", Role: auth.Administrator})
	if a, _, err := s.Resume(token); err != nil || a.Name != "whoever" || a.Role != auth.Administrator {
		t.Errorf("Resume = %+v, %v", a, err)
	}
	wantAuth(t, newStore(t, auth.Options{Credentials: admin, StateDir: dir}), "backdoor", password, auth.ErrDenied)
}

func TestAccountsPersist(t *testing.T) {
	o := auth.Options{Credentials: admin, StateDir: filepath.Join(t.TempDir(), "new")}
	s := newStore(t, o)
	kept := create(t, s, auth.Account{Name: "rack", Role: auth.Operator, Systems: []string{"a"}, PasswordChangeRequired: true})
	gone := create(t, s, auth.Account{Name: "gone", Role: auth.ReadOnly})
	wantErr(t, "Delete", s.Delete(gone.ID), nil)

	s = newStore(t, o)
	got, err := s.Authenticate(t.Context(), "rack", password)
	if diff := cmp.Diff(kept, got); err != nil || diff != "" {
		t.Fatalf("after a restart: %v\n%s", err, diff)
	}
	if !got.Sees("a") || got.Sees("b") {
		t.Errorf("%+v should see system a alone", got)
	}
	wantAuth(t, s, "gone", password, auth.ErrDenied)
	if again := create(t, s, auth.Account{Name: "gone", Role: auth.ReadOnly}); again.ID == gone.ID {
		t.Errorf("ID %s was used twice", again.ID)
	}
	path := filepath.Join(o.StateDir, "accounts.json")
	data, _ := os.ReadFile(path)
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 || strings.Contains(string(data), password) {
		t.Errorf("the state file has mode %v and holds %s", info.Mode(), data)
	}
}

func TestDamagedStateIsRefused(t *testing.T) {
	for content, want := range map[string]string{
		`{"version":1,`: "accounts.json",
		`{"version":2}`: "version 2",
		`{"version":1,"accounts":[{"name":"a"}]}`: "password hash",
	} {
		dir := t.TempDir()
		write(t, filepath.Join(dir, "accounts.json"), content)
		if _, err := auth.New(auth.Options{StateDir: dir}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error naming %q", content, err, want)
		}
	}
}

func TestCreateRefuses(t *testing.T) {
	s := newStore(t, auth.Options{Credentials: admin})
	for _, c := range []struct {
		name, password string
		role           auth.Role
		want           error
	}{
		{"admin", password, auth.Operator, auth.ErrExists},
		{"", password, auth.Operator, auth.ErrName},
		{"a:b", password, auth.Operator, auth.ErrName},
		{"a\nb", password, auth.Operator, auth.ErrName},
		{"a", "short", auth.Operator, auth.ErrPassword},
		{"a", strings.Repeat("x", 73), auth.Operator, auth.ErrPassword},
		{"a", password, "Root", auth.ErrRole},
	} {
		_, err := s.Create(auth.Account{Name: c.name, Role: c.role}, c.password)
		wantErr(t, c.name, err, c.want)
	}
	if n := len(s.Accounts()); n != 1 {
		t.Errorf("%d accounts after refused requests, want 1", n)
	}
}

func TestPasswordChange(t *testing.T) {
	s := newStore(t, auth.Options{Credentials: admin})
	a := create(t, s, auth.Account{Name: "eve", Role: auth.Operator, PasswordChangeRequired: true})
	own, ownToken := login(t, s, "eve")
	_, otherToken := login(t, s, "eve")
	_, adminToken := login(t, s, "admin")

	_, err := s.Update(a.ID, auth.Change{Password: new("never applied"), Edit: func(a *auth.Account) { a.Name = "admin" }})
	wantErr(t, "rename onto another account", err, auth.ErrExists)
	wantAuth(t, s, "eve", password, nil)

	a, err = s.Update(a.ID, auth.Change{Password: new("new password"), KeepSession: own.ID})
	if err != nil || a.PasswordChangeRequired {
		t.Fatalf("Update = %+v, %v", a, err)
	}
	wantAuth(t, s, "eve", password, auth.ErrDenied)
	wantAuth(t, s, "eve", "new password", nil)
	wantResume(t, s, ownToken, nil)
	wantResume(t, s, otherToken, auth.ErrDenied)
	wantResume(t, s, adminToken, nil)
}

func TestSessionsFollowTheirAccount(t *testing.T) {
	s := newStore(t, auth.Options{Credentials: admin})
	id := create(t, s, auth.Account{Name: "eve", Role: auth.Administrator}).ID
	_, token := login(t, s, "eve")
	edit := func(f func(*auth.Account)) {
		t.Helper()
		_, err := s.Update(id, auth.Change{Edit: f})
		wantErr(t, "Update", err, nil)
	}
	edit(func(a *auth.Account) { a.Role = auth.ReadOnly })
	if a, _, err := s.Resume(token); err != nil || a.Role.Has(auth.ConfigureComponents) {
		t.Errorf("after a demotion, Resume = %+v, %v", a, err)
	}
	edit(func(a *auth.Account) { a.Disabled = true })
	wantAuth(t, s, "eve", password, auth.ErrDenied)
	edit(func(a *auth.Account) { a.Disabled = false })
	wantResume(t, s, token, auth.ErrDenied)
}

func TestTheLastAdministratorStays(t *testing.T) {
	s := newStore(t, auth.Options{})
	first := create(t, s, auth.Account{Name: "first", Role: auth.Administrator})
	wantErr(t, "Delete", s.Delete(first.ID), auth.ErrLastAdministrator)
	create(t, s, auth.Account{Name: "second", Role: auth.Administrator})
	wantErr(t, "Delete", s.Delete(first.ID), nil)
}

func TestAChangeThatCannotBeStoredIsNotMade(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	s := newStore(t, auth.Options{Credentials: admin, StateDir: dir})
	write(t, dir, "a file in the directory's place")
	if _, err := s.Create(auth.Account{Name: "eve", Role: auth.Operator}, password); err == nil {
		t.Error("Create succeeded")
	}
	wantAuth(t, s, "eve", password, auth.ErrDenied)
}
