package sushy_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"
)

// fakeIPA receives notifications, and keeps what Metal3's reads of them.
type fakeIPA chan string

func (f fakeIPA) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	var item struct {
		UUID, Name string
		NICs       []struct{ MAC, IP string }
		Power      string `json:"power_state"`
		Device     string `json:"boot_device"`
		Pending    *struct {
			Power string `json:"power_state"`
			Time  int64  `json:"apply_time"`
		} `json:"pending_power"`
	}
	if err := json.NewDecoder(r.Body).Decode(&item); err != nil || r.Method != http.MethodPut || r.Header.Get("Content-Type") != "application/json" {
		f <- fmt.Sprint("a bad request: ", r.Method, r.Header, err)
		return
	}
	if item.Pending != nil && time.Since(time.Unix(item.Pending.Time, 0)).Abs() < time.Hour {
		item.Power += ">" + item.Pending.Power
	}
	f <- fmt.Sprint(item.UUID, item.Name, item.NICs) + " " + item.Power + " " + item.Device
}

func (f fakeIPA) want(t *testing.T, states ...string) {
	t.Helper()
	const system = "7c1d2e90-55aa-4b10-9c3e-0000000000f0sim-0[{52:54:00:7c:f0:01 192.0.2.20} {52:54:00:7c:f0:02 198.51.100.20}] "
	for _, state := range states {
		select {
		case got := <-f:
			equal(t, "the notification", got, system+state)
		case <-time.After(time.Minute):
			t.Fatalf("no notification of %s", state)
		}
	}
}

// fakeSample sends its notifications to url.
func fakeSample(url string) string {
	return string(must(os.ReadFile(sample("sushy-configs", "fake-scale.conf.py")))) + fmt.Sprintf("EXTERNAL_NOTIFICATION_URL = %q\n", url)
}

func TestDefaultFakeSystem(t *testing.T) {
	l := serve(t, load(t, nil, "--fake"))
	equal(t, "the systems", strings.Join(l.Get(systems).Members(), " "), systems+"27946b59-9e44-4fa7-8e91-f3527a1ef094")
	const fake = systems + "fake"
	l.Get(fake).Has("PowerState", "Off", "Boot/BootSourceOverrideTarget", "Hdd", "Boot/BootSourceOverrideMode", "UEFI")
	l.Get(fake + "/EthernetInterfaces/00:5c:52:31:3a:9c")
	l.tryInsert(fake+"/VirtualMedia/Cd", imageURL(t)).Want(http.StatusNoContent)
	l.reset(fake, "ForceRestart")
	l.Get(fake).Has("PowerState", "On")
}

func TestFakeSample(t *testing.T) {
	ipa := make(fakeIPA, 100)
	receiver := httptest.NewServer(ipa)
	defer receiver.Close()
	l := serve(t, loadText(t, fakeSample(receiver.URL)))
	equal(t, "the number of NICs", len(l.Get(node+"/EthernetInterfaces").Members()), 2)
	l.Get(systems+"sim-1").Has("PowerState", "On", "Boot/BootSourceOverrideTarget", "Pxe", "Boot/BootSourceOverrideMode", "Legacy")
	l.reset(systems+"sim-1", "ForceOff") // It has no notifier.

	l.Patch(node, `{"Boot": {"BootSourceOverrideTarget": "Pxe"}}`)
	ipa.want(t, "Off Pxe")
	l.reset(node, "On")
	ipa.want(t, "Off>On Pxe", "On Pxe")
	l.reset(node, "On")
	l.reset(node, "ForceRestart")
	ipa.want(t, "On>Off Pxe", "Off>On Pxe", "On Pxe")
	l.reset(node, "GracefulShutdown")
	ipa.want(t, "On>Off Pxe", "Off Pxe")

	l.Patch(node, `{"Boot": {"BootSourceOverrideTarget": "Cd", "BootSourceOverrideEnabled": "Once"}}`)
	l.reset(node, "On")
	ipa.want(t, "Off Cd", "Off>On Cd", "On Hdd")
	l.reset(node, "GracefulRestart")
	ipa.want(t, "On>Off Hdd", "Off>On Hdd", "On Hdd")
	l.stop()
	equal(t, "the number of further notifications", len(ipa), 0)
}

