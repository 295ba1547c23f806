package plan_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/vino-bmc/vino-bmc/internal/strictyaml"
	"github.com/vino-bmc/vino-bmc/internal/vino/plan"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// One host's whole pipeline is tested in package lab. These tests are about
// several hosts, as in a cluster, and about templates.

const spec = `
bmcCredentials: {username: admin, password: hunter2}
networks:
  - name: pxe
    type: bridge
    libvirtTemplate: management
    subnet: 10.0.0.0/24
    allocationStart: 10.0.0.10
    allocationStop: 10.0.0.17
    dhcpAllocationStart: 10.0.0.100
    dhcpAllocationStop: 10.0.0.139
    dns_servers: [192.0.2.53, "2001:db8::53"]
    routes: [{network: 0.0.0.0, netmask: 0.0.0.0, gateway: $vinobridge}]
  - {name: unused, subnet: 10.1.0.0/24}
nodes:
  - name: worker
    count: 2
    enableVNC: true
    labels: {vmFlavor: {size: s}}
    diskDrives: {name: root, type: raw, path: /srv/, options: {sizeGb: 7}}
    networkDataTemplate: {name: data}
    networkInterfaces: [{name: eth0, type: network, network: pxe, mtu: 1400, options: {key: value}}]
`

func compile(template string, edits ...string) (*plan.Lab, error) {
	var vino v1.Vino
	vino.Name = "lab"
	if err := strictyaml.Unmarshal([]byte(strings.NewReplacer(edits...).Replace(spec)), "spec", &vino.Spec).Err(); err != nil {
		return nil, err
	}
	return plan.Compile(&vino, plan.Options{Namespace: "vino-system", Read: func(kind string, ref v1.NamespacedName) (map[string]string, error) {
		if kind == plan.KindSecret && ref.String() == "default/data" {
			return map[string]string{"template": template}, nil
		}
		return nil, plan.ErrNotFound
	}})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func leaseAll(t *testing.T, l *plan.Lab, hosts ...string) *plan.Leases {
	t.Helper()
	ls := must(plan.NewLeases(nil))
	for _, host := range hosts {
		if err := l.Lease(ls, plan.Host{Name: host}); err != nil {
			t.Fatal(err)
		}
	}
	return must(plan.NewLeases(ls.Pools()))
}

func TestEachHostHasItsOwnGatewayBlockAndUUIDs(t *testing.T) {
	l := must(compile(`{{ with index .Networks 0 }}{{ (index .Routes 0).Gateway }} {{ .Range.Start }}{{ end }}`))
	ls := leaseAll(t, l, "a", "b")
	uuids := map[string]bool{}
	for name, want := range map[string]string{"a": "10.0.0.10 10.0.0.100", "b": "10.0.0.13 10.0.0.116"} {
		host := plan.Host{Name: name}
		for _, m := range must(l.Manifests(ls, host)) {
			if got := string(m.NetworkData.Data["networkData"]); got != want {
				t.Errorf("%s has %q, want %q", m.BMH.Name, got, want)
			}
		}
		hostSpec := must(l.HostSpec(ls, host))
		for _, m := range hostSpec.Machines {
			uuids[m.UUID] = true
		}
		if strings.Contains(fmt.Sprint(hostSpec), "hunter2") {
			t.Error("the host's spec has the password")
		}
	}
	if len(uuids) != 4 {
		t.Errorf("four machines have the UUIDs %v", uuids)
	}
}

func TestAHostGetsAllItsLeasesOrNone(t *testing.T) {
	for want, edits := range map[string][]string{
		"allocationStop":     {"10.0.0.139", "10.0.0.199"},
		"dhcpAllocationStop": {"10.0.0.17", "10.0.0.99"},
	} {
		l, third := must(compile("a", edits...)), plan.Host{Name: "c"}
		ls := leaseAll(t, l, "a", "b")
		if err := l.Lease(ls, third); err == nil || !strings.Contains(err.Error(), "spec.networks[0]."+want) {
			t.Errorf("a third host: %v, want a problem with %s", err, want)
		}
		if _, err := l.HostSpec(ls, third); !errors.Is(err, plan.ErrNotLeased) || len(ls.Changed()) > 0 {
			t.Errorf("after the failure: %v, and the changes %v", err, ls.Changed())
		}
		ls.Release(append(l.BMHNames("a"), "a")...)
		if err := l.Lease(ls, third); err != nil {
			t.Errorf("after the first host has gone: %v", err)
		}
	}
}

func TestAPoolHasALimit(t *testing.T) {
	l := must(compile("a"))
	ls := leaseAll(t, l, "a")
	ls.Limit = 5
	if err := l.Lease(ls, plan.Host{Name: "b"}); err == nil || !strings.Contains(err.Error(), "already has 5 leases") {
		t.Error(err)
	}
}

func TestAChangedPoolKeepsTheVersionThatWasRead(t *testing.T) {
	l := must(compile("a"))
	stored := leaseAll(t, l, "a").Pools()
	stored[0].ResourceVersion = "7"
	ls := must(plan.NewLeases(stored))
	for _, step := range []struct{ host, want string }{{"a", "[]"}, {"b", "[7]"}} {
		var got []string
		err := l.Lease(ls, plan.Host{Name: step.host})
		for _, pool := range ls.Changed() {
			got = append(got, pool.ResourceVersion)
		}
		if err != nil || fmt.Sprint(got) != step.want {
			t.Errorf("host %s: %v, and the changed versions are %q", step.host, err, got)
		}
	}
}

// ViNO made a pool for each spelling of a subnet.
func TestPoolsOfOneSubnetShareTheirAddresses(t *testing.T) {
	pool := func(name, subnet, ip string) (p v1.IPPool) {
		p.Name, p.Spec = name, v1.IPPoolSpec{Subnet: subnet, AllocatedIPs: []v1.AllocatedIP{{IP: ip, AllocatedTo: name}}}
		return p
	}
	ls := must(plan.NewLeases([]v1.IPPool{pool("x", "10.0.0.1/24", "10.0.0.10"), pool("y", "10.0.0.0/24", "10.0.0.11")}))
	if err := must(compile("a")).Lease(ls, plan.Host{Name: "a"}); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, p := range ls.Changed() {
		for _, a := range p.Spec.AllocatedIPs {
			got = append(got, p.Name+" "+a.IP)
		}
	}
	if diff := cmp.Diff([]string{"y 10.0.0.11", "y 10.0.0.12", "y 10.0.0.13", "y 10.0.0.14"}, got); diff != "" {
		t.Error(diff)
	}
}
