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
	// rewriteTime is how long a program may take between emptying the file and
	// writing it again.
	rewriteTime = 100 * time.Millisecond
	maxFileSize = 4 << 20
	// maxBadLines bounds the report on a file that is no htpasswd file at all.
	maxBadLines = 10
)

// A passwordFile is an htpasswd file and its content. It is read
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
		logins = append(logins, login{name: name, secret: s})
	}
	return logins
}

// load returns the file's users, and what is wrong with the rest of it.
// Unchanged hashes keep their secrets, and so their cache and their sessions.
func (f *passwordFile) load() (map[string]*secret, error) {
	text, err := textfile.ReadFile(f.path, maxFileSize)
	if err != nil {
		return nil, fmt.Errorf("auth file: %w", err)
	}
	hashes, err := parseHtpasswd(text)
	if err != nil {
		err = fmt.Errorf("auth file %s: %w", f.path, err)
	}
	secrets := make(map[string]*secret, len(hashes))
	for name, hash := range hashes {
		s := f.secrets[name]
		if s == nil || s.hash != hash {
			s = hashedSecret(hash)
		}
		secrets[name] = s
	}
	return secrets, err
}

// openFile reads the file for the first time. It must let someone in.
func (s *Store) openFile(path string) error {
	s.file = &passwordFile{path: path}
	secrets, problem := s.file.load()
	if len(secrets) == 0 {
		return problem
	}
	s.setFileUsers(secrets, problem)
	s.file.read.Store(new(time.Now()))
	return nil
}

func (s *Store) setFileUsers(secrets map[string]*secret, problem error) {
	f := s.file
	f.secrets = secrets
	if problem == nil {
		f.problem = ""
	} else if problem.Error() != f.problem {
		f.problem = problem.Error()
		s.log.Warn("only users with a valid line in the auth file can log in", "users", len(secrets), "error", problem)
	}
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

// reload never keeps a user whom the file does not list now, whatever is wrong
// with it: the edit that broke it may also have removed someone.
func (s *Store) reload() {
	f := s.file
	before := f.secrets
	secrets, problem := f.load()
	for name := range before {
		if secrets[name] == nil {
			// Look again before ending sessions: the file may be half written.
			time.Sleep(rewriteTime)
			secrets, problem = f.load()
			break
		}
	}
	s.setFileUsers(secrets, problem)
	if !maps.Equal(before, secrets) {
		s.publish("")
		s.log.Info("reloaded the auth file", "path", f.path, "users", len(secrets))
	}
	f.read.Store(new(time.Now()))
}

// bcryptHash stops at cost 17, as htpasswd does: a check then takes ten seconds.
var bcryptHash = regexp.MustCompile(`^\$2[aby]\$(0[4-9]|1[0-7])\$[./A-Za-z0-9]{53}$`)

// parseHtpasswd returns the hash of each user, and an error for the lines that it
// left out. As with sushy-emulator, the last line for a name counts, even if it
// is a bad one. Errors never quote a line, which may hold a password.
func parseHtpasswd(text string) (map[string]string, error) {
	hashes := map[string]string{}
	var bad []error
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		name, hash, err := parseLine(line)
		if err == nil {
			hashes[name] = hash
			continue
		}
		delete(hashes, name)
		if len(bad) < maxBadLines {
			bad = append(bad, fmt.Errorf("line %d: %w", i+1, err))
		}
	}
	if len(hashes)+len(bad) == 0 {
		return nil, errors.New("the file lists no user")
	}
	return hashes, errors.Join(bad...)
}

// parseLine returns the name also with an error, if the line has one.
func parseLine(line string) (name, hash string, _ error) {
	name, hash, ok := strings.Cut(line, ":")
	if !ok {
		return "", "", errors.New("expected user:hash")
	}
	// A comment may follow, as a third field or after a "#".
	if end := strings.IndexAny(hash, ":#"); end >= 0 {
		hash = hash[:end]
	}
	name, hash = strings.TrimSpace(name), strings.TrimSpace(hash)
	if err := checkName(name); err != nil {
		return "", "", err
	}
	if !bcryptHash.MatchString(hash) {
		return name, "", fmt.Errorf("the password of %q is not a bcrypt hash of cost 4 to 17; make one with htpasswd -B", name)
	}
	return name, hash, nil
}
