package controller

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/vino-bmc/vino-bmc/internal/vino/plan"
	"github.com/vino-bmc/vino-bmc/k8s/internal/metal3"
)

// The values of [metal3.DetachedAnnotation] that tell the controller's from a
// user's. Metal3 ignores "by". With "force", it does not wait for an inspection
// or a deployment to end.
const (
	gentleDetach = `{"by":"vino-bmc"}`
	forceDetach  = `{"by":"vino-bmc","force":true}`
)

// bmcSettings is how a Vino would have Metal3 reach a BMC.
type bmcSettings struct {
	Address string `json:"address"`
	// SkipVerification is nil when a BareMetalHost may stay as it is.
	SkipVerification *bool `json:"skipVerification,omitempty"`
}

func (p *hostPass) wantedBMC(place plan.Host, machine string) *bmcSettings {
	return &bmcSettings{Address: p.lab.BMCAddress(place, machine), SkipVerification: p.lab.SkipsVerification(place)}
}

// over returns a BareMetalHost's details, have, with the settings that have changed
// since last was applied. The others keep what a user may have set.
func (s *bmcSettings) over(have plan.BMCDetails, last *bmcSettings) plan.BMCDetails {
	if last == nil {
		last = &bmcSettings{}
	}
	if s.Address != last.Address || have.Address == "" {
		have.Address = s.Address
	}
	if s.SkipVerification != nil && !ptr.Equal(s.SkipVerification, last.SkipVerification) {
		have.DisableCertificateVerification = *s.SkipVerification
	}
	return have
}

// followBMC tells Metal3 of a BMC that has changed, also for machines that are
// only kept. Metal3 allows that while a host is detached, which touches no machine.
func (p *hostPass) followBMC(ctx context.Context, place plan.Host) {
	var detaching, changed []string
	for _, machine := range slices.Sorted(maps.Keys(p.bmhs)) {
		bmh := p.bmhs[machine]
		if bmh.DeletionTimestamp != nil || bmh.Moved() {
			continue
		}
		record, want := appliedTo(bmh), p.wantedBMC(place, machine)
		if want.Address == "" {
			continue
		}
		next := want.over(bmh.Spec.BMC, record.BMC)
		if p.lab.NeedsKey() && next.CredentialsName == p.owner.sharedCredentials() {
			next.CredentialsName = bmh.Name + credentialsSuffix
		}
		differs := next != bmh.Spec.BMC
		if differs && bmh.Registered() && !bmh.Detached() {
			detaching = append(detaching, bmh.Name)
			p.try(p.detachForChange(ctx, bmh))
			continue
		}
		// Metal3 must not try the new address with the old address's password.
		if differs && p.lab.NeedsKey() &&
			!p.try(p.ensureSecret(ctx, p.owner, bmh.Name+credentialsSuffix, p.lab.Credentials(place.Key, place.BMC(machine), next.Address))) {
			continue
		}
		err := p.change(ctx, bmh, func() {
			bmh.Spec.BMC, record.BMC = next, want
			record.record(bmh)
			if detachedByUs(bmh) {
				delete(bmh.Annotations, metal3.DetachedAnnotation)
			}
		})
		if p.try(err) && differs {
			changed = append(changed, bmh.Name)
		}
	}
	if len(detaching) > 0 {
		p.note(waiting("waiting for Metal3 to detach %s, so that the BMC's address or TLS setting can change", some(detaching)))
	}
	if len(changed) > 0 {
		p.event(p.vino, p.host, corev1.EventTypeNormal, "BMCChanged", "Changed how Metal3 reaches the BMC of %s", some(changed))
	}
}

func detachedByUs(bmh *metal3.BareMetalHost) bool {
	value := bmh.Annotations[metal3.DetachedAnnotation]
	return value == gentleDetach || value == forceDetach
}

func (p *hostPass) detachForChange(ctx context.Context, bmh *metal3.BareMetalHost) error {
	switch requested := metav1.HasAnnotation(bmh.ObjectMeta, metal3.DetachedAnnotation); {
	case requested && !detachedByUs(bmh):
		return nil
	case bmh.Failed(): // An operation that needs the old address would never end.
		return p.detach(ctx, bmh, forceDetach)
	case !requested:
		return p.detach(ctx, bmh, gentleDetach)
	default:
		return nil
	}
}

// detachBeforeDeletion keeps Metal3 from calling a BMC that is gone, which it would
// retry for a long time before it lets a host be deleted. It reports whether the
// deletion may begin: older versions go by the status, and not the annotation.
func (p *hostPass) detachBeforeDeletion(ctx context.Context, bmh *metal3.BareMetalHost) bool {
	return p.try(p.detach(ctx, bmh, forceDetach)) && (bmh.Detached() || !bmh.Settled() || len(bmh.Finalizers) == 0)
}

func (k *kube) detach(ctx context.Context, bmh *metal3.BareMetalHost, how string) error {
	return k.change(ctx, bmh, func() { metav1.SetMetaDataAnnotation(&bmh.ObjectMeta, metal3.DetachedAnnotation, how) })
}
