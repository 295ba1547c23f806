//go:build e2e

package survival_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

// imageServer serves one image under every path.
type imageServer struct {
	url, content string
	downloads    atomic.Int32
	release      func()
}

// newImageServer slows to a byte a second after pauseAt bytes until it is released,
// unless that is zero. A full stop would count as a stall on a slow machine.
func newImageServer(t *testing.T, size, pauseAt int) *imageServer {
	released := make(chan struct{})
	s := &imageServer{content: strings.Repeat("an image", size/8), release: sync.OnceFunc(func() { close(released) })}
	if pauseAt == 0 {
		s.release()
	}
	s.url = serve(t, func(w http.ResponseWriter, r *http.Request) {
		s.downloads.Add(1)
		w.Header().Set("Content-Length", fmt.Sprint(size))
		fmt.Fprint(w, s.content[:pauseAt])
		for sent := pauseAt; sent < size; sent++ {
			select {
			case <-released:
				fmt.Fprint(w, s.content[sent:])
				return
			case <-r.Context().Done():
				return
			case <-time.After(time.Second):
				fmt.Fprint(w, s.content[sent:sent+1])
				_ = http.NewResponseController(w).Flush() // A client that has left ends the context.
			}
		}
	})
	t.Cleanup(s.release)
	return s
}

func stall(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Length", fmt.Sprint(4<<20))
	fmt.Fprint(w, strings.Repeat("x", 1<<20))
	<-r.Context().Done()
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL + "/image.iso"
}

// serveRaw answers with any text at all, and hangs up.
func serveRaw(t *testing.T, response string) string {
	return serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			fmt.Fprint(conn, response)
			conn.Close()
		}
	})
}

func TestImageServersMisbehave(t *testing.T) {
	l := newLab(t)
	good := newImageServer(t, 1<<20, 0).url
	l.do(insert(good))
	const ok = "HTTP/1.1 200 OK\r\n"
	body := strings.Repeat("x", 1<<20)
	var clients sync.WaitGroup
	for name, c := range map[string]struct {
		url    string
		status int
		text   string
	}{
		"stalls":             {serve(t, stall), 502, "sent nothing"},
		"cuts a chunk":       {serveRaw(t, ok+"Transfer-Encoding: chunked\r\n\r\n200000\r\n"+body), 502, "before the end"},
		"states too much":    {serveRaw(t, ok+"Content-Length: 2000000\r\n\r\n"+body), 502, "before the end"},
		"states two lengths": {serveRaw(t, ok+"Content-Length: 1\r\nContent-Length: 2\r\n\r\nxx"), 502, "Content-Length"},
		"states the largest": {serveRaw(t, ok+"Content-Length: 9223372036854775807\r\n\r\nx"), 400, "limit"},
		"redirects for ever": {serve(t, http.RedirectHandler("/again", http.StatusFound).ServeHTTP), 502, "redirects"},
		"is not HTTP":        {serveRaw(t, "220 ready\r\n"), 502, "malformed"},
	} {
		clients.Go(func() {
			if resp := l.send(insert(c.url)); resp.Status != c.status || !strings.Contains(string(resp.Body), c.text) {
				t.Errorf("a server that %s: status %d: %s", name, resp.Status, resp.Body)
			}
		})
	}
	clients.Wait()
	l.get(getCD).Has("Image", good)
	l.awaitTidy()
}

func TestAClientGivesUpAndRetries(t *testing.T) {
	l := newLab(t)
	image := newImageServer(t, 8<<20, 1<<20)
	impatient, giveUp := context.WithCancel(t.Context())
	first := l.start(impatient, insert(image.url))
	harness.Eventually(t, "the upload", func() bool { return len(l.stored()) > 0 })
	giveUp()
	<-first

	retry := l.start(t.Context(), insert(image.url))
	l.do(reset("On"), reset("ForceOff")) // Power never waits for an image.
	image.release()
	if status := <-retry; status != http.StatusNoContent || image.downloads.Load() != 1 {
		t.Fatalf("status %d after %d downloads", status, image.downloads.Load())
	}
	l.awaitTidy()
	l.wantDisc(image.content)
}

func TestTheDiskIsFull(t *testing.T) {
	// Only libvirtd sees this mount. Of its 100 MiB, vino-bmc leaves 64 free.
	l := newLab(t, harness.Rig("with-network"), "sh", "-c", `mount -t tmpfs -o size=100m none /mnt && exec "$@"`, "sh")
	l.virsh("pool-create-as", "default", "dir", "--target", "/mnt")
	l.pool = fmt.Sprintf("/proc/%d/root/mnt", l.pid("libvirtd.pid"))
	small := newImageServer(t, 1<<20, 0).url
	l.do(insert(small))
	unstated := serveRaw(t, "HTTP/1.0 200 OK\r\n\r\n"+strings.Repeat("x", 40<<20))
	for _, url := range []string{newImageServer(t, 40<<20, 0).url, unstated} {
		l.send(insert(url)).Refused(http.StatusInsufficientStorage, "InsufficientStorage")
	}

	// Something else takes all but 2 MiB during a download, which then fails early or in its last bytes.
	filler := filepath.Join(l.pool, "filler")
	for _, size := range []int{30 << 20, 3 << 20, 2<<20 + 256<<10, 2<<20 + 8} {
		image := newImageServer(t, size, 1<<20)
		inserted := l.start(t.Context(), insert(image.url))
		harness.Eventually(t, "the upload", func() bool { return len(l.stored()) == 2 })
		l.virsh("vol-create-as", "default", "filler", "97M", "--allocation", "97M")
		image.release()
		if status := <-inserted; status != http.StatusInsufficientStorage {
			l.wantDisc(image.content)
			t.Fatalf("an image of %d bytes got status %d", size, status)
		}
		if err := os.Remove(filler); err != nil {
			t.Fatal(err)
		}
		l.get(getCD).Has("Image", small)
		l.awaitTidy()
	}
	fits := newImageServer(t, 30<<20, 0)
	l.do(insert(fits.url))
	l.wantDisc(fits.content)
}
