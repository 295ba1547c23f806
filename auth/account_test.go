package auth_test

import (
	"os"
	"testing"

	"github.com/vino-bmc/vino-bmc/auth"
)

// The file is as the first release wrote it. There, "lifted" was given an empty list.
func TestStoredAccountsKeepWhatTheyReach(t *testing.T) {
	const own, other = "de599418-21de-574c-9f18-363f2a9385fc", "27946b59-9e44-4fa7-8e91-f3527a1ef094"
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/systems")); err != nil {
		t.Fatal(err)
	}
	_, err := newStore(t, auth.Options{StateDir: dir}).
		Create(auth.Account{Name: "empty", Role: auth.Administrator, Systems: []string{}}, "correct horse")
	if err != nil {
		t.Fatal(err)
	}
	s := newStore(t, auth.Options{StateDir: dir})
	type reach struct {
		own, other, limited bool
		listed              int
	}
	for name, want := range map[string]reach{
		"free":    {own: true, other: true},
		"lifted":  {own: true, other: true},
		"limited": {own: true, limited: true, listed: 1},
		"empty":   {limited: true},
	} {
		a, err := s.Authenticate(t.Context(), name, "correct horse")
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got := (reach{a.Sees(own), a.Sees(other), a.Limited(), len(a.Systems)}); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}
