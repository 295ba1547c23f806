package survival_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

const (
	dumpLimit   = 20 * time.Second
	resyncEvery = 2 * time.Minute
)

// awaitUnstuck hangs as a dump does, until its limit.
func (w *wire) awaitUnstuck(ctx context.Context, id string) error {
	for began := time.Now(); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		if _, stuck := w.stuck.Load(id); !stuck {
			return nil
		} else if time.Since(began) > dumpLimit {
			return vm.ErrUnavailable
		}
	}
	return context.Cause(ctx)
}

// redfish returns a function that sends a request for a path below Systems.
func (l *lab) redfish() func(method, path, body string, header ...string) *httptest.ResponseRecorder {
	service, err := redfish.New(l.Fleet, redfish.Options{})
	l.must(err)
	l.t.Cleanup(func() { service.Close() })
	return func(method, path, body string, header ...string) *httptest.ResponseRecorder {
		r, w := httptest.NewRequest(method, "/redfish/v1/Systems"+path, strings.NewReader(body)), httptest.NewRecorder()
		r.Header.Set("Content-Type", "application/json")
		if len(header) > 0 {
			r.Header.Set(header[0], header[1])
		}
		service.ServeHTTP(w, r)
		return w
	}
}

func (l *lab) wantStatus(answer *httptest.ResponseRecorder, want int) {
	l.t.Helper()
	if answer.Code != want {
		l.t.Errorf("status %d, want %d: %s", answer.Code, want, answer.Body)
	}
}

func (l *lab) wantGuest(want vm.PowerState) {
	l.t.Helper()
	if d, err := l.host.LookupDomain(l.t.Context(), l.id); d.Power != want {
		l.t.Errorf("the guest is %s, not %s: %v", d.Power, want, err)
	}
}

const resetPath = "/Actions/ComputerSystem.Reset"

func TestAHungDumpIsOneMachinesTrouble(t *testing.T) {
	for name, notice := range map[string]func(*lab){
		"at a resync":  func(*lab) { time.Sleep(resyncEvery + dumpLimit) },
		"at the start": func(l *lab) { l.Close(); l.open() },
		"at a reconnect": func(l *lab) {
			l.host.SetReachable(false)
			time.Sleep(time.Second)
			l.host.SetReachable(true)
			time.Sleep(5 * time.Second)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inLab(t, func(l *lab, _ string) {
				l.must(l.power(vm.ActionOn))
				rest()
				l.wire.stuck.Store(l.id, true)
				notice(l)
				l.must(l.Ready())
				send := l.redfish()
				system := send(http.MethodGet, "/sim-0", "")
				l.wantStatus(system, http.StatusOK)
				for text, want := range map[string]bool{`"On"`: true, `"Critical"`: true, resetPath: true, "BootSourceOverride": false} {
					if strings.Contains(system.Body.String(), text) != want {
						l.t.Errorf("want %s: %v, in %s", text, want, system.Body)
					}
				}
				l.wantStatus(send(http.MethodGet, "/sim-0/Bios", ""), http.StatusServiceUnavailable)
				l.wantStatus(send(http.MethodPatch, "/sim-0", `{"AssetTag":"a"}`), http.StatusServiceUnavailable)
				l.wantStatus(send(http.MethodPost, "/sim-1"+resetPath, `{"ResetType":"On"}`), http.StatusNoContent)
				list := send(http.MethodGet, "?$expand=.", "")
				if l.wantStatus(list, http.StatusOK); !strings.Contains(list.Body.String(), l.id) {
					l.t.Errorf("the list lacks the machine: %s", list.Body)
				}
				l.wantStatus(send(http.MethodPost, "/sim-0"+resetPath, `{"ResetType":"ForceRestart"}`), http.StatusServiceUnavailable)
				l.wantStatus(send(http.MethodPost, "/sim-0"+resetPath, `{"ResetType":"ForceOff"}`), http.StatusNoContent)
				l.wantGuest(vm.PowerOff)
				l.wantStatus(send(http.MethodGet, "/sim-0", ""), http.StatusServiceUnavailable)

				l.wire.stuck.Clear()
				rest()
				if m := l.machine(); m.Power != vm.PowerOff || m.MemoryBytes == 0 {
					l.t.Errorf("it reads as %+v", m)
				}
			})
		})
	}
}

func TestManyHungDumpsDelayTheStartByLessThanOneLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLab(t, sim.Options{Machines: 31})
		machines, err := l.Machines()
		l.must(err)
		for _, m := range machines[:30] {
			l.wire.stuck.Store(m.UUID, true)
		}
		l.Close()
		began := time.Now()
		l.open()
		if _, err := l.Machine(machines[30].UUID); err != nil || time.Since(began) >= dumpLimit {
			t.Errorf("%v after %v", err, time.Since(began))
		}
	})
}

