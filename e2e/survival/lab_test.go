//go:build e2e

// Package survival_test does to the real binary and a real libvirtd what labs do
// to a BMC. internal/survival tries many more moments, on the simulator.
package survival_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
)

// ironicPatience is how long Ironic waits for an answer.
const ironicPatience = time.Minute

func TestMain(m *testing.M) {
	// Most of these tests wait for a deadline, so more can run at once than there are CPUs.
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// lab is one guest, and a BMC that reaches its libvirtd through a proxy.
type lab struct {
	harness.Guest
	t        *testing.T
	libvirtd *harness.Libvirtd
	proxy    *proxy
	server   *harness.Server
	flags    []string
	pool     string
}

func newLab(t *testing.T, wrapper ...string) *lab {
	t.Parallel()
	l := &lab{t: t, libvirtd: harness.StartLibvirtd(t, wrapper...)}
	l.Guest = l.libvirtd.DefineGuest(t, "node", false)
	l.pool = filepath.Join(l.libvirtd.Dir, "vino-media")
	l.proxy = newProxy(t, l.libvirtd.Socket)
	l.flags = append(l.libvirtd.Flags(), "--libvirt-uri", l.proxy.uri(), "--no-auth", "--state-dir", t.TempDir())
	l.serve()
	return l
}

func (l *lab) serve() { l.server = harness.Serve(l.t, l.flags...) }

func (l *lab) virsh(args ...string) string {
	l.t.Helper()
	return l.libvirtd.Virsh(l.t, args...)
}

// A request is addressed to the guest's system, or to something below it.
type request struct{ method, path, body string }

var (
	getSystem = request{http.MethodGet, "", ""}
	getCD     = request{http.MethodGet, "/VirtualMedia/Cd", ""}
	eject     = request{http.MethodPost, "/VirtualMedia/Cd/Actions/VirtualMedia.EjectMedia", "{}"}
)

func insert(url string) request {
	return request{http.MethodPost, "/VirtualMedia/Cd/Actions/VirtualMedia.InsertMedia", fmt.Sprintf(`{"Image":%q}`, url)}
}

func reset(resetType string) request {
	return request{http.MethodPost, "/Actions/ComputerSystem.Reset", fmt.Sprintf(`{"ResetType":%q}`, resetType)}
}

func boot(target, enabled string) request {
	return request{http.MethodPatch, "", fmt.Sprintf(`{"Boot":{"BootSourceOverrideTarget":%q,"BootSourceOverrideEnabled":%q}}`, target, enabled)}
}

func tag(asset string) request {
	return request{http.MethodPatch, "", fmt.Sprintf(`{"AssetTag":%q}`, asset)}
}

func (l *lab) client() redfishtest.Client { return redfishtest.Client{T: l.t, URL: l.server.URL} }

func (l *lab) system() string { return "/redfish/v1/Systems/" + l.UUID }

// send must get an answer, and get it before Ironic would give up.
func (l *lab) send(r request) redfishtest.Response {
	l.t.Helper()
	began := time.Now()
	resp := l.client().Do(r.method, l.system()+r.path, r.body)
	if took := time.Since(began); took > ironicPatience {
		l.t.Errorf("%v took %v", r, took)
	}
	return resp
}

func (l *lab) get(r request) redfishtest.Response {
	l.t.Helper()
	return l.send(r).Want(http.StatusOK)
}

func (l *lab) do(requests ...request) {
	l.t.Helper()
	for _, r := range requests {
		l.send(r).Want(http.StatusNoContent)
	}
}

// start sends a request that may never be answered. Its status is then zero.
func (l *lab) start(ctx context.Context, r request) <-chan int {
	l.t.Helper()
	req, err := http.NewRequestWithContext(ctx, r.method, l.server.URL+l.system()+r.path, strings.NewReader(r.body))
	if err != nil {
		l.t.Fatal(err)
	}
	req.Header.Set("Content-Type", "application/json")
	status := make(chan int, 1)
	go func() {
		defer close(status)
		if resp, err := redfishtest.Plain.Do(req); err == nil {
			resp.Body.Close()
			status <- resp.StatusCode
		}
	}()
	return status
}

// page reads something that is not Redfish.
func (l *lab) page(path string) (status int, body string) {
	resp, err := redfishtest.Plain.Get(l.server.URL + path)
	if err != nil {
		return 0, ""
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body) // What is missing fails the caller's check.
	return resp.StatusCode, string(text)
}

func (l *lab) awaitPage(path string, want int) {
	l.t.Helper()
	harness.Eventually(l.t, fmt.Sprint(path, " to answer ", want), func() bool {
		status, _ := l.page(path)
		return status == want
	})
}

func (l *lab) await(r request, property, want string) {
	l.t.Helper()
	harness.Eventually(l.t, property+" "+want, func() bool { return l.send(r).Text(property) == want })
}

// stored returns the files in the pool.
func (l *lab) stored() []string {
	files, _ := os.ReadDir(l.pool) // The first insert creates it.
	var names []string
	for _, file := range files {
		names = append(names, file.Name())
	}
	return names
}

// wantDisc compares the image in the guest's drive.
func (l *lab) wantDisc(content string) {
	l.t.Helper()
	if stored, err := os.ReadFile(filepath.Join(l.pool, l.loaded()[0])); string(stored) != content {
		l.t.Errorf("the drive has other content, of %d bytes: %v", len(stored), err)
	}
}

// pid reads a process ID from a file beside libvirtd's socket.
func (l *lab) pid(file string) int {
	l.t.Helper()
	text, err := os.ReadFile(filepath.Join(filepath.Dir(l.libvirtd.Socket), file))
	if err != nil {
		l.t.Fatal(err)
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		l.t.Fatal(err)
	}
	return pid
}

var imageSource = regexp.MustCompile(`<source file='([^']*vino-bmc-media-[^']*)'`)

// loaded returns the images in the domain's drives.
func (l *lab) loaded(dumpFlags ...string) []string {
	var names []string
	for _, match := range imageSource.FindAllStringSubmatch(l.virsh(append([]string{"dumpxml", l.UUID}, dumpFlags...)...), -1) {
		names = append(names, filepath.Base(match[1]))
	}
	return names
}

// awaitTidy waits until the pool, the saved definition and the running guest
// have the same images, and Redfish says so.
func (l *lab) awaitTidy() {
	l.t.Helper()
	harness.Eventually(l.t, "the pool and the drives to agree", func() bool {
		saved := l.loaded("--inactive")
		return slices.Equal(saved, l.loaded()) && slices.Equal(saved, l.stored()) &&
			l.send(getCD).Text("Inserted") == fmt.Sprint(len(saved) > 0)
	})
}

// boots returns what the guest prints first after cause has run.
func (l *lab) boots(cause func()) string {
	l.t.Helper()
	seen := len(l.Boots())
	cause()
	harness.Eventually(l.t, "a boot", func() bool { return len(l.Boots()) > seen })
	return l.Boots()[seen]
}

func (l *lab) awaitLastBoot(marker string) {
	l.t.Helper()
	harness.Eventually(l.t, marker, func() bool {
		boots := l.Boots()
		return len(boots) > 0 && boots[len(boots)-1] == marker
	})
}
