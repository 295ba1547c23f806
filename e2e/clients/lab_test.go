//go:build e2e

// Package clients_test runs the clients that labs use against the real binary.
// The machines are simulated: other suites show what a request does to a guest.
package clients_test

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
)

const (
	user, password = "admin", "password"

	root    = "/redfish/v1"
	system  = root + "/Systems/sim-0"
	manager = root + "/Managers/sim-0"
	chassis = root + "/Chassis/sim-0"
	cd      = system + "/VirtualMedia/Cd"
	entries = system + "/LogServices/EventLog/Entries"
	// added is the first account that a client creates.
	added = root + "/AccountService/Accounts/1"

	target, enabled = "Boot/BootSourceOverrideTarget", "Boot/BootSourceOverrideEnabled"
)

// lab is a BMC with TLS, as these clients expect, and an image server.
type lab struct {
	redfishtest.Client
	address *url.URL
	image   string
}

func newLab(t *testing.T, machines string) lab {
	t.Helper()
	t.Parallel()
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	check(t, err)
	accounts := filepath.Join(t.TempDir(), "htpasswd")
	check(t, os.WriteFile(accounts, append([]byte(user+":"), hash...), 0o600))
	server := harness.Serve(t, "--simulate="+machines, "--tls", "--auth-file", accounts)
	address, err := url.Parse(server.URL)
	check(t, err)

	images := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(strings.Repeat("disc", 1024))) // A cut image fails the insert.
	}))
	t.Cleanup(images.Close)
	trusting := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	return lab{redfishtest.Client{T: t, URL: server.URL, User: user, Password: password, Next: trusting}, address, images.URL + "/install.iso"}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// An effect is a resource, and then pairs of a property and its value.
type effect []string

func (l lab) shows(e effect) {
	l.T.Helper()
	if len(e) > 0 {
		l.Get(e[0]).Has(e[1:]...)
	}
}
