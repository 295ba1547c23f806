package auth_test

import (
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
		for _, broken := range []string{"admin:$2y$05$cut", "admin:$2y$05$cut", "garbage", ""} {
			edit(broken)
			wantAuth(t, s, "admin", "changed", nil)
		}
		wantResume(t, s, staysToken, nil)

		edit("") // still empty: meant
		wantAuth(t, s, "admin", "changed", auth.ErrDenied)
		edit(stays)
		wantAuth(t, s, "stays", password, nil)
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
