package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/stmcginnis/gofish"
	"github.com/stmcginnis/gofish/common"
)

// A Client talks to one service, for as long as its context lasts.
type Client struct {
	ctx       context.Context // gofish binds it to the connection too.
	endpoint  Endpoint
	api       *gofish.APIClient
	transport *transport
	// session is the link that logs out, if the client had to log in.
	session string
}

// Connect reads the service's root.
func Connect(ctx context.Context, e Endpoint) (*Client, error) {
	httpClient := e.HTTPClient()
	c := &Client{ctx: ctx, endpoint: e, transport: &transport{next: httpClient.Transport, user: e.User, password: e.Password}}
	httpClient.Transport = c.transport
	config := gofish.ClientConfig{Endpoint: e.URL.String(), HTTPClient: httpClient, MaxConcurrentRequests: parallelReads}
	var err error
	if c.api, err = gofish.ConnectContext(ctx, config); err != nil && c.transport.wantsSession.Load() {
		c.api, err = gofish.ConnectContext(ctx, config) // This time without Basic credentials.
	}
	switch err = explain(err); {
	case err == nil:
		return c, nil
	case errors.Is(err, ErrDenied), errors.Is(err, ErrUnreachable), ctx.Err() != nil:
		return nil, fmt.Errorf("%s: %w", e.URL, err)
	}
	return nil, failure(ErrUnreachable, "%s is not a Redfish service: %v", e.URL, err)
}

// logIn opens a session if the service has turned Basic credentials away
// without offering that scheme. Otherwise the password is wrong, and a second
// try would only bring a lockout closer.
func (c *Client) logIn() bool {
	if c.endpoint.User == "" || !c.transport.wantsSession.Load() {
		return false
	}
	token, err := c.api.Service.CreateSession(c.endpoint.User, c.endpoint.Password)
	if err != nil {
		return false
	}
	c.transport.token, c.session = token.Token, token.Session
	return true
}

// Close logs out, even after the context has ended: a BMC allows only a few sessions.
func (c *Client) Close() {
	if c.session == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.ctx), 5*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodDelete, c.endpoint.URL.String()+local(c.session), nil)
	if err != nil {
		return
	}
	if resp, err := c.api.HTTPClient.Do(req); err == nil { // Otherwise it expires.
		resp.Body.Close()
	}
}

// local reduces a link to what follows the endpoint. A service behind a proxy
// or NAT may write links with another host or prefix than it is reached by.
func local(link string) string {
	if u, err := url.Parse(link); err == nil {
		link = u.RequestURI()
	}
	return link[max(strings.Index(link, "/redfish/"), 0):]
}

// get reads a resource, and returns its ETag.
func (c *Client) get(link string, into any) (etag string, err error) {
	resp, err := c.api.Get(local(link))
	if err != nil {
		return "", explain(err)
	}
	return resp.Header.Get("ETag"), decode(resp, into)
}

// decode skips a property of the wrong type. gofish's own resources refuse the
// whole answer for one, and real BMCs have many.
func decode(resp *http.Response, into any) error {
	defer resp.Body.Close()
	err := json.NewDecoder(resp.Body).Decode(into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); err == nil || ok && mismatch.Field != "" {
		return nil
	}
	return fmt.Errorf("the answer for %s is not a Redfish resource: %w", resp.Request.URL.EscapedPath(), err)
}

// post invokes an action, and waits until it is done.
func (c *Client) post(target string, body any) error {
	resp, err := c.api.Post(local(target), body)
	if err != nil {
		return explain(err)
	}
	return c.finish(resp)
}

// patch changes a resource. Some BMCs demand its ETag, and others refuse their
// own. The changes made here do not depend on what was read, so a refused ETag is left out.
func (c *Client) patch(link string, body any) error {
	etag, err := c.get(link, &struct{}{})
	if err != nil {
		return err
	}
	headers := map[string]string{}
	if etag != "" {
		headers["If-Match"] = etag
	}
	resp, err := c.api.PatchWithHeaders(local(link), body, headers) //nolint:bodyclose // gofish returns no answer with an error.
	if hasStatus(err, http.StatusPreconditionFailed) {
		resp, err = c.api.Patch(local(link), body) //nolint:bodyclose // finish closes it.
	}
	if err != nil {
		return explain(err)
	}
	return c.finish(resp)
}

// resource is what all resources have. A mere link has no ID.
type resource struct {
	Path string `json:"@odata.id"`
	ID   string `json:"Id"`
	Name string
}

// action is where an action is posted, if the resource has it.
type action = common.ActionTarget

// maxMembers ends a collection whose pages never do.
const maxMembers = 1 << 20

// members reads all pages of a collection.
func members[T any](c *Client, link string) (all []T, _ error) {
	for seen := map[string]bool{}; link != "" && !seen[link]; {
		var page struct {
			Members []T
			Next    string `json:"Members@odata.nextLink"`
		}
		if _, err := c.get(link, &page); err != nil {
			return nil, err
		}
		if all = append(all, page.Members...); len(all) > maxMembers {
			return nil, fmt.Errorf("the collection has more than %d members", maxMembers)
		}
		seen[link], link = true, page.Next
	}
	return all, nil
}

// pause waits between two polls: briefly at first, and then up to two seconds.
func (c *Client) pause(polls int) error {
	select {
	case <-time.After(min(50*time.Millisecond<<min(polls, 6), 2*time.Second)):
		return nil
	case <-c.ctx.Done():
		return context.Cause(c.ctx)
	}
}
