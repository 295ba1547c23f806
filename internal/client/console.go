package client

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/coder/websocket"

	"github.com/vino-bmc/vino-bmc/internal/bmc/console"
)

// Console is a system's serial console, which only vino-bmc serves.
type Console struct {
	client *Client
	conn   *websocket.Conn
}

// Console joins a system's console. The system need not be on.
func (c *Client) Console(s System) (*Console, error) {
	login := http.Request{Header: http.Header{}}
	if c.endpoint.User != "" {
		login.SetBasicAuth(c.endpoint.User, c.endpoint.Password)
	}
	address := c.endpoint.URL.JoinPath("ui/api/machines", url.PathEscape(s.ID), "console")
	conn, resp, err := websocket.Dial(c.ctx, address.String(), &websocket.DialOptions{ //nolint:bodyclose // Dial closes it.
		HTTPClient: c.endpoint.HTTPClient(), HTTPHeader: login.Header, Subprotocols: []string{console.RawProtocol},
	})
	switch {
	case err == nil:
		conn.SetReadLimit(maxAnswerBytes)
		return &Console{c, conn}, nil
	case resp == nil:
		return nil, explain(err)
	case resp.StatusCode == http.StatusForbidden && strings.HasPrefix(resp.Header.Get("Content-Type"), "text/plain"):
		reason, _ := io.ReadAll(resp.Body) // Dial has kept its start in memory.
		return nil, failure(statusKinds[resp.StatusCode], "the console of %s is refused: %q", s.Label(), strings.TrimSpace(string(reason)))
	default:
		return nil, failure(statusKinds[resp.StatusCode],
			"%s has no console (%s): it takes vino-bmc, and a proxy must pass WebSockets", s.Label(), resp.Status)
	}
}

// Write types. What the guest cannot receive now is lost.
func (c *Console) Write(input []byte) (int, error) {
	return len(input), c.conn.Write(c.client.ctx, websocket.MessageBinary, input)
}

// Follow copies the guest's output and reports each change of status. It
// returns only with an error.
func (c *Console) Follow(output io.Writer, changed func(console.Status)) error {
	for {
		kind, message, err := c.conn.Read(c.client.ctx)
		if err != nil {
			return c.explainEnd(err)
		}
		var update console.Update
		if kind == websocket.MessageBinary {
			_, err = output.Write(message)
		} else if err = json.Unmarshal(message, &update); update.Status != nil {
			changed(*update.Status)
		}
		if err != nil {
			return err
		}
	}
}

func (c *Console) explainEnd(err error) error {
	end, ok := errors.AsType[websocket.CloseError](err)
	switch {
	case c.client.ctx.Err() != nil:
		return context.Cause(c.client.ctx)
	case !ok:
		return failure(ErrUnreachable, "the connection to the console was lost")
	case end.Code == websocket.StatusPolicyViolation:
		return failure(ErrDenied, "%s", end.Reason)
	default:
		return failure(ErrUnreachable, "%s", end.Reason)
	}
}

// Close leaves the console.
func (c *Console) Close() error { return c.conn.Close(websocket.StatusNormalClosure, "") }
