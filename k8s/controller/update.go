package controller

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vino-bmc/vino-bmc/internal/vino/plan"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/k8s/internal/metal3"
)

// applied is what a BareMetalHost last got from its Vino. Users and Cluster API
// set the same fields, so one is written only when the Vino's value differs from
// this. A nil part is one that was never recorded.
type applied struct {
	BMC        *bmcSettings `json:"bmc,omitempty"`
	Deployment *deployment  `json:"deployment,omitempty"`
}

// deployment is what matters only to a host's next deployment.
type deployment struct {
	BootMode           v1.BootMode `json:"bootMode,omitempty"`
	RootDevice         string      `json:"rootDevice,omitempty"`
	NetworkData        string      `json:"networkData,omitempty"`
	RamdiskNetworkData string      `json:"ramdiskNetworkData,omitempty"`
}

// deploymentOf takes a spec from [metal3.NewSpec].
func deploymentOf(s metal3.Spec) *deployment {
	return &deployment{s.BootMode, s.RootDeviceHints.DeviceName, s.NetworkData.Name, s.PreprovisioningNetworkDataName}
}

func appliedTo(bmh *metal3.BareMetalHost) (a applied) {
	_ = json.Unmarshal([]byte(bmh.Annotations[appliedAnnotation]), &a) // A damaged record is as good as none.
	return a
}

func (a applied) record(bmh *metal3.BareMetalHost) {
	text, _ := json.Marshal(a) // It is plain data.
	metav1.SetMetaDataAnnotation(&bmh.ObjectMeta, appliedAnnotation, string(text))
}

// updateBMH leaves alone what belongs to the consumer, and what Metal3 treats as permanent.
func (p *hostPass) updateBMH(ctx context.Context, bmh *metal3.BareMetalHost, manifest plan.BareMetalHost) error {
	have, want := &bmh.Spec, metal3.NewSpec(manifest.Spec)
	if is, should := have.BootMACAddress, want.BootMACAddress; is != "" && should != "" && !strings.EqualFold(is, should) {
		p.note(cause{reason: "BareMetalHostOutdated", message: fmt.Sprintf(
			"%s has the boot MAC %s, which Metal3 does not allow to change to %s; once it is not in use, delete it to have it made again",
			bmh.Name, is, should)})
	}
	return p.change(ctx, bmh, func() {
		p.setLabels(bmh, manifest.Labels)
		have.BMC.CredentialsName = p.credentialsName(bmh)
		last, now := appliedTo(bmh), deploymentOf(want)
		if last.Deployment == nil {
			last.Deployment = presumeApplied(*have, *now)
		}
		if !bmh.InUse() {
			have.BootMACAddress = cmp.Or(have.BootMACAddress, want.BootMACAddress)
			have.Architecture = cmp.Or(have.Architecture, want.Architecture)
			was := last.Deployment
			setIf(was.BootMode != now.BootMode, &have.BootMode, want.BootMode)
			setIf(was.RootDevice != now.RootDevice, &have.RootDeviceHints, want.RootDeviceHints)
			setIf(was.NetworkData != now.NetworkData, &have.NetworkData, want.NetworkData)
			setIf(was.RamdiskNetworkData != now.RamdiskNetworkData, &have.PreprovisioningNetworkDataName, want.PreprovisioningNetworkDataName)
			last.Deployment = now
		}
		last.record(bmh)
	})
}

// presumeApplied makes up an [applied] record for a BareMetalHost that has none, such
// that only its unset fields get written. The exception is the ramdisk's network data,
// which stays unset, since the host has worked without it.
func presumeApplied(have metal3.Spec, now deployment) *deployment {
	setIf(have.BootMode == "", &now.BootMode, "")
	setIf(have.RootDeviceHints == nil, &now.RootDevice, "")
	setIf(have.NetworkData == nil, &now.NetworkData, "")
	return &now
}

func setIf[T any](condition bool, field *T, value T) {
	if condition {
		*field = value
	}
}
