//go:build e2e

package bench_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

const imageBytes = 1 << 30

// mediaLab has machines, their BMC, and a server of one image.
type mediaLab struct {
	b         *testing.B
	libvirtd  *harness.Libvirtd
	server    *harness.Server
	file, url string

	downloads atomic.Int64
	// mostDownloads and mostCopies are the worst of any one round.
	mostDownloads, mostCopies int
}

func newMediaLab(b *testing.B, machines int) *mediaLab {
	l := &mediaLab{b: b, libvirtd: harness.StartLibvirtd(b), file: filepath.Join(b.TempDir(), "image.iso")}
	file, err := os.Create(l.file)
	must(b, err)
	defer file.Close()
	_, err = io.CopyN(file, rand.NewChaCha8([32]byte{}), imageBytes)
	must(b, err)
	must(b, file.Sync())

	images := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			l.downloads.Add(1)
		}
		http.ServeFile(w, r, l.file)
	}))
	b.Cleanup(images.Close)
	l.url = images.URL + "/image.iso"
	defineDomains(b, l.libvirtd, machines)
	l.server = harness.Serve(b, append(l.libvirtd.Flags(), "--no-auth")...)
	return l
}

// insert times the inserts of some machines, all at once, and ejects again.
func (l *mediaLab) insert(machines int) float64 {
	each := func(action, body string) {
		var group sync.WaitGroup
		for i := range machines {
			group.Go(func() {
				act(l.b, l.server, fmt.Sprint("node-", i), "/VirtualMedia/Cd/Actions/VirtualMedia."+action, body)
			})
		}
		group.Wait()
	}
	defer each("EjectMedia", "{}")
	took := milliseconds(func() { each("InsertMedia", fmt.Sprintf(`{"Image":%q}`, l.url)) })
	l.mostDownloads = max(l.mostDownloads, int(l.downloads.Swap(0)))
	l.mostCopies = max(l.mostCopies, 1+strings.Count(l.libvirtd.Virsh(l.b, "vol-list", "vino-media"), "\n"))
	return took
}

func BenchmarkInsert(b *testing.B) {
	l := newMediaLab(b, 1)
	l.libvirtd.Virsh(b, "pool-create-as", "baseline", "dir", "--target", filepath.Join(l.libvirtd.Dir, "baseline"), "--build")
	before := mebibytes(b, l.server, "VmRSS")
	compare(b, 15, "ms", func() float64 { return l.insert(1) }, func() float64 {
		l.libvirtd.Virsh(b, "vol-create-as", "baseline", "image", fmt.Sprint(imageBytes), "--allocation=0")
		defer l.libvirtd.Virsh(b, "vol-delete", "--pool=baseline", "image")
		return milliseconds(func() { l.libvirtd.Virsh(b, "vol-upload", "--pool=baseline", "image", l.file) })
	})
	b.ReportMetric(mebibytes(b, l.server, "VmHWM")-before, "MiB-grown")
}

func BenchmarkSharedInsert(b *testing.B) {
	l := newMediaLab(b, 20)
	compare(b, 5, "ms", func() float64 { return l.insert(20) }, func() float64 { return l.insert(1) })
	b.ReportMetric(float64(l.mostDownloads), "downloads")
	b.ReportMetric(float64(l.mostCopies), "copies")
}
