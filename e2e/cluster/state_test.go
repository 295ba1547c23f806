//go:build e2e

package cluster_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
)

func TestAccountsGoWithTheirVino(t *testing.T) {
	k := startKubelet(t)
	k.add("tenant", node{name: "a"})
	c := startController(t)
	dir := k.nodes["a"].dir
	// store makes an account and a subscription, and returns that account.
	store := func(l *lab) login {
		t.Helper()
		admin := loginOf(t, l.bmh("a", "worker-0"))
		for path, body := range map[string]string{
			"AccountService/Accounts":    `{"UserName": "guest", "Password": "a-guest-password", "RoleId": "Operator"}`,
			"EventService/Subscriptions": `{"Destination": "http://127.0.0.1:` + harness.FreePort(t) + `/", "Protocol": "Redfish"}`,
		} {
			request, err := http.NewRequest(http.MethodPost, fmt.Sprintf("http://%s:%d/redfish/v1/%s", k.nodes["a"].address, k.port, path), strings.NewReader(body))
			must(t, err)
			request.SetBasicAuth(admin.username, admin.password)
			request.Header.Set("Content-Type", "application/json")
			response, err := redfishtest.Plain.Do(request)
			must(t, err)
			must(t, errors.Join(response.Body.Close(), unless(response.StatusCode == http.StatusCreated, "POST %s: %s", path, response.Status)))
		}
		return login{admin.address, "guest", "a-guest-password"}
	}
	expectNothingStored := func() {
		t.Helper()
		files, _ := filepath.Glob(filepath.Join(dir, "*.json"))
		for _, file := range files {
			data, err := os.ReadFile(file)
			must(t, errors.Join(err, unless(!strings.Contains(string(data), "guest") && !strings.Contains(string(data), "127.0.0.1"), "%s holds %s", file, data)))
		}
	}

	first := k.newLab("tenant", 1).create()
	first.awaitReady(1)
	guest := store(first)
	t.Log("They outlast an agent.")
	must(t, api.Delete(t.Context(), podOn(t, "a")))
	podOn(t, "a")
	await(t, guest.works)

	t.Log("A Vino that goes behind its agent's back leaves them, but not to the next.")
	old := podOn(t, "a")
	c.stop(syscall.SIGTERM)
	patch(t, &first.Vino, letGo)
	first.delete()
	startController(t)
	second := k.newLab("tenant", 1).create()
	await(t, func() error { return unless(podOn(t, "a").UID != old.UID, "the agent is the first Vino's") })
	await(t, loginOf(t, second.bmh("a", "worker-0")).works)
	must(t, contains(fmt.Sprint(guest.works()), "401"))
	expectNothingStored()

	t.Log("A deletion removes them.")
	store(second)
	second.delete()
	second.awaitGone()
	expectNothingStored()
}
