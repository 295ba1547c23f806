package auth

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/textfile"
)

const (
	reloadInterval = time.Second
	maxFileSize    = 4 << 20
)

var errNoUsers = errors.New("the file lists no user")

// A passwordFile is an htpasswd file and its last good content. It is read
// again rather than watched, which also works when it is replaced by a rename
// or, as Kubernetes does, by swapping a symbolic link further up its path.
type passwordFile struct {
	path string
	read atomic.Pointer[time.Time] // when it was last read

	// Guarded by Store.mu.
	secrets map[string]*secret
	problem string // what was wrong at the last read, to say it only once
}

func (f *passwordFile) logins() []login {
	if f == nil {
		return nil
	}
	var logins []login
	for name, s := range f.secrets {
		logins = append(logins, login{name, s})
	}
	return logins
}

// load reads the file. Unchanged hashes keep their secrets, and so their
// cache and their sessions.
func (f *passwordFile) load() error {
	defer func() { f.read.Store(new(time.Now())) }()
	text, err := textfile.ReadFile(f.path, maxFileSize)
	if err != nil {
		return fmt.Errorf("auth file: %w", err)
	}
	hashes, err := parseHtpasswd(text)
	if err != nil {
		return fmt.Errorf("auth file %s: %w", f.path, err)
	}
	secrets := make(map[string]*secret, len(hashes))
	for name, hash := range hashes {
		s := f.secrets[name]
		if s == nil || s.hash != hash {
			s = hashedSecret(hash)
		}
		secrets[name] = s
	}
	f.secrets = secrets
	return nil
}

// refresh has one request in each interval read the file again.
func (s *Store) refresh(now time.Time) {
	f := s.file
	if f == nil {
		return
	}
	last := f.read.Load()
	if now.Sub(*last) < reloadInterval {
		return
	}
	// Others wait for the result: after a quiet hour, no request may slip
	// through on a password that was revoked long ago.
	s.mu.Lock()
	defer s.mu.Unlock()
	if f.read.Load() == last {
		s.reload()
	}
}

func (s *Store) reload() {
	f := s.file
	before := f.secrets
	switch err := f.load(); {
	case err == nil:
		f.problem = ""
	case err.Error() != f.problem:
		f.problem = err.Error()
		s.log.Warn("keeping the users last read from the auth file", "error", err)
	case errors.Is(err, errNoUsers):
		// Empty twice running: the last user was removed on purpose. Once may
		// be an editor between truncating the file and writing it.
		f.secrets = nil
	}
	if !maps.Equal(before, f.secrets) {
		s.publish("")
		s.log.Info("reloaded the auth file", "path", f.path, "users", len(f.secrets))
	}
}

// bcryptHash stops at cost 17, as htpasswd does: a check then takes ten seconds.
var bcryptHash = regexp.MustCompile(`^\$2[aby]\$(0[4-9]|1[0-7])\$[./A-Za-z0-9]{53}$`)

// parseHtpasswd returns the hash of each user. As with sushy-emulator, lines
// without a colon are skipped, and the last line for a name counts. Errors
// never quote a line, which may hold a password.
func parseHtpasswd(text string) (map[string]string, error) {
	hashes := map[string]string{}
	skipped := 0
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		name, rest, ok := strings.Cut(line, ":")
		if !ok {
			skipped = i + 1
			continue
		}
		// A comment may follow, as a third field or after a "#".
		if end := strings.IndexAny(rest, ":#"); end >= 0 {
			rest = rest[:end]
		}
		name, hash := strings.TrimSpace(name), strings.TrimSpace(rest)
		if err := checkName(name); err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		if !bcryptHash.MatchString(hash) {
			return nil, fmt.Errorf("line %d: the password of %q is not a bcrypt hash of cost 4 to 17; make one with htpasswd -B", i+1, name)
		}
		hashes[name] = hash
	}
	switch {
	case len(hashes) > 0:
		return hashes, nil
	case skipped > 0:
		return nil, fmt.Errorf("line %d: expected user:hash", skipped)
	default:
		return nil, errNoUsers
	}
}
