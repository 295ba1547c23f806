package controller

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/k8s/internal/daemonset"
	"github.com/vino-bmc/vino-bmc/k8s/internal/metal3"
)

func (w *world) address(name string) string { return get(w, bmh(name)).Spec.BMC.Address }

// login returns the user and password that Metal3 has for a BareMetalHost.
func (w *world) login(name string) string {
	data := get(w, &corev1.Secret{ObjectMeta: named(get(w, bmh(name)).Spec.BMC.CredentialsName)}).Data
	return fmt.Sprintf("%s:%s", data["username"], data["password"])
}

// agentsLogin returns the one that the agents make of their key.
func (w *world) agentsLogin(name string, ipmi bool) string {
	key := daemonset.KeyOf(get(w, &corev1.Secret{ObjectMeta: named("default-lab-htpasswd")}).Data)
	own := v1.MachineBMC{BMH: bmh(name).Name}
	login := key.Redfish(own)
	if ipmi {
		login = key.IPMI(own)
	}
	return login.Name + ":" + login.Password
}

func TestMachinesKeepTheirPorts(t *testing.T) {
	w := newWorld(t, "a", "b")
	vino := newVino("lab", 2)
	vino.Spec.BMC = v1.BMC{Driver: v1.DriverIPMI, MachinePorts: "6230-6239"}
	w.store.lifetime = 3
	w.create(vino)
	w.store.lifetime = 0
	w.settle()
	w.expectReady(vino, v1.ReasonSucceeded)
	w.expect("the address", w.address("b-worker-1"), "ipmi://192.0.2.2:6231")
	w.expect("the login", w.login("b-worker-1"), w.agentsLogin("b-worker-1", true))
	if w.login("a-worker-1") == w.login("b-worker-1") {
		t.Error("two machines have one password")
	}

	w.edit(vino, func() { vino.Spec.Nodes = slices.Insert(vino.Spec.Nodes, 0, v1.NodeSet{Name: "master", Count: 1}) })
	w.remove(&v1.VinoHost{ObjectMeta: named("a")})
	w.expectReady(vino, v1.ReasonSucceeded)
	for name, port := range map[string]string{"a-worker-0": "6230", "a-worker-1": "6231", "a-master-0": "6232"} {
		w.expect(name, w.address(name), "ipmi://192.0.2.1:"+port)
		w.expect(name, w.login(name), w.agentsLogin(name, true))
	}
	w.remove(vino)
	w.expectNothingLeft()
}

func TestAMachineInUseHoldsItsPort(t *testing.T) {
	w := newWorld(t, "a")
	vino := newVino("lab", 1)
	vino.Spec.BMC.MachinePorts = "6230-6230"
	w.create(vino)
	host := bmh("a-worker-0")
	w.edit(host, func() { host.Spec.Image = &metal3.Present{} })
	w.edit(vino, func() { vino.Spec.Nodes[0].Name = "master" })
	w.expectBMHs("a-worker-0")
	w.expect("the address", w.address("a-worker-0"), "redfish+http://192.0.2.1:6230/redfish/v1/Systems/worker-0")

	w.edit(host, func() { host.Spec.Image = nil })
	w.expectBMHs("a-master-0")
	w.expect("the address", w.address("a-master-0"), "redfish+http://192.0.2.1:6230/redfish/v1/Systems/master-0")
}

func TestBMCAddressesAreLeasedAcrossHosts(t *testing.T) {
	w := newWorld(t, "a", "b")
	vino := newVino("lab", 1)
	vino.Spec.BMC = v1.BMC{Driver: v1.DriverIPMI, MachineAddresses: "198.51.100.0/29"}
	w.create(vino)
	check := func() {
		t.Helper()
		w.expectReady(vino, v1.ReasonSucceeded)
		w.expect("a", w.address("a-worker-0"), "ipmi://198.51.100.1:623")
		w.expect("b", w.address("b-worker-0"), "ipmi://198.51.100.2:623")
	}
	check()
	agent := get(w, &appsv1.DaemonSet{ObjectMeta: named("default-lab")}).Spec.Template.Spec.Containers[0]
	w.expect("the agent's capabilities", agent.SecurityContext.Capabilities.Add, "[NET_BIND_SERVICE]")

	pool := &v1.IPPool{ObjectMeta: named("ippool-198-51-100-0-29")}
	w.ok(w.store.ObjectTracker.Delete(v1.GroupVersion.WithResource("ippools"), system, get(w, pool).Name))
	w.restart()
	w.edit(vino, func() { vino.Spec.Nodes[0].Count = 2 })
	check()

	w.edit(vino, func() { vino.Spec.BMC = v1.BMC{} })
	w.expect("the address", w.address("a-worker-0"), "redfish+http://192.0.2.1:8000/redfish/v1/Systems/worker-0")
	w.expect("the login", w.login("a-worker-0"), "admin:open-sesame")
	if w.exists(pool) && len(pool.Spec.AllocatedIPs) > 0 {
		t.Errorf("the leases %v are left", pool.Spec.AllocatedIPs)
	}
}

func TestOwnCredentialsWaitForTheAgent(t *testing.T) {
	w := newWorld(t, "a")
	vino := w.create(newVino("lab", 1))
	w.silent = []string{"a"}
	w.edit(vino, func() { vino.Spec.BMC.MachineCredentials = true })
	w.expect("the login", w.login("a-worker-0"), "admin:open-sesame")
	w.silent = nil
	w.settle()
	first := w.login("a-worker-0")
	w.expect("the login", first, w.agentsLogin("a-worker-0", false))
	if text := fmt.Sprint(get(w, &v1.VinoHost{ObjectMeta: named("a")})); strings.Contains(text, first[len(first)-16:]) {
		t.Error("the VinoHost has the password")
	}

	secret := &corev1.Secret{ObjectMeta: named("default-lab-htpasswd")}
	w.edit(secret, func() { delete(secret.Data, daemonset.MachineKey) })
	if now := w.login("a-worker-0"); now == first || now != w.agentsLogin("a-worker-0", false) {
		t.Error("a new key has not made a new password")
	}
}
