//go:build e2e

package bench_test

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

const connections = 16

// target is a server, the credentials in its URL, and the paths to poll in turn.
type target struct {
	url   *url.URL
	paths []string
}

// systemsOf returns a target with every system of a Redfish service.
func systemsOf(b *testing.B, service *url.URL) target {
	t := target{url: service}
	for next := "/redfish/v1/Systems"; next != ""; {
		var page struct {
			Members []struct {
				ID string `json:"@odata.id"`
			}
			Next string `json:"Members@odata.nextLink"`
		}
		_, body := t.get(b, next)
		must(b, json.Unmarshal(body, &page))
		for _, member := range page.Members {
			t.paths = append(t.paths, member.ID)
		}
		next = page.Next
	}
	if len(t.paths) == 0 {
		b.Fatal("the service has no system")
	}
	return t
}

// request is written once, so that the load costs the shared cores little.
func (t target) request(b *testing.B, path string) []byte {
	req, err := http.NewRequest(http.MethodGet, "http://"+t.url.Host+path, nil)
	must(b, err)
	if password, ok := t.url.User.Password(); ok {
		req.SetBasicAuth(t.url.User.Username(), password)
	}
	// Over TLS, do as Ironic does: a handshake for each request.
	req.Close = t.url.Scheme == "https"
	var text bytes.Buffer
	must(b, req.Write(&text))
	return text.Bytes()
}

func (t target) get(b *testing.B, path string) (http.Header, []byte) {
	c := client{url: t.url}
	defer c.close()
	var body bytes.Buffer
	header, err := c.send(t.request(b, path), &body)
	must(b, err)
	return header, body.Bytes()
}

// poller returns a function that polls for as long as more says, and gives the
// requests per second. Each call goes on with the path at which the last stopped.
func (t target) poller(b *testing.B) func(more func(sent int) bool) float64 {
	requests := make([][]byte, len(t.paths))
	for i, path := range t.paths {
		requests[i] = t.request(b, path)
	}
	var next atomic.Int64
	return func(more func(sent int) bool) float64 {
		var group errgroup.Group
		began, first := time.Now(), next.Load()
		for range connections {
			group.Go(func() (err error) {
				c := client{url: t.url}
				defer c.close()
				for err == nil && more(int(next.Load()-first)) {
					_, err = c.send(requests[int(next.Add(1))%len(requests)], io.Discard)
				}
				return err
			})
		}
		must(b, group.Wait())
		return float64(next.Load()-first) / time.Since(began).Seconds()
	}
}

func (t target) eachOnce(sent int) bool { return sent < len(t.paths) }

func oneRound() func(int) bool {
	end := time.Now().Add(250 * time.Millisecond)
	return func(int) bool { return time.Now().Before(end) }
}

// client keeps one connection for as long as the server does.
type client struct {
	url    *url.URL
	conn   net.Conn
	reader bufio.Reader
}

func (c *client) send(request []byte, body io.Writer) (_ http.Header, err error) {
	if c.conn == nil {
		if c.conn, err = net.Dial("tcp", c.url.Host); err != nil {
			return nil, err
		}
		if c.url.Scheme == "https" {
			c.conn = tls.Client(c.conn, &tls.Config{InsecureSkipVerify: true, CurvePreferences: []tls.CurveID{tls.X25519}})
		}
		c.reader.Reset(c.conn)
	}
	if _, err := c.conn.Write(request); err != nil {
		return nil, err
	}
	resp, err := http.ReadResponse(&c.reader, nil)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answered %s", resp.Status)
	}
	if _, err = io.Copy(body, resp.Body); resp.Close {
		c.close()
	}
	return resp.Header, err
}

func (c *client) close() {
	if c.conn != nil {
		c.conn.Close()
		c.conn = nil
	}
}
