package statedir_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/statedir"
)

func own(ctx context.Context, t *testing.T, dir string) (release func()) {
	t.Helper()
	release, err := statedir.Own(ctx, dir, "127.0.0.1:8000")
	if err != nil {
		t.Fatal(err)
	}
	return release
}

func TestASecondServerIsToldOfTheFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "new")
		release := own(t.Context(), t, dir)
		_, err := statedir.Own(t.Context(), dir, "127.0.0.1:8001")
		if !errors.Is(err, statedir.ErrInUse) || !strings.Contains(err.Error(), "127.0.0.1:8000") {
			t.Errorf("got %v, want a refusal that names the owner", err)
		}
		release()
		own(t.Context(), t, dir)()
	})
}

func TestASuccessorWaitsForAServerThatStops(t *testing.T) {
	for takes, want := range map[time.Duration]error{30 * time.Second: nil, time.Hour: statedir.ErrInUse} {
		synctest.Test(t, func(t *testing.T) {
			dir := t.TempDir()
			ctx, stop := context.WithCancel(t.Context())
			release := own(ctx, t, dir)
			time.AfterFunc(100*time.Millisecond, stop) // The successor comes before the signal.
			time.AfterFunc(takes, release)
			releaseNext, err := statedir.Own(t.Context(), dir, "127.0.0.1:8000")
			if !errors.Is(err, want) {
				t.Errorf("after a stop that takes %v: got %v, want %v", takes, err, want)
			}
			if time.Sleep(takes); err == nil {
				releaseNext()
			}
		})
	}
}

func TestServedLastsAsLongAsAnyServer(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	if statedir.Served(dir) {
		t.Error("a missing directory is served")
	}
	for _, unmark := range []func(){statedir.MarkServed(dir), statedir.MarkServed(dir)} {
		if !statedir.Served(dir) {
			t.Error("a running server is missed")
		}
		unmark()
	}
	if statedir.Served(dir) {
		t.Error("it is served after the last server")
	}
}

func TestCheckLeavesNothingAndNamesNoPath(t *testing.T) {
	dir := t.TempDir()
	if err := statedir.Check(dir); err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(os.Remove(dir), os.WriteFile(dir, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	if err := statedir.Check(dir); err == nil || err.Error() != "the state directory cannot be written: not a directory" {
		t.Errorf("got %v", err)
	}
}
