//go:build e2e

package sushy_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
)

func TestFullStateDirectory(t *testing.T) {
	t.Parallel()
	dir, state := t.TempDir(), t.TempDir()
	hash, err := bcrypt.GenerateFromPassword([]byte("secret"), bcrypt.MinCost)
	check(t, err)
	config := write(t, dir+"/conf.py", fmt.Sprintf("SUSHY_EMULATOR_STATE_DIR = %q\nSUSHY_EMULATOR_AUTH_FILE = %q\n",
		state, write(t, dir+"/htpasswd", "admin:"+string(hash))))
	// The small disk exists only in the server's own mount namespace.
	server := harness.Start(t, exec.Command("unshare", "--mount", "sh", "-ec", `mount -t tmpfs -o size=64k state "$0"; exec "$@"`,
		state, harness.Binary(t), "sushy-emulator", "--fake", "--port", "0", "--config", config))
	c := redfishtest.Client{T: t, URL: server.URL, User: "admin", Password: "secret"}
	wantReady := func(want int) {
		t.Helper()
		client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
		resp, err := client.Get(server.URL + "/readyz")
		check(t, err)
		if resp.Body.Close(); resp.StatusCode != want {
			t.Errorf("/readyz is %d, want %d", resp.StatusCode, want)
		}
	}
	const accounts, account = root + "/AccountService/Accounts", `{"UserName": "new", "Password": "long-enough", "RoleId": "ReadOnly"}`
	wantReady(http.StatusOK)

	filler := filepath.Join(fmt.Sprintf("/proc/%d/root", server.Cmd.Process.Pid), state, "filler")
	if err := os.WriteFile(filler, make([]byte, 1<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	wantReady(http.StatusServiceUnavailable)
	c.Do(http.MethodPost, accounts, account).Want(http.StatusInsufficientStorage)
	c.Do(http.MethodPost, root+"/EventService/Subscriptions", `{"Destination": "`+server.URL+`/events", "Protocol": "Redfish"}`).Want(http.StatusInsufficientStorage)
	c.Do(http.MethodPatch, root+"/SessionService", `{"SessionTimeout": 600}`).Want(http.StatusInsufficientStorage)

	check(t, os.Remove(filler))
	wantReady(http.StatusOK)
	c.Do(http.MethodPost, accounts, account).Want(http.StatusCreated)
}
