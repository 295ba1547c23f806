//go:build e2e

package cluster_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// obey waits for a message with the texts, and runs the command at its end.
func (l *lab) obey(texts ...string) {
	l.t.Helper()
	l.awaitMessage(append(texts, "kubectl ")...)
	_, command, _ := strings.Cut(l.condition(v1.ConditionReady).Message, "kubectl ")
	kubectl(l.t, strings.Fields(command)...)
}

func TestDisksGoOnlyWithConsent(t *testing.T) {
	libvirtd := harness.StartLibvirtd(t)
	k := startKubelet(t)
	k.add("ask", node{name: "real", flags: libvirtd.Flags()})
	startController(t)
	l := k.newLab("ask", 2)
	drives := func(second string) *v1.DiskDrives {
		return &v1.DiskDrives{Raw: fmt.Appendf(nil, `[{"name": "os"}, {"name": %q}]`, second)}
	}
	l.Spec.Nodes[0].NetworkInterfaces[0].Type, l.Spec.Nodes[0].DiskDrives = "user", drives("old")
	l.create().awaitReady(2)
	expectDisks := func(want string) {
		t.Helper()
		var got []string
		for line := range strings.Lines(libvirtd.Virsh(t, "vol-list", "vino-default")) {
			if name := strings.Fields(line)[0]; !strings.HasSuffix(name, ".log") {
				got = append(got, name)
			}
		}
		must(t, unless(strings.Join(got, " ") == want, "the disks are %q, want %s", got, want))
	}
	must(t, unless(field(get(t, l.bmh("real", "worker-0")), "spec.architecture") != nil, "the BareMetalHost has no architecture"))

	t.Log("A renamed disk.")
	l.edit(func(spec *v1.VinoSpec) { spec.Nodes[0].DiskDrives = drives("new") })
	l.awaitEvent("ConsentNeeded", "worker-1.old")
	expectDisks("worker-0 worker-0.old worker-1 worker-1.old")
	l.obey("worker-0.old", "worker-1.old")
	l.awaitReady(2)
	l.awaitEvent("ConsentGiven", "worker-0.old")
	expectDisks("worker-0 worker-0.new worker-1 worker-1.new")

	t.Log("No count, and one machine is on. The earlier consent does not cover it.")
	running := l.bmh("real", "worker-0")
	powerOn(t, running)
	l.edit(func(spec *v1.VinoSpec) { spec.Nodes[0].Count = 0 })
	await(t, func() error { return gone(secret("default-ask-real-worker-1-credentials")) })
	expectDisks("worker-0 worker-0.new")
	must(t, errors.Join(contains(libvirtd.Virsh(t, "domstate", "worker-0"), "running"), read(running)))
	l.obey("worker-0.new")
	l.awaitReady(0)
	must(t, unless(libvirtd.Virsh(t, "list", "--all") == "", "a domain is left"))
}
