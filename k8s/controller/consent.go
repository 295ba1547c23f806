package controller

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// Only an agent knows which files a spec would destroy and which machines are
// on. It holds such changes back and lists them; the controller asks the user.

const reasonConsentNeeded = "ConsentNeeded"

// consentToken stands for one generation of one Vino, so that an annotation
// which is left in place, or copied, consents to nothing else.
func consentToken(vino *v1.Vino) string {
	sum := sha256.Sum256([]byte(vino.UID))
	return fmt.Sprintf("%x-%d", sum[:4], vino.Generation)
}

func hasConsent(vino *v1.Vino) bool { return vino.Annotations[destroyAnnotation] == consentToken(vino) }

// requestProvisioning hands the agent a spec, with what it may destroy.
func (p *hostPass) requestProvisioning(ctx context.Context, spec v1.HostSpec, bmcs []v1.MachineBMC) error {
	before := p.host.Spec
	order := v1.VinoHostSpec{Action: v1.ActionProvision, HostSpec: spec, BMCs: bmcs, DestroyDisks: p.consent}
	for _, machine := range spec.Keep {
		if p.inUse(machine) || slices.Contains(before.WereInUse, machine) {
			order.WereInUse = append(order.WereInUse, machine)
		}
	}
	if err := p.change(ctx, p.host, func() { p.host.Spec = order }); err != nil {
		return err
	}
	if disks := p.disksAwaitingConsent(); p.consent && !before.DestroyDisks && len(disks) > 0 {
		p.event(p.vino, p.host, corev1.EventTypeNormal, "ConsentGiven", "%s: destroying %s", p.host.Name, some(disks))
	}
	return nil
}

// disksAwaitingConsent lists the disks that would be destroyed if the user consented.
func (p *hostPass) disksAwaitingConsent() (disks []string) {
	for _, loss := range p.host.Status.AwaitingConsent {
		if !p.inUse(loss.Machine) {
			disks = append(disks, loss.Disks...)
		}
	}
	return disks
}

func (p *hostPass) askConsent() {
	if disks := p.disksAwaitingConsent(); len(disks) > 0 {
		p.note(cause{reason: reasonConsentNeeded, message: fmt.Sprintf(
			"the change destroys %s, which may hold data; undo it, or consent with: kubectl -n %s annotate --overwrite vino %s %s=%s",
			some(disks), p.vino.Namespace, p.vino.Name, destroyAnnotation, consentToken(p.vino))})
	}
}

func (p *hostPass) awaitsConsent(machine string) bool {
	return slices.ContainsFunc(p.host.Status.AwaitingConsent, func(loss v1.DiskLoss) bool { return loss.Machine == machine })
}

// agentWouldRemove reports whether the agent has seen that a machine is no
// longer wanted, and needs no further consent. Its BareMetalHost must stay until
// then, since Metal3 powers off a host that is deleted.
func (p *hostPass) agentWouldRemove(machine string) bool {
	wanted := slices.ContainsFunc(p.host.Spec.Machines, func(m v1.Machine) bool { return m.Name == machine })
	return p.current() && !wanted && p.host.Spec.DestroyDisks == p.consent && !p.awaitsConsent(machine)
}

// keepDisksInUse holds back a change that would cost a machine in use one of its disks.
func (p *hostPass) keepDisksInUse(machines []v1.Machine) {
	before := map[string][]v1.Disk{}
	for _, m := range p.host.Spec.Machines {
		before[m.Name] = m.Disks
	}
	var held []string
	for i, m := range machines {
		lost := func(old v1.Disk) bool {
			return !slices.ContainsFunc(m.Disks, func(d v1.Disk) bool { return d.Directory == old.Directory && d.Volume == old.Volume })
		}
		if p.inUse(m.Name) && slices.ContainsFunc(before[m.Name], lost) {
			machines[i].Disks, held = before[m.Name], append(held, p.bmhName(m.Name))
		}
	}
	if len(held) > 0 {
		p.note(cause{reason: reasonInUse, message: fmt.Sprintf("holding back the change of disks for %s: in use, and a disk would be deleted", some(held))})
	}
}
