package web

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/caller"
)

const (
	// relayPath precedes the path of a Redfish request.
	relayPath   = "/ui/api/relay"
	answersPath = "/ui/api/answers/"

	// relayWait is how long a write may hold its connection.
	relayWait = 500 * time.Millisecond
	// answerLife allows for a hidden tab, whose timers run once a minute.
	answerLife      = 5 * time.Minute
	maxRelayedBytes = 64 << 10
	// maxRelayed bounds the unanswered writes of one account.
	maxRelayed = 256
)

var errTooManyWrites = errors.New("too many changes of this account are under way")

// relay passes the page's writes on to Redfish, and keeps the answers of slow
// ones for the page to fetch. A browser has six connections to a server for all
// its windows, and an insert would hold one for as long as it downloads.
type relay struct {
	redfish http.Handler
	logger  *slog.Logger
	running *sync.WaitGroup

	mu      sync.Mutex
	answers map[answerKey]*answer
	pending map[string]int // by account
}

type answerKey struct{ account, id string }

// answer is a [http.ResponseWriter] that records. It is complete once done is closed.
type answer struct {
	done   chan struct{}
	header http.Header
	status int
	body   bytes.Buffer
}

func (a *answer) Header() http.Header         { return a.header }
func (a *answer) WriteHeader(status int)      { a.status = status }
func (a *answer) Write(p []byte) (int, error) { return a.body.Write(p) }

// send answers as Redfish does or, if that takes long, with 202 and where to ask again.
func (rl *relay) send(w http.ResponseWriter, r *http.Request, c caller.Caller) error {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRelayedBytes))
	if err != nil {
		http.Error(w, "the request cannot be read: "+err.Error(), http.StatusBadRequest)
		return nil
	}
	inner := r.Clone(context.WithoutCancel(r.Context()))
	inner.URL.Path, inner.URL.RawPath = strings.TrimPrefix(r.URL.Path, relayPath), ""
	inner.Body = io.NopCloser(bytes.NewReader(body))

	key := answerKey{c.ID, rand.Text()}
	a, err := rl.begin(key)
	if err != nil {
		return err
	}
	rl.running.Go(func() {
		defer rl.end(key, a)
		rl.serve(a, inner)
	})
	select {
	case <-a.done:
		rl.forget(key)
	case <-time.After(relayWait):
	}
	a.reply(w, key)
	return nil
}

// collect is send's answer, asked for again.
func (rl *relay) collect(w http.ResponseWriter, r *http.Request, c caller.Caller) error {
	key := answerKey{c.ID, r.PathValue("id")}
	rl.mu.Lock()
	a := rl.answers[key]
	rl.mu.Unlock()
	if a == nil {
		http.Error(w, "the outcome is no longer known; the service may have restarted", http.StatusGone)
	} else {
		a.reply(w, key)
	}
	return nil
}

func (a *answer) reply(w http.ResponseWriter, key answerKey) {
	select {
	case <-a.done:
		maps.Copy(w.Header(), a.header.Clone())
		w.WriteHeader(a.status)
		_, _ = w.Write(a.body.Bytes()) // The client may have gone.
	default:
		w.Header().Set("Location", answersPath+key.id)
		w.WriteHeader(http.StatusAccepted)
	}
}

// serve recovers as an HTTP server does, since a fault rule drops a connection by a panic.
func (rl *relay) serve(a *answer, r *http.Request) {
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		if err, _ := cause.(error); !errors.Is(err, http.ErrAbortHandler) {
			rl.logger.Error("request failed", "method", r.Method, "path", r.URL.Path, "error", fmt.Sprint(cause))
		}
		a.body.Reset()
		http.Error(a, "the request got no answer", http.StatusBadGateway)
	}()
	rl.redfish.ServeHTTP(a, r)
}

func (rl *relay) begin(key answerKey) (*answer, error) {
	rl.mu.Lock()
	defer rl.mu.Unlock()
	if rl.pending[key.account] >= maxRelayed {
		return nil, errTooManyWrites
	}
	rl.pending[key.account]++
	rl.answers[key] = &answer{done: make(chan struct{}), header: http.Header{}, status: http.StatusOK}
	return rl.answers[key], nil
}

func (rl *relay) end(key answerKey, a *answer) {
	rl.mu.Lock()
	defer rl.mu.Unlock()
	if rl.pending[key.account]--; rl.pending[key.account] == 0 {
		delete(rl.pending, key.account)
	}
	close(a.done)
	time.AfterFunc(answerLife, func() { rl.forget(key) })
}

func (rl *relay) forget(key answerKey) {
	rl.mu.Lock()
	defer rl.mu.Unlock()
	delete(rl.answers, key)
}
