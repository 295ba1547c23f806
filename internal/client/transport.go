package client

import (
	"net/http"
	"strings"
	"sync/atomic"
)

const maxAnswerBytes = 64 << 20

// transport makes up for what gofish leaves out: credentials for the root,
// connections that are used again, and a limit on answers.
type transport struct {
	next           http.RoundTripper
	user, password string
	// token takes the password's place. It is set while no request is in flight.
	token string
	// wantsSession is set by a 401 that does not offer Basic authentication.
	wantsSession atomic.Bool
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Close = false
	r.Header.Set("User-Agent", "vino-bmc")
	r.Header.Set("OData-Version", "4.0")
	switch {
	case t.token != "":
		r.Header.Set("X-Auth-Token", t.token)
	case t.user != "" && !t.wantsSession.Load():
		r.SetBasicAuth(t.user, t.password)
	}
	resp, err := t.next.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	challenges := strings.ToLower(strings.Join(resp.Header.Values("WWW-Authenticate"), ","))
	if resp.StatusCode == http.StatusUnauthorized && !strings.Contains(challenges, "basic") {
		t.wantsSession.Store(true)
	}
	resp.Body = http.MaxBytesReader(nil, resp.Body, maxAnswerBytes)
	return resp, nil
}
