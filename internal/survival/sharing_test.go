package survival_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

// eventually leaves time for all that is removed later.
func eventually() {
	time.Sleep(10 * time.Minute)
	synctest.Wait()
}

func (l *lab) wantVolumes(n int) {
	l.t.Helper()
	if names := l.volumes(); len(names) != n {
		l.t.Errorf("the pool holds %v, want %d", names, n)
	}
}

// neighbour opens another server on the lab's host, for sim-1 alone.
func (l *lab) neighbour(hypervisor vm.Hypervisor, stateDir string) *vm.Fleet {
	fleet, err := vm.Open(l.t.Context(), hypervisor, vm.Options{StateDir: stateDir, Quirks: vm.Quirks{Only: func(_, name string) bool { return name == "sim-1" }}})
	l.must(err)
	l.t.Cleanup(func() { fleet.Close() })
	return fleet
}

// dripping is a host on which an upload takes a minute for each byte.
type dripping struct{ vm.Hypervisor }

func (d dripping) UploadVolume(ctx context.Context, pool, name string, r io.Reader) error {
	return d.Hypervisor.UploadVolume(ctx, pool, name, io.MultiReader(strings.NewReader(strings.Repeat("x", 100)), drip{r}))
}

type drip struct{ io.Reader }

func (d drip) Read(p []byte) (int, error) {
	time.Sleep(time.Minute)
	return d.Reader.Read(p[:1])
}

func TestServersLeaveEachOthersDownloadsAlone(t *testing.T) {
	for name, stateDir := range map[string]func(*lab) string{
		"no state directory": func(*lab) string { return "" },
		"another":            func(l *lab) string { return l.t.TempDir() },
		"the same":           func(l *lab) string { return l.stateDir },
	} {
		t.Run(name, func(t *testing.T) {
			inLab(t, func(l *lab, images string) {
				other, done := l.neighbour(dripping{l.host}, stateDir(l)), make(chan error)
				go func() {
					done <- other.Insert(l.t.Context(), "sim-1", vm.SlotCD, vm.Image{URL: images + "/twenty-minutes-long"})
				}()
				rest()
				l.Close()
				l.open()
				l.must(<-done)
				eventually()
				l.wantVolumes(1)
				l.must(other.Eject(l.t.Context(), "sim-1", vm.SlotCD))
				rest()
				l.wantVolumes(0)
			})
		})
	}
}

// undeleting is a host on which no volume can be deleted.
type undeleting struct{ vm.Hypervisor }

var errBusy = errors.New("the file is busy")

func (undeleting) DeleteVolume(context.Context, string, string) error { return errBusy }

func TestTheLeftoversOfAServerThatNeverReturnsGo(t *testing.T) {
	inLab(t, func(l *lab, images string) {
		other := l.neighbour(undeleting{l.host}, "")
		l.want(other.Insert(l.t.Context(), "sim-1", vm.SlotCD, vm.Image{URL: images + "/cut"}), vm.ErrImageServer)
		other.Close()
		// The first release's names have no maker.
		_, err := l.host.CreateVolume(l.t.Context(), "vino-media", vm.NewVolume{Name: "vino-bmc-media-abcdefghijklmnop.img"})
		l.must(err)
		l.wantVolumes(2)
		eventually()
		l.wantVolumes(0)
	})
}

func TestAnImageStaysWhileTheHostNeedsIt(t *testing.T) {
	for name, c := range map[string]struct{ keep, letGo step }{
		"a snapshot": {
			func(l *lab) error { return l.host.SnapshotGuest(l.id, "s") },
			func(l *lab) error { return l.host.DeleteSnapshot(l.id, "s") },
		},
		"saved memory": {
			func(l *lab) error { return errors.Join(l.power(vm.ActionOn), l.host.SaveGuest(l.id)) },
			func(l *lab) error { return l.host.DiscardMemory(l.t.Context(), l.id) },
		},
		"an overlay": {
			func(l *lab) error {
				image, err := l.host.LookupVolume(l.t.Context(), "vino-media", l.volumes()[0])
				return errors.Join(err, l.host.DefinePool(l.t.Context(), "p", "/p"), l.host.StartPool(l.t.Context(), "p"), l.host.CreateOverlay("/p/top", image.Path))
			},
			func(l *lab) error { return l.host.DeleteVolume(l.t.Context(), "p", "top") },
		},
	} {
		t.Run(name, func(t *testing.T) {
			inLab(t, func(l *lab, images string) {
				l.must(l.insert(vm.SlotCD, images+"/a"))
				l.must(c.keep(l))
				rest()
				l.must(l.Eject(l.t.Context(), l.id, vm.SlotCD))
				eventually()
				l.wantVolumes(1)
				l.must(c.letGo(l))
				eventually()
				l.wantVolumes(0)
			})
		})
	}
}

