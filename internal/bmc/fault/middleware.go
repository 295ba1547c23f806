package fault

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/caller"
	"github.com/vino-bmc/vino-bmc/internal/server"
	"github.com/vino-bmc/vino-bmc/redfish"
)

// Wrap returns the service with the rules in front of it.
func (in *Injector) Wrap(service *redfish.Service) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var t *target
		if !in.table.idle() {
			t = in.aim(service.Describe(r), r)
		}
		if t == nil {
			service.ServeHTTP(w, r)
			return
		}
		t.Context = context.WithValue(r.Context(), targetKey{}, t)
		in.serve(w, r.WithContext(t.Context), t, service)
	})
}

// aim returns nil for a request that the service will turn away as a stranger's:
// that must neither use a rule up nor learn from it which machines exist. Nor
// must watching a machine use up what was meant for its provisioner.
func (in *Injector) aim(e redfish.Exchange, r *http.Request) *target {
	if caller.DashboardRead(e.Method, e.Client) {
		return nil
	}
	c, err := caller.Identify(in.opts.Auth, r)
	switch {
	case caller.CheckOrigin(in.opts.Auth, r) != nil, err != nil && !precedesLogin(e), err == nil && e.System != "" && !c.Sees(e.System):
		return nil
	case err == nil:
		e.User = c.Name
	}
	t := &target{Exchange: e, paths: spellings(e)}
	if body := readAhead(r); strings.HasSuffix(e.Route, "/ComputerSystem.Reset") {
		var reset struct{ ResetType string }
		_ = json.Unmarshal(body, &reset) // The service refuses a bad body.
		t.resetType = reset.ResetType
	}
	return t
}

// precedesLogin reports whether clients send this before they have credentials to show.
func precedesLogin(e redfish.Exchange) bool {
	return e.Route == "/redfish" || e.Route == "/redfish/v1" ||
		e.Method == http.MethodPost && strings.HasSuffix(e.Route, "/Sessions")
}

func spellings(e redfish.Exchange) []string {
	paths := []string{strings.TrimRight(e.Path, "/")}
	segments := strings.Split(paths[0], "/")
	if i := slices.Index(strings.Split(e.Route, "/"), "{system}"); e.System != "" && i >= 0 && i < len(segments) {
		for _, id := range []string{e.System, e.SystemName} {
			segments[i] = id
			paths = append(paths, strings.Join(segments, "/"))
		}
	}
	return paths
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

func (in *Injector) serve(w http.ResponseWriter, r *http.Request, t *target, service http.Handler) {
	var last armed
	for _, last = range in.table.fire(t, (*Rule).actsOnRequest) {
		in.record(t, last)
		if !wait(r.Context(), time.Duration(last.Delay)) {
			in.Observe(t.Exchange)
			panic(http.ErrAbortHandler)
		}
		if last.ExpireSessions {
			in.opts.Auth.ExpireSessions()
		}
	}
	switch {
	case last.Status != 0:
		t.Status = last.Status
		t.MessageID, t.Message = answer(w, r, last.Rule)
		in.Observe(t.Exchange)
	case last.Drop == dropBefore:
		in.Observe(t.Exchange)
		panic(http.ErrAbortHandler) // net/http closes the connection, and logs nothing.
	case last.Drop == dropAfter:
		t.dropped = true
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		service.ServeHTTP(&void{http.Header{}, cancel}, r.WithContext(ctx))
		panic(http.ErrAbortHandler)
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

// void swallows an answer. It ends the request as the answer begins, since an
// event stream would never end by itself.
type void struct {
	header http.Header
	end    context.CancelFunc
}

func (v *void) Header() http.Header { return v.header }
func (v *void) WriteHeader(int)     { v.end() }

func (v *void) Write(p []byte) (int, error) {
	v.end()
	return len(p), nil
}
