//go:build e2e

package survival_test

import (
	"net/http"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

// killAt sends a request, and kills vino-bmc once libvirtd has answered its nth
// call that changes something, or else once the request is acknowledged. It
// then starts it again.
func (l *lab) killAt(n int32, r request) (acknowledged bool) {
	l.t.Helper()
	var writes atomic.Int32
	victim := l.server
	l.proxy.intercept(func(proc uint32) bool {
		if slices.Contains(writeProcs, proc) && writes.Add(1) == n {
			victim.Stop(syscall.SIGKILL)
		}
		return true
	})
	status := <-l.start(l.t.Context(), r)
	if status != 0 && status != http.StatusNoContent {
		l.t.Fatalf("%v: status %d", r, status)
	}
	victim.Stop(syscall.SIGKILL)
	l.proxy.restore()
	l.serve()
	return status != 0
}

func TestKilledDuringAnInsert(t *testing.T) {
	l := newLab(t)
	old, next := newImageServer(t, 1<<20, 0).url, newImageServer(t, 4<<20, 0).url+"?signature=kept"
	l.do(insert(old), reset("On"))
	for _, before := range []request{insert(old), eject} {
		for n, acknowledged := int32(1), false; !acknowledged; n++ {
			l.do(before)
			l.awaitTidy()
			had := l.get(getCD).Text("Image")
			acknowledged = l.killAt(n, insert(next))
			l.awaitTidy()
			if has := l.get(getCD).Text("Image"); has != next && (acknowledged || has != had) {
				t.Errorf("killed at call %d, acknowledged %t: the drive holds %s", n, acknowledged, has)
			}
		}
	}
}

func TestKilledDuringABootChange(t *testing.T) {
	l := newLab(t)
	l.do(insert(harness.Image{Marker: "BOOT-CD"}.Serve(t, "cd.iso")))
	for n, acknowledged := int32(1), false; !acknowledged; n++ {
		l.do(reset("ForceOff"), boot("None", "Disabled"))
		acknowledged = l.killAt(n, boot("Cd", "Continuous"))
		l.get(getSystem).Has("Boot/BootSourceOverrideTarget", "Cd", "Boot/BootSourceOverrideEnabled", "Continuous")
		if booted := l.boots(func() { l.virsh("start", l.Name) }); booted != "BOOT-CD" {
			t.Errorf("killed at call %d: %s", n, booted)
		}
	}
}

func TestKilledDuringAOneTimeBoot(t *testing.T) {
	l := newLab(t)
	l.do(insert(harness.Image{Marker: "BOOT-CD"}.Serve(t, "cd.iso")), reset("On"))
	l.awaitLastBoot("BOOT-DISK")
	for n, acknowledged := int32(1), false; !acknowledged; n++ {
		l.do(boot("Cd", "Once"))
		if booted := l.boots(func() { acknowledged = l.killAt(n, reset("ForceRestart")) }); booted != "BOOT-CD" {
			t.Fatalf("killed at call %d: %s", n, booted)
		}
		l.get(getSystem).Has("PowerState", "On", "Boot/BootSourceOverrideEnabled", "Disabled")
		l.virsh("reset", l.Name)
		l.awaitLastBoot("BOOT-DISK")
		l.do(tag("the restart is over"))
	}
}
