package auth_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/crypto/bcrypt"
	"golang.org/x/text/encoding/unicode"

	"github.com/vino-bmc/vino-bmc/auth"
)

func line(name, password string) string {
	hash, _ := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	return name + ":" + string(hash) + "\n"
}

func write(t testing.TB, path, content string) string {
	t.Helper()
	wantErr(t, "mkdir", os.MkdirAll(filepath.Dir(path), 0o700), nil)
	wantErr(t, "write", os.WriteFile(path, []byte(content), 0o600), nil)
	return path
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := line("admin", password)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, content := range map[string]string{
		"2y":         strings.Replace(clean, "$2a$", "$2y$", 1),
		"2b":         strings.Replace(clean, "$2a$", "$2b$", 1),
		"windows":    "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"utf-16":     utf16,
		"comments":   "# users: one\n\nstray\n  " + strings.TrimSpace(clean) + "  # ours",
		"third":      strings.TrimSpace(clean) + ":The Admin",
		"last count": line("admin", "older") + clean,
	} {
		t.Run(name, func(t *testing.T) {
			s := newStore(t, auth.Options{File: write(t, filepath.Join(t.TempDir(), "f"), content)})
			wantAuth(t, s, "admin", password, nil)
		})
	}
}

func TestBadFilesAreRefusedWithoutQuotingThem(t *testing.T) {
	for content, want := range map[string]string{
		"":                            "no user",
		"admin s3cret":                "line 1: expected user:hash",
		"\nadmin:s3cret":              "line 2",
		"admin:$apr1$s3cret$abcdefgh": "htpasswd -B",
		line("", "x"):                 "user name",
	} {
		_, err := auth.New(auth.Options{File: write(t, filepath.Join(t.TempDir(), "f"), content)})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q: got %v, want an error naming %q", content, err, want)
		}
	}
}

func TestFileIsReloaded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stays := line("stays", password)
		path := write(t, filepath.Join(t.TempDir(), "f"), stays+line("admin", password))
		s := newStore(t, auth.Options{File: path})
		_, staysToken := login(t, s, "stays")
		_, adminToken := login(t, s, "admin")
		edit := func(content string) {
			write(t, path, content)
			time.Sleep(time.Second)
		}

		edit(stays + line("admin", "changed"))
		wantResume(t, s, adminToken, auth.ErrDenied)
		wantAuth(t, s, "admin", password, auth.ErrDenied)
		wantAuth(t, s, "admin", "changed", nil)
		wantResume(t, s, staysToken, nil)

		// A file that is caught while it is being written costs no session.
		edit("")
		time.AfterFunc(time.Millisecond, func() { write(t, path, stays) })
		wantResume(t, s, staysToken, nil)
	})
}

const md5Line = "md5:$apr1$s3cret$abcdefgh\n"

func TestABadLineCostsOnlyItself(t *testing.T) {
	for _, bad := range []string{md5Line, "md5:s3cret\n", "md5 s3cret\n", ":s3cret\n", line("md5", "s3cret") + md5Line} {
		var log strings.Builder
		path := write(t, filepath.Join(t.TempDir(), "f"), line("before", password)+bad+line("after", password))
		s, err := auth.New(auth.Options{File: path, Logger: slog.New(slog.NewTextHandler(&log, nil))})
		wantErr(t, "open", err, nil)
		wantAuth(t, s, "before", password, nil)
		wantAuth(t, s, "after", password, nil)
		if len(s.Accounts()) != 2 || !strings.Contains(log.String(), ": line ") || strings.Contains(log.String(), "s3cret") {
			t.Errorf("%q: %d accounts, and the log has %q", bad, len(s.Accounts()), &log)
		}
	}
}

func TestRemovalsAlwaysTakeEffect(t *testing.T) {
	rewrite := func(content string) func(string) error {
		return func(path string) error { return os.WriteFile(path, []byte(content), 0o600) }
	}
	for name, edit := range map[string]func(path string) error{
		"beside a bad line": rewrite(line("stays", password) + md5Line),
		"leaving bad lines": rewrite(md5Line),
		"locked with a !":   rewrite(strings.Replace(line("gone", password), ":", ":!", 1)),
		"emptied":           rewrite(""),
		"too large":         rewrite(strings.Repeat("#", 5<<20)),
		"deleted":           os.Remove,
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				content := line("stays", password) + line("gone", password)
				path := write(t, filepath.Join(t.TempDir(), "f"), content)
				s := newStore(t, auth.Options{File: path})
				_, token := login(t, s, "gone")
				wantErr(t, "edit", edit(path), nil)
				time.Sleep(time.Second)
				wantAuth(t, s, "gone", password, auth.ErrDenied)
				wantResume(t, s, token, auth.ErrDenied)

				write(t, path, content)
				time.Sleep(time.Second)
				wantAuth(t, s, "gone", password, nil)
			})
		})
	}
}

func FuzzHtpasswd(f *testing.F) {
	f.Add(md5Line + "# comment\nstray\n" + line("other", password))
	path, last := filepath.Join(f.TempDir(), "f"), line("admin", password)
	f.Fuzz(func(t *testing.T, text string) {
		s := newStore(t, auth.Options{File: write(t, path, "\n"+text+"\n"+last)})
		wantAuth(t, s, "admin", password, nil)
	})
}

func TestMountedSecretIsFollowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		publish := func(version, content string) {
			write(t, filepath.Join(dir, version, "htpasswd"), content)
			wantErr(t, "link", os.Symlink(version, filepath.Join(dir, "..tmp")), nil)
			wantErr(t, "swap", os.Rename(filepath.Join(dir, "..tmp"), filepath.Join(dir, "..data")), nil)
		}
		publish("..1", line("admin", "first"))
		wantErr(t, "link", os.Symlink("..data/htpasswd", filepath.Join(dir, "htpasswd")), nil)
		s := newStore(t, auth.Options{File: filepath.Join(dir, "htpasswd")})
		wantAuth(t, s, "admin", "first", nil)
		publish("..2", line("admin", "second"))
		time.Sleep(time.Second)
		wantAuth(t, s, "admin", "first", auth.ErrDenied)
		wantAuth(t, s, "admin", "second", nil)
	})
}

func BenchmarkAuthenticate(b *testing.B) {
	s := newStore(b, auth.Options{File: write(b, filepath.Join(b.TempDir(), "f"), line("admin", password))})
	for b.Loop() {
		if _, err := s.Authenticate(b.Context(), "admin", password); err != nil {
			b.Fatal(err)
		}
	}
}
