package controller

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vino-bmc/vino-bmc/internal/vino/plan"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/k8s/internal/daemonset"
	"github.com/vino-bmc/vino-bmc/k8s/internal/metal3"
)

// storedKey returns the key that the agents have been given, if any. Hosts use
// no other, so Metal3 never gets a password that a crash could lose.
func (p *vinoPass) storedKey(ctx context.Context) (plan.Key, error) {
	var secret corev1.Secret
	if err := p.Get(ctx, p.key(p.owner.authSecret()), &secret); err != nil || ownerOf(&secret) != p.owner {
		return "", client.IgnoreNotFound(err)
	}
	return daemonset.KeyOf(secret.Data), nil
}

// heldBMCs returns the list in the host's spec, which is the record of its
// ports. A VinoHost that was made anew learns them from its BareMetalHosts.
func (p *hostPass) heldBMCs() (held []v1.MachineBMC) {
	if len(p.host.Spec.BMCs) > 0 {
		return p.host.Spec.BMCs
	}
	taken := map[int]bool{}
	for _, machine := range slices.Sorted(maps.Keys(p.bmhs)) {
		address, err := url.Parse(p.bmhs[machine].Spec.BMC.Address)
		if err != nil {
			continue
		}
		if port, _ := strconv.Atoi(address.Port()); !taken[port] {
			held, taken[port] = append(held, v1.MachineBMC{Machine: machine, Port: port}), true
		}
	}
	return held
}

// maintainCredentials keeps the Secret of a BareMetalHost right for its address.
func (p *hostPass) maintainCredentials(ctx context.Context, machine string, bmh *metal3.BareMetalHost) error {
	name, own := p.credentialsName(bmh), plan.Host{BMCs: p.host.Spec.BMCs}.BMC(machine)
	if name == p.owner.sharedCredentials() {
		own = v1.MachineBMC{}
	}
	// A Secret stays as it is until the agent knows the machine's own password.
	if p.lab.NeedsKey() && p.host.Spec.Action == v1.ActionWait || (own.Account || own.IPMI) && (p.machineKey == "" || !p.current()) {
		return nil
	}
	return p.ensureSecret(ctx, p.owner, name, p.lab.Credentials(p.machineKey, own, bmh.Spec.BMC.Address))
}
