package controller

import (
	"cmp"
	"net/netip"

	"github.com/vino-bmc/vino-bmc/internal/vino/plan"
	"github.com/vino-bmc/vino-bmc/ipam"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// recoverPools rebuilds each lost IPPool from what the hosts of all Vinoes were
// told. A pool that exists is never added to: a cached VinoHost may still list
// a lease that has since gone to another machine.
func (p *vinoPass) recoverPools(draft *plan.Leases, now *leases, all claims) {
	r := recovery{draft: draft, namespace: p.namespace, exists: map[netip.Prefix]bool{}, spelling: map[netip.Prefix]netip.Prefix{}}
	for _, pool := range now.pools {
		subnet, _ := netip.ParsePrefix(pool.Spec.Subnet) // NewLeases has checked it
		r.exists[subnet.Masked()] = true
	}
	for _, n := range p.vino.Spec.Networks {
		if subnet, err := netip.ParsePrefix(n.Subnet); err == nil {
			r.spelling[subnet.Masked()] = subnet
		}
	}
	for _, host := range all.byName {
		for _, n := range host.Spec.Networks {
			r.recover(host.Name, n.Address, n.MAC, n.DHCP)
		}
		for _, b := range host.Spec.BMCs {
			r.recover(plan.BMCOwner(b.BMH), b.Address, "", nil)
		}
		for _, m := range host.Spec.Machines {
			for _, nic := range m.NICs {
				r.recover(nic.Lease, nic.Address, nic.MAC, nil)
			}
		}
	}
}

type recovery struct {
	draft     *plan.Leases
	namespace string
	exists    map[netip.Prefix]bool
	// spelling has the Vino's subnets as it writes them, which names their pools.
	spelling map[netip.Prefix]netip.Prefix
}

// recover takes in a lease and its DHCP block. The controller wrote these
// values, so only a NIC or a BMC without a lease has an address that does not parse.
func (r recovery) recover(owner, address, macText string, dhcp *v1.Range) {
	prefix, err := netip.ParsePrefix(address)
	if err != nil || r.exists[prefix.Masked()] {
		return
	}
	key := ipam.Key{Subnet: cmp.Or(r.spelling[prefix.Masked()], prefix.Masked()), Owner: owner}
	mac, _ := ipam.ParseMAC(macText)
	r.draft.Recover(ipam.Lease{Key: key, Addr: prefix.Addr(), MAC: mac}, r.namespace)
	if dhcp != nil {
		start, _ := netip.ParseAddr(dhcp.Start)
		stop, _ := netip.ParseAddr(dhcp.Stop)
		r.draft.RecoverBlock(ipam.Block{Key: key, Range: ipam.Range{Start: start, Stop: stop}}, r.namespace)
	}
}
