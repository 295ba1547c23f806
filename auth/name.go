package auth

import (
	"fmt"
	"strings"
)

// CheckFileUser reports whether an htpasswd file can hold a user of this name.
// The error is [ErrName].
func CheckFileUser(name string) error {
	if strings.HasPrefix(name, "#") {
		return fmt.Errorf(`%w: it must not start with "#", which begins a comment in an htpasswd file`, ErrName)
	}
	return checkName(name)
}
