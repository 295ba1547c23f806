package vm_test

import (
	"context"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

func TestAFailedDownloadLeavesNothing(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "an error page", code) }
	}
	sends := func(length string, bytes int, then func(*http.Request)) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if length != "" {
				w.Header().Set("Content-Length", length)
			}
			_, _ = w.Write(make([]byte, bytes))
			w.(http.Flusher).Flush()
			then(r)
		}
	}
	ends, hangs := func(*http.Request) {}, func(r *http.Request) { <-r.Context().Done() }
	cuts := func(*http.Request) { panic(http.ErrAbortHandler) }

	const mib = 1 << 20
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		kind    error
		text    string
	}{
		"404":                  {status(404), vm.ErrInvalid, "404"},
		"503":                  {status(503), vm.ErrImageServer, "503"},
		"206":                  {status(206), vm.ErrImageServer, "206"},
		"empty":                {sends("0", 0, ends), vm.ErrInvalid, "empty"},
		"shorter than stated":  {sends("1000", 10, ends), vm.ErrImageServer, "before the end"},
		"cut while chunked":    {sends("", 10, cuts), vm.ErrImageServer, "before the end"},
		"stalled body":         {sends("1000", 10, hangs), vm.ErrImageServer, "sent nothing"},
		"stalled headers":      {func(_ http.ResponseWriter, r *http.Request) { hangs(r) }, vm.ErrImageServer, "sent nothing"},
		"stated too large":     {sends("9000000000", 10, hangs), vm.ErrInvalid, "limit"},
		"stated past the pool": {sends("2000000", 10, hangs), vm.ErrNoSpace, "has room for"},
		"grows past the pool":  {sends("", 2*mib, ends), vm.ErrNoSpace, "has room for"},
		"redirect loop":        {http.RedirectHandler("/again", http.StatusFound).ServeHTTP, vm.ErrImageServer, "redirects"},
		"redirect to a file":   {http.RedirectHandler("file:///etc/hostname", http.StatusFound).ServeHTTP, vm.ErrInvalid, "http://"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t, metal3, func(o *vm.Options, host *sim.Options) {
				o.MaxImageBytes, host.PoolBytes = 8*mib, 65*mib
			})
			url := l.insert(vm.SlotCD, "before")
			if c.text == "sent nothing" {
				l.opts.ImageStall = 200 * time.Millisecond
				l.restartBMC()
			}
			l.refused(l.Insert(t.Context(), l.id, vm.SlotCD, vm.Image{URL: serve(t, c.handler)}), c.kind, c.text)
			wantEqual(t, l.machine().Media[vm.SlotCD].URL, url)
			l.wantVolumes(1)
		})
	}
}

func TestTheDiskFillsDuringAnUpload(t *testing.T) {
	l := newLab(t, metal3)
	l.onCall(failing("UploadVolume", vm.ErrNoSpace))
	l.refused(l.Insert(t.Context(), l.id, vm.SlotCD, vm.Image{URL: serveImage(t, "disc")}), vm.ErrNoSpace, "")
	wantEqual(t, len(l.machine().Media), 0)
	l.wantVolumes(0)
}

func TestOnlyHTTPURLs(t *testing.T) {
	l := newLab(t, metal3, func(o *vm.Options, _ *sim.Options) { o.IPFamily = 6 })
	for url, text := range map[string]string{"file:///etc/hostname": "http://", "a.iso": "http://", serveImage(t, "disc"): "IPv6"} {
		l.refused(l.Insert(t.Context(), l.id, vm.SlotCD, vm.Image{URL: url}), vm.ErrInvalid, text)
	}
}

func TestPrivateCA(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("disc")) }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))

	l := newLab(t, metal3)
	l.must(l.Insert(t.Context(), l.id, vm.SlotCD, vm.Image{URL: server.URL}))
	l.refused(l.Insert(t.Context(), l.id, vm.SlotCD, vm.Image{URL: server.URL, VerifyTLS: true}), vm.ErrInvalid, "certificate")
	l.must(l.Insert(t.Context(), l.id, vm.SlotCD, vm.Image{URL: server.URL, VerifyTLS: true, CAs: []string{ca}}))
}

// slowServer holds each download until it is released.
type slowServer struct {
	url      string
	requests atomic.Int32
	release  func()
}

