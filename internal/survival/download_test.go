package survival_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

const uploadTime = 10 * time.Second

// slowUploads makes every image take uploadTime, and counts them.
func (l *lab) slowUploads() *atomic.Int32 {
	var uploads atomic.Int32
	l.wire.set(func(method string, call func() error) error {
		if method == "UploadVolume" {
			uploads.Add(1)
			time.Sleep(uploadTime)
		}
		return call()
	})
	return &uploads
}

// giveUp sends a request whose client leaves after a second.
func (l *lab) giveUp(request func(context.Context) error) {
	l.t.Helper()
	ctx, cancel := context.WithTimeout(l.t.Context(), time.Second)
	defer cancel()
	l.want(request(ctx), context.DeadlineExceeded)
}

func TestRetriesOfAWritableImageShareOneCopy(t *testing.T) {
	inLab(t, func(l *lab, images string) {
		uploads := l.slowUploads()
		insert := func(ctx context.Context) error {
			return l.Insert(ctx, l.id, vm.SlotUSB, vm.Image{URL: images + "/a", Writable: true})
		}
		l.giveUp(insert)
		l.giveUp(insert)
		l.must(insert(l.t.Context()))
		rest()
		if l.checkPool(); uploads.Load() != 1 {
			l.t.Errorf("%d copies were made", uploads.Load())
		}
	})
}

func TestARetryGetsContentThatWasPublishedMeanwhile(t *testing.T) {
	var version atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("ETag", fmt.Sprintf(`"%d"`, version.Load())) // It ignores If-None-Match.
		fmt.Fprint(w, version.Load())
	}))
	defer server.Close()
	inLab(t, func(l *lab, _ string) {
		l.must(l.boot(vm.TargetCD, vm.OverrideContinuous))
		insert := func(ctx context.Context) error { return l.Insert(ctx, l.id, vm.SlotCD, vm.Image{URL: server.URL}) }
		for published := range int32(2) {
			uploads := l.slowUploads()
			l.giveUp(insert)
			version.Add(published)
			l.must(insert(l.t.Context()))
			rest()
			l.must(l.power(vm.ActionForceRestart))
			if got := l.lastBoot().Content; got != fmt.Sprint(version.Load()) || uploads.Load() != 1+published {
				l.t.Errorf("booted version %s of %d, after %d copies", got, version.Load(), uploads.Load())
			}
			l.must(l.Eject(l.t.Context(), l.id, vm.SlotCD))
		}
	})
}

func TestAnAbandonedHTTPBootNeverUndoesALaterTarget(t *testing.T) {
	inLab(t, func(l *lab, images string) {
		l.slowUploads()
		l.giveUp(func(ctx context.Context) error {
			return l.Update(ctx, l.id, vm.Change{Target: vm.TargetUEFIHTTP, HTTPBoot: &vm.Image{URL: images + "/a"}})
		})
		l.must(l.boot(vm.TargetDisk, vm.OverrideContinuous))
		rest()
		if l.checkPool(); l.machine().Boot.Target != vm.TargetDisk {
			l.t.Errorf("the target is %s", l.machine().Boot.Target)
		}
	})
}

func TestClosingRemovesAnAbandonedDownload(t *testing.T) {
	inLab(t, func(l *lab, images string) {
		l.slowUploads()
		l.giveUp(func(ctx context.Context) error { return l.Insert(ctx, l.id, vm.SlotCD, vm.Image{URL: images + "/a"}) })
		l.Close()
		l.checkPool()
	})
}

func TestOverlappingDownloadsShareThePoolsRoom(t *testing.T) {
	const size, reserve = 1 << 20, 64 << 20
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/unstated" {
			w.Header().Set("Content-Length", fmt.Sprint(size))
		}
		fmt.Fprint(w, string(make([]byte, size)))
	}))
	defer server.Close()
	for name, c := range map[string]struct {
		room  int64
		first string
		// stored tells that the first image is in the pool, but not yet confirmed, when the second comes.
		stored bool
		want   error
	}{
		"what is written counts once":     {2 * size, "/first", true, nil},
		"what another wrote since counts": {size, "/unstated", false, vm.ErrNoSpace},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l := newLab(t, sim.Options{PoolBytes: reserve + c.room})
				l.wire.set(func(method string, call func() error) error {
					if method != "UploadVolume" {
						return call()
					}
					l.wire.set(nil)
					if c.stored {
						defer time.Sleep(uploadTime)
					} else {
						time.Sleep(uploadTime)
					}
					return call()
				})
				first := make(chan error)
				go func() { first <- l.insert(vm.SlotCD, server.URL+c.first) }()
				synctest.Wait()
				l.must(l.insert(vm.SlotUSB, server.URL+"/second"))
				l.want(<-first, c.want)
				l.checkPool()
			})
		})
	}
}
