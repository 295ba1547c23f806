package fault

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/activity"
	"github.com/vino-bmc/vino-bmc/internal/activity/httprecord"
	"github.com/vino-bmc/vino-bmc/internal/caller"
	"github.com/vino-bmc/vino-bmc/internal/server"
	"github.com/vino-bmc/vino-bmc/redfish"
)

// Wrap returns the service with the rules for HTTP in front of it. accounts has the service's sessions.
func (in *Injector) Wrap(service *redfish.Service, accounts *auth.Store) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !in.table.idle() {
			if record := service.Describe(r); identify(accounts, &record, r) {
				in.serve(w, r.WithContext(activity.NewContext(r.Context(), &record)), &record, service, accounts)
				return
			}
		}
		service.ServeHTTP(w, r)
	})
}

// identify adds the user to a record, and reports whether rules apply to the
// request. They do not if the service will deny it, since such a client must
// neither use up a rule nor learn from one which machines exist. They do not
// apply to the dashboard's reads either, which would use up what was meant for
// the client under test.
func identify(accounts *auth.Store, record *activity.Record, r *http.Request) bool {
	if record.Refresh || caller.CheckOrigin(accounts, r) != nil {
		return false
	}
	c, err := caller.Identify(accounts, r)
	if err != nil {
		return precedesLogin(record)
	}
	record.User = c.Name
	return record.UUID == "" || c.Sees(record.UUID)
}

// precedesLogin reports whether clients send this before they have credentials to show.
func precedesLogin(r *activity.Record) bool {
	return r.Route == "/redfish" || r.Route == "/redfish/v1" ||
		r.Verb == http.MethodPost && strings.HasSuffix(r.Route, "/Sessions")
}

// readAhead returns the start of the body, and leaves all of it to be read
// again. A delay could otherwise outlast the server's deadline for the body,
// and would not notice that the client has left.
func readAhead(r *http.Request) []byte {
	const limit = 1 << 20
	if r.Body == http.NoBody {
		return nil
	}
	head, err := io.ReadAll(io.LimitReader(r.Body, limit))
	r.Body = replay{bytes.NewReader(head), err, r.Body}
	return head
}

// replay gives what was read ahead, then the error that ended that or else the rest.
type replay struct {
	head *bytes.Reader
	err  error
	io.ReadCloser
}

func (r replay) Read(p []byte) (int, error) {
	switch {
	case r.head.Len() > 0:
		return r.head.Read(p)
	case r.err != nil:
		return 0, r.err
	}
	return r.ReadCloser.Read(p)
}

func (in *Injector) serve(w http.ResponseWriter, r *http.Request, record *activity.Record, service http.Handler, accounts *auth.Store) {
	var reset struct{ ResetType string }
	if body := readAhead(r); strings.HasSuffix(record.Route, "/ComputerSystem.Reset") {
		_ = json.Unmarshal(body, &reset) // The service refuses a bad body.
	}
	// report is for a request that does not reach the service.
	report := func(status int) { in.opts.Report(httprecord.End(*record, status)) }
	var last activeRule
	for _, last = range in.table.fire(record, reset.ResetType, (*Rule).actsOnRequest) {
		in.record(record, last)
		if !wait(r.Context(), time.Duration(last.Delay)) {
			report(0)
			panic(http.ErrAbortHandler)
		}
		if last.ExpireSessions {
			accounts.ExpireSessions()
		}
	}
	if last.Status == 0 && last.Drop != dropBefore {
		in.table.wake(record)
	}
	switch {
	case last.Status != 0:
		record.MessageID, record.Message = answer(w, r, last.Rule)
		report(last.Status)
	case last.Drop == dropBefore:
		report(0)
		panic(http.ErrAbortHandler) // net/http closes the connection, and logs nothing.
	case last.Drop == dropAfter:
		record.Outcome = activity.Unanswered
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		service.ServeHTTP(&discardWriter{http.Header{}, cancel}, r.WithContext(ctx))
		panic(http.ErrAbortHandler)
	case len(last.Show) > 0:
		r.Header.Del("If-None-Match")
		service.ServeHTTP(showWriter{w, last.Show}, r)
	default:
		service.ServeHTTP(w, r)
	}
}

// wait returns false if the client left. A server that shuts down cuts it short.
func wait(ctx context.Context, d time.Duration) bool {
	if d == 0 {
		return true
	}
	select {
	case <-time.After(d):
	case <-server.Draining(ctx):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// discardWriter discards an answer. It ends the request as the answer begins, since an
// event stream would never end by itself.
type discardWriter struct {
	header http.Header
	end    context.CancelFunc
}

func (w *discardWriter) Header() http.Header { return w.header }
func (w *discardWriter) WriteHeader(int)     { w.end() }

func (w *discardWriter) Write(p []byte) (int, error) {
	w.end()
	return len(p), nil
}