func newSlowServer(t *testing.T) *slowServer {
	released := make(chan struct{})
	s := &slowServer{release: sync.OnceFunc(func() { close(released) })}
	s.url = serve(t, func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		<-released
		w.Header().Set("ETag", `"1"`)
		if r.Header.Get("If-None-Match") != "" {
			s.requests.Add(-1) // Coming late is no second download.
		}
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader("slow"))
	})
	t.Cleanup(s.release)
	return s
}

func (s *slowServer) insert(ctx context.Context, l *lab, id string) <-chan error {
	done := make(chan error, 1)
	go func() { done <- l.Insert(ctx, id, vm.SlotCD, vm.Image{URL: s.url}) }()
	eventually(l.t, "the download", func() bool { return s.requests.Load() > 0 })
	return done
}

func TestAClientGivesUpAndRetries(t *testing.T) {
	l, server := newLab(t, metal3), newSlowServer(t)
	impatient, giveUp := context.WithCancel(t.Context())
	first := server.insert(impatient, l, l.id)
	giveUp()
	l.refused(<-first, context.Canceled, "")

	retry, other := server.insert(t.Context(), l, l.id), server.insert(t.Context(), l, "sim-0")
	l.power(vm.ActionOn, vm.ActionForceOff) // Power never waits for an image.
	server.release()
	l.must(<-retry)
	l.must(<-other)
	wantEqual(t, server.requests.Load(), 1)
	l.wantVolumes(1)

	l.eject(vm.SlotCD)
	l.wantVolumes(1)
	l.must(l.Eject(t.Context(), "sim-0", vm.SlotCD))
	l.wantVolumes(0)
}

func TestASlowInsertNeverUndoesALaterRequest(t *testing.T) {
	l, server := newLab(t, metal3), newSlowServer(t)
	slow := server.insert(t.Context(), l, l.id)
	url := l.insert(vm.SlotCD, "later")
	server.release()
	l.refused(<-slow, vm.ErrConflict, "later request")
	wantEqual(t, l.machine().Media[vm.SlotCD].URL, url)
	l.wantVolumes(1)
}

func TestAnImageIsReusedOnlyWhenProvenUnchanged(t *testing.T) {
	type file struct {
		content, etag string
		modified      time.Time
	}
	old, older, future := time.Now().Add(-time.Hour), time.Now().Add(-2*time.Hour), time.Now().Add(time.Hour)
	for name, c := range map[string]struct {
		first, second file
		writable      bool
		copies        int
	}{
		"same ETag":         {first: file{"a", `"1"`, old}, second: file{"a", `"1"`, old}, copies: 1},
		"same date":         {first: file{"a", "", old}, second: file{"a", "", old}, copies: 1},
		"other ETag":        {first: file{"a", `"1"`, old}, second: file{"b", `"2"`, old}, copies: 2},
		"weak ETag":         {first: file{content: "a", etag: `W/"1"`}, second: file{content: "b", etag: `W/"1"`}, copies: 2},
		"no validators":     {first: file{content: "a"}, second: file{content: "b"}, copies: 2},
		"an older file":     {first: file{"a", "", old}, second: file{"b", "", older}, copies: 2},
		"another length":    {first: file{"a", "", old}, second: file{"bb", "", old}, copies: 2},
		"a date still open": {first: file{"a", "", future}, second: file{"b", "", future}, copies: 2},
		"guests that write": {first: file{"a", `"1"`, old}, second: file{"a", `"1"`, old}, writable: true, copies: 2},
	} {
		t.Run(name, func(t *testing.T) {
			var served atomic.Pointer[file]
			image := vm.Image{Writable: c.writable, URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
				f := served.Load()
				if f.etag != "" {
					w.Header().Set("ETag", f.etag)
				}
				http.ServeContent(w, r, "", f.modified, strings.NewReader(f.content))
			})}
			l := newLab(t, metal3)
			served.Store(&c.first)
			l.must(l.Insert(t.Context(), "sim-0", vm.SlotUSB, image))
			served.Store(&c.second)
			l.must(l.Insert(t.Context(), l.id, vm.SlotUSB, image))
			l.wantVolumes(c.copies)
			l.boot(vm.TargetUSB, vm.OverrideOnce)
			l.power(vm.ActionOn)
			l.wantBoot(vm.TargetUSB, c.second.content)
		})
	}
}
