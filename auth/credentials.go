package auth

import (
	"cmp"
	"errors"
)

// SetCredentials replaces [Options.Credentials]. Sessions end if their password is gone.
func (s *Store) SetCredentials(credentials []Credential) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	logins, err := s.fixedLogins(credentials)
	if err != nil {
		return err
	}
	s.fixed = logins
	s.publish("")
	return nil
}

// fixedLogins keeps the secret of a credential that stays, and so its sessions.
func (s *Store) fixedLogins(credentials []Credential) ([]login, error) {
	type key struct {
		name     string
		password digest
	}
	known := map[key]*secret{}
	for _, l := range s.fixed {
		known[key{l.name, *l.secret.right.Load()}] = l.secret
	}
	var logins []login
	for _, c := range credentials {
		if c.Name == "" || c.Password == "" {
			return nil, errors.New("credentials need both a user name and a password")
		}
		secret := cmp.Or(known[key{c.Name, s.checker.digest(c.Password)}], s.checker.plainSecret(c.Password))
		logins = append(logins, login{c.Name, secret, c.System})
	}
	return logins, nil
}
