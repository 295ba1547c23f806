//go:build e2e

package cluster_test

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/porttest"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// ipmi runs ipmitool as Ironic would for a BareMetalHost, and checks its output.
func (l login) ipmi(want string, args ...string) error {
	address, err := url.Parse(l.address)
	if err != nil {
		return err
	}
	cmd := exec.Command("ipmitool", append([]string{"-I", "lanplus", "-H", address.Hostname(), "-p", address.Port(), "-U", l.username, "-E"}, args...)...)
	cmd.Env = append(os.Environ(), "IPMI_PASSWORD="+l.password)
	out, err := cmd.CombinedOutput()
	return errors.Join(err, contains(string(out), want))
}

func TestEachMachineHasItsOwnBMC(t *testing.T) {
	k := startKubelet(t)
	k.add("own", node{name: "a"})
	startController(t)
	first := porttest.MustRun(t)
	l := k.newLab("own", 2)
	l.Spec.BMC.MachinePorts, l.Spec.BMC.MachineCredentials = fmt.Sprintf("%d-%d", first, first+2), true
	l.create().awaitReady(2)

	one, other := l.bmh("a", "worker-0"), l.bmh("a", "worker-1")
	crossed := func() login {
		wrong := loginOf(t, one)
		wrong.address = loginOf(t, other).address
		return wrong
	}
	must(t, contains(loginOf(t, other).address, fmt.Sprintf("127.0.1.1:%d/", first+1)))
	powerOn(t, one)
	must(t, unless(crossed().works() != nil, "one machine's account reaches the other"))

	t.Log("Choose a profile.")
	l.edit(func(spec *v1.VinoSpec) { spec.Nodes[0].Profile = "idrac9" })
	l.awaitReady(2)
	must(t, errors.Join(contains(loginOf(t, one).address, "idrac-", "/Systems/System.Embedded.1"), loginOf(t, one).works()))

	t.Log("Switch to IPMI.")
	l.edit(func(spec *v1.VinoSpec) { spec.BMC.Driver = v1.DriverIPMI })
	l.awaitReady(2)
	must(t, errors.Join(
		contains(loginOf(t, one).address, fmt.Sprintf("ipmi://127.0.1.1:%d", first)),
		loginOf(t, one).ipmi("is on", "power", "status"),
		loginOf(t, other).ipmi("is off", "power", "status"),
		unless(crossed().ipmi("", "power", "status") != nil, "one machine's password opens the other")))

	t.Log("A port is busy.")
	squatter, err := net.Listen("tcp", fmt.Sprintf("127.0.1.1:%d", first+2))
	must(t, err)
	defer squatter.Close()
	l.edit(func(spec *v1.VinoSpec) { spec.Nodes[0].Count = 3 })
	await(t, func() error {
		return contains(fmt.Sprint(get(t, vinoHost("a")).Status.Warnings), "the BMC of worker-2", "address already in use")
	})
	must(t, loginOf(t, one).ipmi("is on", "power", "status"))

	l.delete()
	l.awaitGone()
}
