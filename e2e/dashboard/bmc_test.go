//go:build e2e

package dashboard_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
)

const password = "long-enough"

// bmc is a server, and its administrator's client.
type bmc struct {
	*harness.Server
	admin redfishtest.Client
}

func startBMC(t *testing.T, args ...string) bmc {
	t.Helper()
	users := filepath.Join(t.TempDir(), "users")
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	if err == nil {
		err = os.WriteFile(users, fmt.Appendf(nil, "admin:%s\n", hash), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	server := harness.Serve(t, append(args, "--auth-file", users)...)
	return bmc{server, redfishtest.Client{T: t, URL: server.URL, User: "admin", Password: password}}
}

// addAccount takes any further properties as JSON members, and returns the account's URI.
func (s bmc) addAccount(name, role string, more ...string) string {
	s.admin.T.Helper()
	members := append([]string{fmt.Sprintf(`"UserName":%q,"Password":%q,"RoleId":%q`, name, password, role)}, more...)
	created := s.admin.Do(http.MethodPost, "/redfish/v1/AccountService/Accounts", "{"+strings.Join(members, ",")+"}")
	return created.Want(http.StatusCreated).Header.Get("Location")
}

func (s bmc) powerOn(name string) {
	s.admin.T.Helper()
	s.admin.Post("/redfish/v1/Systems/"+name+"/Actions/ComputerSystem.Reset", `{"ResetType":"On"}`)
}

// visit opens a browser, and signs in.
func (s bmc) visit(t *testing.T, user, fragment string) tab {
	t.Helper()
	b := newTab(t)
	b.open(s.URL + "/ui/" + fragment)
	b.signIn(user, password)
	b.see("#liveness", "Live")
	return b
}