func TestARevertBringsBackAnImageAndAVolume(t *testing.T) {
	inLab(t, func(l *lab, images string) {
		url := images + "/a?signature=kept"
		l.must(l.insert(vm.SlotCD, url))
		disk, err := l.CreateVolume(l.t.Context(), l.id, vm.VolumeSpec{Bytes: 1 << 20})
		l.must(errors.Join(err, l.host.SnapshotGuest(l.id, "s")))
		l.must(errors.Join(l.Eject(l.t.Context(), l.id, vm.SlotCD), l.DeleteVolume(l.t.Context(), l.id, disk.ID)))
		eventually()
		l.must(errors.Join(l.host.RevertGuest(l.id, "s"), l.host.DeleteSnapshot(l.id, "s")))
		eventually()
		if l.wantVolumes(2); l.machine().Media[vm.SlotCD].URL != url {
			l.t.Errorf("the drive holds %v", l.machine().Media)
		}
	})
}

func TestAnImageThatWasDeletedByHandIsEjected(t *testing.T) {
	for name, c := range map[string]struct{ before, after step }{
		"unasked":       {after: func(*lab) error { rest(); return nil }},
		"by a power-on": {after: func(l *lab) error { return l.power(vm.ActionOn) }},
		"by a restart":  {func(l *lab) error { return l.power(vm.ActionOn) }, func(l *lab) error { return l.power(vm.ActionForceRestart) }},
	} {
		t.Run(name, func(t *testing.T) {
			inLab(t, func(l *lab, images string) {
				l.must(errors.Join(l.insert(vm.SlotCD, images+"/a"), l.insert(vm.SlotUSB, images+"/b"), l.boot(vm.TargetCD, vm.OverrideOnce)))
				if c.before != nil {
					l.must(c.before(l))
				}
				for _, name := range l.volumes() {
					l.must(l.host.DeleteVolume(l.t.Context(), "vino-media", name))
				}
				l.must(c.after(l))
				if media := l.machine().Media; len(media) > 0 {
					l.t.Errorf("the drives hold %v", media)
				}
			})
		})
	}
}

func TestAVolumeNeverLeaks(t *testing.T) {
	create := func(l *lab) error {
		_, err := l.CreateVolume(l.t.Context(), l.id, vm.VolumeSpec{Bytes: 1 << 20})
		return err
	}
	remove := func(l *lab) error { return l.DeleteVolume(l.t.Context(), l.id, l.machine().Disks[1].ID) }
	for _, steps := range [][]step{{create}, {create, remove}} {
		for _, f := range faults {
			for at, struck := int32(1), true; struck; at++ {
				play(t, steps[:len(steps)-1], func(l *lab) {
					struck, _ = f.strike(l, at, steps[len(steps)-1])
					eventually()
					l.wantVolumes(len(l.machine().Disks) - 1)
				})
			}
		}
	}
	play(t, []step{create}, func(l *lab) {
		l.fail("DeleteVolume", errBusy)
		l.must(remove(l))
		rest()
		l.wantVolumes(1)
		l.wire.set(nil)
		eventually()
		l.wantVolumes(0)
	})
}

func TestAVolumeOutlivesADomainThatWasUndefinedByHand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLab(t, sim.Options{})
		_, err := l.CreateVolume(t.Context(), l.id, vm.VolumeSpec{Bytes: 1 << 20})
		l.must(errors.Join(err, l.host.UndefineDomain(t.Context(), l.id)))
		eventually()
		l.wantVolumes(1)
	})
}

func TestALateJoinerWithoutValidatorsGetsCurrentContent(t *testing.T) {
	var version atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, version.Load()) }))
	defer server.Close()
	inLab(t, func(l *lab, _ string) {
		l.slowUploads()
		l.giveUp(func(ctx context.Context) error { return l.Insert(ctx, "sim-1", vm.SlotCD, vm.Image{URL: server.URL}) })
		version.Add(1)
		l.must(errors.Join(l.insert(vm.SlotCD, server.URL), l.boot(vm.TargetCD, vm.OverrideOnce), l.power(vm.ActionOn)))
		if got := l.lastBoot().Content; got != "1" {
			l.t.Errorf("booted version %s", got)
		}
	})
}
