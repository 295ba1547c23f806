package egress_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/egress"
)

func TestParse(t *testing.T) {
	for _, c := range []struct {
		policy egress.Policy
		url    string
		ok     bool
	}{
		{url: "http://127.0.0.1/a.iso?sig=1", ok: true},
		{url: "HTTPS://[::1]:8443/a", ok: true},
		{url: "file:///etc/passwd"},
		{url: "/a.iso"},
		{url: "http://"},
		{url: "http://u:secret@[bad/"},
		{url: "http://127.0.0.1/" + strings.Repeat("a", 9000)},
		{url: "http://169.254.7.7/"},
		{url: "http://[::ffff:169.254.7.7]/"},
		{url: "http://[fe80::1%25lo]/"},
		{url: "http://169.254.7.7/", policy: egress.Policy{AllowLinkLocal: true}, ok: true},
		{url: "http://127.0.0.1/", policy: egress.Policy{IPFamily: 6}},
		{url: "http://[::1]/", policy: egress.Policy{IPFamily: 4}},
		{url: "http://[::1]/", policy: egress.Policy{IPFamily: 6}, ok: true},
		{url: "http://localhost/", policy: egress.Policy{IPFamily: 6}, ok: true},
	} {
		_, err := c.policy.Parse(c.url)
		if c.ok != (err == nil) || !c.ok && (!errors.Is(err, egress.ErrRefused) || strings.Contains(err.Error(), "secret")) {
			t.Errorf("%+v.Parse(%.40q) = %v", c.policy, c.url, err)
		}
	}
}

func TestRedirectsObeyThePolicy(t *testing.T) {
	server := httptest.NewServer(http.RedirectHandler("http://[::1]:1/", http.StatusFound))
	defer server.Close()
	resp, err := egress.Policy{IPFamily: 4}.Client(nil).Get(server.URL + "/?sig=secret")
	if err == nil {
		resp.Body.Close()
	}
	if err = egress.Cause(err); !errors.Is(err, egress.ErrRefused) || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}

func TestRedact(t *testing.T) {
	if got := egress.Redact("https://u:p@host:1/a.iso?sig=1#x"); got != "https://host:1/a.iso" {
		t.Errorf("got %q", got)
	}
}
