// Package web serves the dashboard. The page is a Redfish client; this package
// adds what Redfish has no resource for: a list of the whole fleet, and each
// machine's screen, serial console and latest requests.
package web

import (
	"context"
	"embed"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/activity"
	"github.com/vino-bmc/vino-bmc/internal/bmc/console"
	"github.com/vino-bmc/vino-bmc/internal/caller"
	"github.com/vino-bmc/vino-bmc/vm"
)

// Path is where the dashboard is served.
const Path = "/ui/"

//go:embed ui
var page embed.FS

// contentPolicy lets the page use only its own files and service. Trusted types
// make the browser refuse to parse any string as markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

// Options configure a [Dashboard]. All are required.
type Options struct {
	// Redfish serves the page's writes.
	Redfish http.Handler
	// Auth is the store that Redfish uses.
	Auth      *auth.Store
	Timelines *activity.Timelines
	Consoles  *console.Hub
	// NoConsoles withholds the guests' screens and serial consoles.
	NoConsoles bool
	// Logger records who opens a console.
	Logger *slog.Logger
}

// Dashboard is the handler for [Path] and all below it.
type Dashboard struct {
	opts        Options
	fleet       *vm.Fleet
	mux         *http.ServeMux
	screens     *screens
	changes     *changeLog
	unsubscribe func()
	// detached counts the consoles and writes that an HTTP server's shutdown does not wait for.
	detached sync.WaitGroup
}

// New returns a dashboard, which must be closed.
func New(fleet *vm.Fleet, opts Options) *Dashboard {
	d := &Dashboard{opts: opts, fleet: fleet, mux: http.NewServeMux(), screens: newScreens(fleet), changes: newChangeLog()}
	d.unsubscribe = fleet.Subscribe(d.changes.note)
	writes := &relay{
		redfish: opts.Redfish, logger: opts.Logger, running: &d.detached,
		answers: map[answerKey]*answer{}, pending: map[string]int{},
	}
	d.mux.Handle("GET /ui/", http.FileServerFS(page))
	d.mux.Handle("GET /ui/api/user", d.api(d.getUser))
	d.mux.Handle("GET /ui/api/machines", d.api(d.listMachines))
	d.mux.Handle("GET /ui/api/machines/{id}/requests", d.api(d.listRequests))
	d.mux.Handle("GET /ui/api/machines/{id}/screen", d.api(d.ifConsoles(d.getScreen)))
	d.mux.Handle("GET "+ConsolePath("{id}"), tokenFromProtocols(d.api(d.ifConsoles(d.openConsole))))
	d.mux.Handle("POST "+relayPath+"/redfish/", d.api(writes.send))
	d.mux.Handle("PATCH "+relayPath+"/redfish/", d.api(writes.send))
	d.mux.Handle("GET "+answersPath+"{id}", d.api(writes.collect))
	return d
}

func (d *Dashboard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	// The page itself is refused too, so that its user reads why.
	if err := caller.CheckOrigin(d.opts.Auth, r); err != nil {
		http.Error(w, err.Error(), http.StatusForbidden)
		return
	}
	d.mux.ServeHTTP(w, r)
}

// Close gives writes a moment to finish, and the clients of consoles to learn
// that the hub has closed.
func (d *Dashboard) Close() {
	d.unsubscribe()
	told, cancel := context.WithTimeout(context.Background(), time.Second)
	go func() {
		d.detached.Wait()
		cancel()
	}()
	<-told.Done()
}
