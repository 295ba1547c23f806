package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"golang.org/x/crypto/bcrypt"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/statefile"
)

const (
	generatedUser  = "admin"
	curlConfigFile = "curlrc"
)

// login tells a user how to get in.
type login struct {
	// curl holds the arguments that authenticate curl.
	curl []string
	note string
	// unseen is the file of a generated password that has not been shown yet.
	unseen string
}

// prepare generates a password if the configuration has no credentials.
func (l *login) prepare(b *bmc) (err error) {
	switch {
	case b.auth.Open:
		slog.Warn("authentication is off: anyone who can reach this address controls the machines")
	case len(b.auth.Credentials) > 0:
		*l, err = curlConfigLogin(cmp.Or(b.ownDir, b.stateDir), b.auth.Credentials[0])
	case b.auth.File != "":
		l.curl = []string{"-u", "USER"}
	default:
		b.auth.File = filepath.Join(b.stateDir, "htpasswd")
		*l, err = generatedLogin(b.auth.File)
	}
	return err
}

// curlConfigLogin keeps a Vino's password out of the output, which is often a CI log.
func curlConfigLogin(stateDir string, credential auth.Credential) (login, error) {
	path := filepath.Join(stateDir, curlConfigFile)
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)
	line := `user = "` + quote.Replace(credential.Name+":"+credential.Password) + "\"\n"
	return login{curl: []string{"-K", path}}, statefile.WriteFile(path, []byte(line))
}

// generatedLogin keeps only the hash, in a file that counts for as long as no
// other credentials are given.
func generatedLogin(path string) (login, error) {
	// Simulators that start together share the file. Where the lock cannot be
	// made, neither can the file.
	if lock := flock.New(path + ".lock"); lock.Lock() == nil {
		defer lock.Close()
		if err := statefile.Share(lock.Path()); err != nil {
			return login{}, err
		}
	}
	if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) {
		return login{
			curl: []string{"-u", generatedUser},
			note: fmt.Sprintf("The password of %s is the one shown at the first start. For a new one, delete %s.", generatedUser, path),
		}, err
	}
	password := rand.Text()
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.DefaultCost)
	if err != nil {
		return login{}, err
	}
	return login{
		curl:   []string{"-u", generatedUser + ":" + password},
		note:   fmt.Sprintf("User: %s\nPassword: %s\nIt was generated, and is not shown again.", generatedUser, password),
		unseen: path,
	}, statefile.WriteFile(path, fmt.Appendf(nil, "%s:%s\n", generatedUser, hash))
}

// discardUnseen removes a generated password that never reached the user.
func (l *login) discardUnseen() {
	if l.unseen != "" {
		os.Remove(l.unseen)
	}
}
