package vm_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

func TestAFileIsNeededUnderAnyOfItsNames(t *testing.T) {
	ctx, data, host := t.Context(), t.TempDir(), sim.New(sim.Options{})
	images := filepath.Join(t.TempDir(), "images")
	err := errors.Join(
		os.Symlink(data, images),
		os.WriteFile(filepath.Join(data, "disk"), nil, 0o600),
		host.DefinePool(ctx, "linked", images),
		host.StartPool(ctx, "linked"),
		host.DefineDomain(ctx, `<domain type="kvm"><name>other</name><memory>65536</memory><os><type>hvm</type></os><devices>
			<disk type="file"><source file="`+data+`/disk"/><target dev="vda" bus="virtio"/></disk></devices></domain>`),
	)
	if err != nil {
		t.Fatal(err)
	}
	fleet, err := vm.Open(ctx, host, vm.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer fleet.Close()
	users, err := fleet.FileUsers(ctx)
	if got := users[images+"/disk"]; err != nil || len(got) != 1 || got[0].Text != "the domain other" {
		t.Errorf("its users are %v: %v", got, err)
	}
}
