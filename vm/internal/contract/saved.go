package contract

import (
	"maps"
	"path"
	"slices"
	"testing"

	"github.com/vino-bmc/vino-bmc/vm"
)

// Tools do to a subject what users do with virsh and qemu-img.
type Tools interface {
	SnapshotGuest(uuid, name string) error
	RevertGuest(uuid, name string) error
	DeleteSnapshot(uuid, name string) error
	SaveGuest(uuid string) error
	CreateOverlay(file, base string) error
}

// RunFileUsers checks how a subject that emulates tells what needs a file.
func RunFileUsers(t *testing.T, s Subject, tools Tools) {
	t.Run("saved states", func(t *testing.T) { s.savedStates(t, tools) })
	t.Run("overlays", func(t *testing.T) { s.overlays(t, tools) })
}

func (s Subject) savedStates(t *testing.T, tools Tools) {
	disk := s.volume(t, s.pool(t), vm.NewVolume{Name: "disk", Format: "qcow2", Bytes: 1 << 20})
	d := s.define(t, `<disk type="file"><driver name="qemu" type="qcow2"/><source file="`+disk.Path+`"/><target dev="vda" bus="virtio"/></disk>`)
	want := func(snapshots ...string) {
		t.Helper()
		states, err := s.ListSavedStates(t.Context())
		must(t, err)
		var got []string
		for _, state := range states {
			if state.UUID == d.uuid && state.Domain == d.name {
				wantText(t, state.XML, disk.Path, true)
				got = append(got, state.Snapshot)
			}
		}
		if !slices.Equal(got, snapshots) {
			t.Errorf("the saved states are %q, want %q", got, snapshots)
		}
	}
	want()
	must(t, tools.SnapshotGuest(d.uuid, "clean"))
	d.devices = ""
	must(t, s.DefineDomain(t.Context(), d.String()))
	want("clean")

	must(t, tools.RevertGuest(d.uuid, "clean"))
	wantText(t, s.xml(t, d, vm.XMLSaved), disk.Path, true)
	must(t, tools.DeleteSnapshot(d.uuid, "clean"))
	want()

	must(t, s.StartDomain(t.Context(), d.uuid, vm.StartOptions{}))
	must(t, tools.SaveGuest(d.uuid))
	want("")
	must(t, s.UndefineDomain(t.Context(), d.uuid))
	want()
}

func (s Subject) overlays(t *testing.T, tools Tools) {
	ctx := t.Context()
	base := s.volume(t, s.pool(t), vm.NewVolume{Name: "base", Format: "qcow2", Bytes: 1 << 20})
	removed := s.pool(t)
	must(t, s.RemovePool(ctx, removed))
	before, err := s.ListPools(ctx)
	must(t, err)
	for _, dir := range []string{path.Dir(base.Path), path.Join(s.Dir, removed)} {
		overlay := path.Join(dir, "overlay")
		must(t, tools.CreateOverlay(overlay, base.Path))
		if got, err := s.ListOverlays(ctx, dir); !maps.Equal(got, map[string]string{overlay: base.Path}) {
			t.Errorf("the overlays in %s: %v, %v", dir, got, err)
		}
	}
	if got, err := s.ListOverlays(ctx, path.Join(s.Dir, "missing")); len(got) > 0 || err != nil {
		t.Errorf("the overlays in a missing directory: %v, %v", got, err)
	}
	if after, err := s.ListPools(ctx); len(after) != len(before) {
		t.Errorf("the pools are now %+v, %v", after, err)
	}
}
