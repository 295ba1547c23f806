package contract

import (
	"errors"
	"io"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/uuid"

	"github.com/vino-bmc/vino-bmc/vm"
)

func (s Subject) pool(t *testing.T) string {
	t.Helper()
	name := "contract-" + uuid.NewString()[:8]
	must(t, s.DefinePool(t.Context(), name, path.Join(s.Dir, name)))
	must(t, s.StartPool(t.Context(), name))
	return name
}

func (s Subject) volume(t *testing.T, pool string, spec vm.NewVolume) vm.Volume {
	t.Helper()
	volume, err := s.CreateVolume(t.Context(), pool, spec)
	must(t, err)
	return volume
}

func (s Subject) storage(t *testing.T) {
	ctx, name := t.Context(), s.pool(t)
	pool, err := s.LookupPool(ctx, name)
	if !pool.Active || pool.Path != path.Join(s.Dir, name) || pool.FreeBytes <= 0 {
		t.Errorf("pool %+v, %v", pool, err)
	}
	if pools, err := s.ListPools(ctx); !slices.ContainsFunc(pools, func(p vm.Pool) bool { return p.Name == name }) {
		t.Errorf("pools %+v, %v", pools, err)
	}

	spec := vm.NewVolume{Name: "disk.qcow2", Format: "qcow2", Bytes: 1 << 20}
	want := vm.Volume{Pool: name, Name: spec.Name, Path: path.Join(pool.Path, spec.Name), Format: spec.Format, Bytes: spec.Bytes}
	got := s.volume(t, name, spec)
	if got.FileBytes = 0; got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	_, err = s.CreateVolume(ctx, name, spec)
	wantError(t, "creating it twice", err, vm.ErrConflict)
	if names, err := s.ListVolumes(ctx, name); !slices.Equal(names, []string{spec.Name}) {
		t.Errorf("volumes %v, %v", names, err)
	}
	if s.Emulates {
		s.contents(t, want)
	}

	must(t, s.DeleteVolume(ctx, name, spec.Name))
	wantError(t, "deleting it twice", s.DeleteVolume(ctx, name, spec.Name), vm.ErrNotFound)
	must(t, s.RemovePool(ctx, name))
	_, err = s.LookupPool(ctx, name)
	wantError(t, "a removed pool", err, vm.ErrNotFound)
}

func (s Subject) contents(t *testing.T, volume vm.Volume) {
	ctx := t.Context()
	must(t, s.GrowVolume(ctx, volume.Pool, volume.Name, 2*volume.Bytes))
	if grown, err := s.LookupVolume(ctx, volume.Pool, volume.Name); grown.Bytes != 2*volume.Bytes {
		t.Errorf("grown to %+v, %v", grown, err)
	}
	cut := errors.New("cut")
	source := io.MultiReader(strings.NewReader(strings.Repeat("x", 1<<20)), iotest.ErrReader(cut))
	wantError(t, "an upload whose source fails", s.UploadVolume(ctx, volume.Pool, volume.Name, source), cut)
}

func (s Subject) networks(t *testing.T) {
	ctx, name := t.Context(), "contract"
	find := func() (network vm.Network) {
		list, err := s.ListNetworks(ctx)
		must(t, err)
		if i := slices.IndexFunc(list, func(n vm.Network) bool { return n.Name == name }); i >= 0 {
			network = list[i]
		}
		return network
	}
	xml := `<network><name>contract</name><bridge name="contract0"/></network>`
	must(t, s.DefineNetwork(ctx, xml))
	wantError(t, "a replacement without the UUID", s.DefineNetwork(ctx, xml), vm.ErrConflict)
	must(t, s.DefineNetwork(ctx, find().XML))
	if s.RunsNetworks {
		must(t, s.StartNetwork(ctx, name))
		wantText(t, find().LiveXML, "contract0", true)
		must(t, s.DefineNetwork(ctx, strings.Replace(find().XML, "contract0", "contract1", 1)))
		wantText(t, find().XML, "contract1", true)
		must(t, s.StopNetwork(ctx, name))
	}
	if network := find(); network.Active || network.LiveXML != "" {
		t.Errorf("a stopped network: %+v", network)
	}
	must(t, s.UndefineNetwork(ctx, name))
	wantError(t, "starting an undefined network", s.StartNetwork(ctx, name), vm.ErrNotFound)
}
