//go:build e2e

package clients_test

import (
	"testing"

	"github.com/bmc-toolbox/bmclib/v2"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

// TestBmclib picks a system by its name, as Tinkerbell does.
func TestBmclib(t *testing.T) {
	l, ctx := newLab(t, "2"), t.Context()
	client := bmclib.NewClient(l.address.Hostname(), user, password,
		bmclib.WithRedfishPort(l.address.Port()), bmclib.WithRedfishSystemName("sim-0"), bmclib.WithPerProviderTimeout(harness.Patience))
	client.Registry.Drivers = client.Registry.For("gofish") // The others would try other ports.
	check(t, client.Open(ctx))
	did := func(ok bool, err error) {
		t.Helper()
		if !ok || err != nil {
			t.Fatalf("got %t, %v", ok, err)
		}
	}

	did(client.SetVirtualMedia(ctx, "CD", l.image))
	l.Get(cd).Has("Image", l.image)
	for _, device := range [][2]string{{"bios", "BiosSetup"}, {"pxe", "Pxe"}, {"cdrom", "Cd"}} {
		did(client.SetBootDevice(ctx, device[0], false, true))
		l.Get(system).Has(target, device[1], enabled, "Once")
	}
	for _, step := range [][2]string{{"on", "On"}, {"cycle", "On"}, {"reset", "On"}, {"off", "Off"}} {
		did(client.SetPowerState(ctx, step[0]))
		if state, err := client.GetPowerState(ctx); state != step[1] {
			t.Errorf("after %s it is %q, %v", step[0], state, err)
		}
	}
	did(client.SetPowerState(ctx, "on"))
	_, _ = client.SetPowerState(ctx, "soft") // bmclib reports a failure whatever the BMC answers.
	l.Get(system).Has("PowerState", "Off")
	did(client.SetVirtualMedia(ctx, "CD", ""))
	l.Get(cd).Has("Inserted", "false")

	l.Get(root+"/Systems/sim-1/LogServices/EventLog/Entries").Has("Members", "[]")
	did(client.ResetBMC(ctx, "GracefulRestart"))
	check(t, client.ClearSystemEventLog(ctx))
	l.Get(entries).Has("Members", "[]")

	check(t, client.Close(ctx))
	l.Get(root+"/SessionService/Sessions").Has("Members", "[]")
}
