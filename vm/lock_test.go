package vm_test

import (
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/vino-bmc/vino-bmc/vm"
)

func TestFleetsThatShareAStateDirectoryTakeTurns(t *testing.T) {
	l := newLab(t, metal3)
	var inside atomic.Int32
	var writers sync.WaitGroup
	for range 4 {
		fleet, err := vm.Open(t.Context(), l.host, l.opts)
		l.must(err)
		writers.Go(func() {
			defer fleet.Close()
			for range 25 {
				err := fleet.Edit(t.Context(), l.id, func(xml string) (string, error) {
					defer inside.Add(-1)
					if inside.Add(1) > 1 {
						t.Error("two fleets edit the machine at once")
					}
					_, err := l.host.DomainXML(t.Context(), l.id, 0)
					return xml, err
				})
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	left, err := os.ReadDir(filepath.Join(l.opts.StateDir, "locks"))
	l.must(err)
	wantEqual(t, len(left), 0)
}

func TestABusyMachineDelaysNoOther(t *testing.T) {
	l := newLab(t, metal3)
	other := "0" + l.id[1:]
	l.must(l.Define(t.Context(), `<domain type="kvm"><name>other</name><uuid>`+other+`</uuid><os><type>hvm</type></os></domain>`))
	l.must(l.Edit(t.Context(), l.id, func(xml string) (string, error) {
		return xml, l.Power(t.Context(), other, vm.ActionOn)
	}))
}