// The guest gets stuck at each call of a restart in turn.
func TestAForceOffThatOvertakesAHungRestartHolds(t *testing.T) {
	for at, reached := 1, true; reached; at++ {
		inLab(t, func(l *lab, _ string) {
			l.must(l.power(vm.ActionOn))
			rest()
			calls := 0
			l.wire.set(func(_ string, call func() error) error {
				if calls++; calls == at {
					l.wire.set(nil)
					l.wire.stuck.Store(l.id, true)
				}
				return call()
			})
			go func() { _ = l.power(vm.ActionForceRestart) }() // It may fail or not.
			time.Sleep(time.Second)
			l.wire.set(nil)
			_, reached = l.wire.stuck.Load(l.id)
			l.must(l.power(vm.ActionForceOff))
			l.wantGuest(vm.PowerOff)
			time.Sleep(time.Duration(at%2) * dumpLimit) // The hung dump gets its answer, or fails.
			l.wire.stuck.Clear()
			rest()
			if l.wantGuest(vm.PowerOff); l.machine().Power != vm.PowerOff {
				l.t.Errorf("stuck at call %d, it reads as on", at)
			}
		})
	}
}

func TestAGuestStartedAfterAForceOffWithoutADumpRuns(t *testing.T) {
	inLab(t, func(l *lab, _ string) {
		l.must(l.power(vm.ActionOn))
		l.wire.stuck.Store(l.id, true)
		l.must(l.power(vm.ActionForceOff))
		time.Sleep(2 * dumpLimit)
		l.must(l.host.StartDomain(l.t.Context(), l.id, vm.StartOptions{}))
		l.wire.stuck.Clear()
		rest()
		l.wantGuest(vm.PowerOn)
	})
}

func TestAWriteWaitsOutAShortOutage(t *testing.T) {
	for outage, want := range map[time.Duration]int{10 * time.Second: http.StatusNoContent, time.Minute: http.StatusServiceUnavailable} {
		inLab(t, func(l *lab, _ string) {
			send := l.redfish()
			l.host.SetReachable(false)
			defer time.AfterFunc(outage, func() { l.host.SetReachable(true) }).Stop()
			synctest.Wait()
			l.wantStatus(send(http.MethodPost, "/sim-0"+resetPath, `{"ResetType":"On"}`), want)
		})
	}
}

func TestAWriteThatFindsTheOutageFirstWaitsToo(t *testing.T) {
	inLab(t, func(l *lab, _ string) {
		l.wire.set(func(_ string, call func() error) error {
			l.wire.set(nil)
			l.host.SetReachable(false)
			time.AfterFunc(5*time.Second, func() { l.host.SetReachable(true) })
			return call()
		})
		l.must(l.power(vm.ActionOn))
		l.wantGuest(vm.PowerOn)
	})
}

func TestOpenWaitsForTheHypervisor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := sim.New(sim.Options{})
		host.SetReachable(false)
		time.AfterFunc(90*time.Second, func() { host.SetReachable(true) })
		if _, err := vm.Open(t.Context(), host, vm.Options{OpenWait: time.Minute}); !errors.Is(err, vm.ErrUnavailable) {
			t.Fatal(err)
		}
		fleet, err := vm.Open(t.Context(), host, vm.Options{OpenWait: time.Minute})
		if err != nil {
			t.Fatal(err)
		}
		fleet.Close()
	})
}

func TestASlowDownloadHoldsUpNoOtherPatch(t *testing.T) {
	for name, c := range map[string]struct {
		path, slow, quick string
		conditional       bool
		want              int
	}{
		"HTTP boot":             {"/sim-0", `{"Boot":{"HttpBootUri":%q}}`, `{"AssetTag":"a"}`, false, http.StatusNoContent},
		"HTTP boot, same ETags": {"/sim-0", `{"Boot":{"HttpBootUri":%q}}`, `{"AssetTag":"a"}`, true, http.StatusPreconditionFailed},
		"media":                 {"/sim-0/VirtualMedia/Cd", `{"Image":%q}`, `{"Image":null}`, false, http.StatusConflict},
	} {
		t.Run(name, func(t *testing.T) {
			inLab(t, func(l *lab, images string) {
				send, etag := l.redfish(), "*"
				if c.conditional {
					etag = send(http.MethodGet, c.path, "").Header().Get("ETag")
				}
				l.slowUploads()
				slow := make(chan *httptest.ResponseRecorder, 1)
				go func() { slow <- send(http.MethodPatch, c.path, fmt.Sprintf(c.slow, images+"/a"), "If-Match", etag) }()
				time.Sleep(uploadTime / 2)
				l.wantStatus(send(http.MethodPatch, c.path, c.quick, "If-Match", etag), http.StatusNoContent)
				if synctest.Wait(); len(slow) > 0 {
					l.t.Error("it waited for the download")
				}
				l.wantStatus(<-slow, c.want)
			})
		})
	}
}
