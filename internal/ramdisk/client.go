package ramdisk

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/activity"
	"github.com/vino-bmc/vino-bmc/internal/egress"
)

const (
	// callTimeout is long because it includes the wait for a connection, and
	// because the answer to a lookup cannot be had twice.
	callTimeout = 5 * time.Minute
	// maxCalls keeps a thousand machines that boot together from swamping one Ironic.
	maxCalls       = 32
	idleConnection = 4 * time.Second // less than Apache allows, which fronts Metal3's Ironic
	maxAnswerBytes = 16 << 20        // a lookup's answer may hold the config drive
	maxClients     = 16
	maxLine        = 400
)

// clients lets the agents that trust the same certificates share connections.
type clients struct {
	policy egress.Policy

	mu      sync.Mutex
	byTrust map[trust]*http.Client
}

func (c *clients) get(t trust) *http.Client {
	c.mu.Lock()
	defer c.mu.Unlock()
	if client := c.byTrust[t]; client != nil {
		return client
	}
	config := &tls.Config{InsecureSkipVerify: t.Insecure}
	if t.CA != "" {
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM([]byte(t.CA))
	}
	client := c.policy.Client(config)
	transport := client.Transport.(*http.Transport)
	transport.DisableKeepAlives, transport.IdleConnTimeout = false, idleConnection
	transport.MaxConnsPerHost, transport.MaxIdleConnsPerHost = maxCalls, maxCalls
	if c.byTrust == nil || len(c.byTrust) == maxClients {
		c.byTrust = map[trust]*http.Client{}
	}
	c.byTrust[t] = client
	return client
}

func (c *clients) closeIdle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, client := range c.byTrust {
		client.CloseIdleConnections()
	}
}

// request is a call of an agent's.
type request struct {
	method, url string
	body        []byte
	versioned   bool
	trust       trust
	// localHost, if set, receives the address from which the call was made.
	localHost *string

	summary string
	routine bool
}

// send makes a call and records it. An error quotes neither the URL nor the answer,
// as both may hold a secret.
func (a *agent) send(r request) (answer []byte, status int, err error) {
	u, err := a.service.opts.Policy.Parse(r.url)
	if err != nil {
		return nil, 0, err
	}
	call := activity.Record{
		Start: time.Now(), Verb: r.method, Target: u.Path, Summary: r.summary,
		Client: "ramdisk to Ironic", Remote: net.JoinHostPort(u.Hostname(), u.Port()),
	}
	answer, call.Status, err = a.exchange(r)
	// Tries that fail repeat like reads, and must not push the rest out of a timeline.
	call.Reads = r.routine || r.method == http.MethodGet || err != nil
	if a.ctx.Err() == nil || err == nil {
		a.record(call, err)
	}
	return answer, call.Status, err
}

// record reports a call, which has ended with err.
func (a *agent) record(call activity.Record, err error) {
	call.UUID, call.Machine, call.Duration = a.guest.UUID, a.guest.Name, time.Since(call.Start)
	if call.Outcome = activity.OK; err != nil {
		call.Outcome, call.Message = activity.Failed, err.Error()
	}
	a.service.opts.Report(call)
}

func (a *agent) exchange(r request) (answer []byte, status int, err error) {
	ctx, cancel := context.WithTimeout(a.ctx, callTimeout)
	defer cancel()
	if r.localHost != nil {
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
			*r.localHost, _, _ = net.SplitHostPort(info.Conn.LocalAddr().String())
		}})
	}
	req, err := http.NewRequestWithContext(ctx, r.method, r.url, bytes.NewReader(r.body))
	if err != nil {
		return nil, 0, egress.Cause(err)
	}
	if r.body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if r.versioned {
		req.Header.Set("X-OpenStack-Ironic-API-Version", apiVersion)
	}
	resp, err := a.service.clients.get(r.trust).Do(req)
	if err != nil {
		return nil, 0, egress.Cause(err)
	}
	defer resp.Body.Close()
	answer, err = io.ReadAll(io.LimitReader(resp.Body, maxAnswerBytes+1))
	switch status = resp.StatusCode; {
	case status/100 != 2:
		return nil, status, fmt.Errorf("the server answered %d %s", status, http.StatusText(status))
	case err != nil:
		return nil, status, err
	case len(answer) > maxAnswerBytes:
		return nil, status, errors.New("the answer is too long")
	}
	return answer, status, nil
}

// clip bounds a text that another program chose.
func clip(text string) string {
	if len(text) <= maxLine {
		return text
	}
	return strings.ToValidUTF8(text[:maxLine], "") + "…"
}