func TestNotificationsOverMutualTLS(t *testing.T) {
	ipa := make(fakeIPA, 100)
	receiver := httptest.NewUnstartedServer(ipa)
	receiver.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	receiver.StartTLS()
	defer receiver.Close()
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(receiver.TLS.Certificates[0].PrivateKey))})
	l := serve(t, loadText(t, fakeSample(receiver.URL)+fmt.Sprintf(
		"EXTERNAL_NOTIFICATION_CAFILE = EXTERNAL_NOTIFICATION_CERTFILE = %q\nEXTERNAL_NOTIFICATION_KEYFILE = %q",
		certificateFile(t, receiver), file(t, string(key)))))
	l.reset(node, "On")
	ipa.want(t, "Off>On Hdd", "On Hdd")
}

func TestAStalledReceiverHoldsNothingUp(t *testing.T) {
	stalled, release := make(chan context.Context, 100), make(chan struct{})
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // Only then does the context end when the sender leaves.
		stalled <- r.Context()
		<-release
	}))
	defer receiver.Close()
	defer close(release)
	l := serve(t, loadText(t, fakeSample(receiver.URL)))
	l.reset(node, "On")
	first := <-stalled
	for range 20 {
		l.reset(node, "ForceRestart")
	}
	if first.Err() != nil {
		t.Error("the resets waited until a notification had timed out")
	}
}

func TestSavedStateWinsOverTheFile(t *testing.T) {
	text := fmt.Sprintf(`S_FAKE_DRIVER = True
S_FAKE_SYSTEMS = [{'uuid': '7C1D2E90-55AA-4B10-9C3E-0000000000F0', 'name': '<a&b>', 'secure_boot': True}]
S_STATE_DIR = %q
`, t.TempDir())
	const system = systems + "7C1D2E90-55AA-4B10-9C3E-0000000000F0"
	l := serve(t, loadText(t, text))
	l.Get(system+"/SecureBoot").Has("SecureBootEnable", "true")
	l.Patch(system, `{"Boot": {"BootSourceOverrideTarget": "Pxe", "BootSourceOverrideMode": "Legacy"}}`)
	l.reset(system, "On")
	l.stop()

	serve(t, loadText(t, text)).Get(system).
		Has("Name", "<a&b>", "PowerState", "On", "Boot/BootSourceOverrideTarget", "Pxe", "Boot/BootSourceOverrideMode", "Legacy")
	serve(t, loadText(t, text+"S_NO_MEMOIZE = True")).Get(system).Has("PowerState", "Off")
}

func TestTheFileDecidesWhichSystemsAreKept(t *testing.T) {
	const a, b = "7c1d2e90-55aa-4b10-9c3e-0000000000f0", "7c1d2e90-55aa-4b10-9c3e-0000000000f1"
	dir := t.TempDir()
	start := func(list, more string) *lab {
		list = strings.NewReplacer("A", "'uuid': '"+a+"'", "B", "'uuid': '"+b+"'").Replace(list)
		return serve(t, loadText(t, fmt.Sprintf("S_FAKE_DRIVER = True\nS_STATE_DIR = %q\nS_FAKE_SYSTEMS = %s\n%s", dir, list, more)))
	}
	const both = "[{A, 'name': 'a'}, {B, 'name': 'b', 'power_state': 'On'}]"
	l := start(both, "S_ALLOWED_INSTANCES = ['"+a+"']")
	l.reset(systems+a, "On")
	l.tryInsert(systems+a+"/VirtualMedia/Cd", imageURL(t)).Want(http.StatusNoContent)
	l.stop()
	start(both, "S_ALLOWED_INSTANCES = ['"+b+"']").stop()

	l = start(both, "")
	l.Get(systems+a+"/VirtualMedia/Cd").Has("Inserted", "true")
	l.Get(systems+b).Has("PowerState", "On")
	l.stop()

	l = start("[{A, 'name': 'b', 'nics': [{'mac': '52:54:00:7c:f0:09'}]}]", "")
	equal(t, "the systems", strings.Join(l.Get(systems).Members(), " "), systems+a)
	l.Get(systems+a).Has("Name", "b", "PowerState", "On")
	l.Get(systems + a + "/EthernetInterfaces/52:54:00:7c:f0:09")
}
