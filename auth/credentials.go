package auth

import (
	"errors"
	"slices"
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
	var logins []login
	for _, c := range credentials {
		if c.Name == "" || c.Password == "" {
			return nil, errors.New("credentials need both a user name and a password")
		}
		next := login{c.Name, s.checker.plainSecret(c.Password)}
		if i := slices.IndexFunc(s.fixed, func(l login) bool {
			return l.name == next.name && *l.secret.right.Load() == *next.secret.right.Load()
		}); i >= 0 {
			next = s.fixed[i]
		}
		logins = append(logins, next)
	}
	return logins, nil
}
