package bmc

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"golang.org/x/crypto/bcrypt"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/statefile"
)

// GeneratedUser is the account of a generated password.
const GeneratedUser = "admin"

const curlConfigFile = "curlrc"

// Login tells a user how to get in.
type Login struct {
	// Curl holds the arguments that authenticate curl.
	Curl []string
	// Note is a few lines for the user, which may hold a generated password.
	Note string
	// unseen is the file of a generated password that has not been shown yet.
	unseen string
}

func (b *BMC) prepareLogin() (err error) {
	switch {
	case b.Auth.Open:
	case len(b.Auth.Credentials) > 0:
		b.login, err = curlConfigLogin(cmp.Or(b.OwnDir, b.StateDir), b.Auth.Credentials[0])
	case b.Auth.File != "":
		b.login.Curl = []string{"-u", "USER"}
	case b.GeneratePassword:
		b.Auth.File = filepath.Join(b.StateDir, "htpasswd")
		b.login, err = generatedLogin(b.Auth.File)
	}
	return err
}

// HasNewPassword reports whether a password was generated and is yet to be shown.
func (b *BMC) HasNewPassword() bool { return b.login.unseen != "" }

// TakeLogin returns the login, which the caller must show. Without that call,
// [BMC.Close] discards a generated password, since nobody knows it.
func (b *BMC) TakeLogin() Login {
	b.login.unseen = ""
	return b.login
}

func (b *BMC) discardUnseenPassword() {
	if b.HasNewPassword() {
		os.Remove(b.login.unseen)
	}
}

// SetCredentials replaces the credentials of [Config.Auth], and curl's file with them.
func (b *BMC) SetCredentials(credentials []auth.Credential) error {
	if err := b.Accounts.SetCredentials(slices.Concat(credentials, b.machineCredentials)); err != nil {
		return err
	}
	b.Auth.Credentials = credentials
	if len(credentials) == 0 {
		return os.RemoveAll(filepath.Join(b.StateDir, curlConfigFile))
	}
	_, err := curlConfigLogin(b.StateDir, credentials[0])
	return err
}

// SetMachineCredentials replaces the accounts that each reach one machine. Calls
// of it and of [BMC.SetCredentials] must not overlap.
func (b *BMC) SetMachineCredentials(credentials []auth.Credential) error {
	if slices.Equal(credentials, b.machineCredentials) {
		return nil
	}
	if err := b.Accounts.SetCredentials(slices.Concat(b.Auth.Credentials, credentials)); err != nil {
		return err
	}
	b.machineCredentials = credentials
	return nil
}

// curlConfigLogin keeps a Vino's password out of the output, which is often a CI log.
func curlConfigLogin(stateDir string, credential auth.Credential) (Login, error) {
	path := filepath.Join(stateDir, curlConfigFile)
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)
	line := `user = "` + quote.Replace(credential.Name+":"+credential.Password) + "\"\n"
	return Login{Curl: []string{"-K", path}}, statefile.WriteFile(path, []byte(line))
}

// generatedLogin keeps only the hash, in a file that counts for as long as no
// other credentials are given.
func generatedLogin(path string) (Login, error) {
	// Simulators that start together share the file. Where the lock cannot be
	// made, neither can the file.
	if lock := flock.New(path + ".lock"); lock.Lock() == nil {
		defer lock.Close()
		if err := statefile.Share(lock.Path()); err != nil {
			return Login{}, err
		}
	}
	if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) {
		return Login{
			Curl: []string{"-u", GeneratedUser},
			Note: fmt.Sprintf("The password of %s is the one shown at the first start. For a new one, delete %s.", GeneratedUser, path),
		}, err
	}
	password := rand.Text()
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.DefaultCost)
	if err != nil {
		return Login{}, err
	}
	return Login{
		Curl:   []string{"-u", GeneratedUser + ":" + password},
		Note:   fmt.Sprintf("User: %s\nPassword: %s\nIt was generated, and is not shown again.", GeneratedUser, password),
		unseen: path,
	}, statefile.WriteFile(path, fmt.Appendf(nil, "%s:%s\n", GeneratedUser, hash))
}
