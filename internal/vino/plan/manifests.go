package plan

import (
	"cmp"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

const (
	credentialsSuffix = "-credentials"
	networkDataSuffix = "-network-data"
	networkDataKey    = "networkData"
)

// Manifest is what Metal3 needs to know of one machine.
type Manifest struct {
	Machine                  string
	BMH                      BareMetalHost
	Credentials, NetworkData corev1.Secret
	// UnknownGateway names a network whose routes through the host's bridge
	// were left out, because [Host.Status] has no address for that bridge.
	UnknownGateway string
}

// BareMetalHost has the fields of Metal3's kind that vino-bmc writes.
type BareMetalHost struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              BMHSpec `json:"spec"`
}

// BMHSpec is the spec of a [BareMetalHost].
type BMHSpec struct {
	// Online belongs to the host's consumer once the object exists.
	Online          bool                   `json:"online"`
	BMC             BMCDetails             `json:"bmc"`
	BootMACAddress  string                 `json:"bootMACAddress,omitempty"`
	BootMode        v1.BootMode            `json:"bootMode"`
	NetworkData     corev1.SecretReference `json:"networkData"`
	RootDeviceHints RootDeviceHints        `json:"rootDeviceHints"`
	// PreprovisioningNetworkDataName is the Secret that gives Ironic's ramdisk its addresses.
	PreprovisioningNetworkDataName string `json:"preprovisioningNetworkDataName,omitempty"`
	Architecture                   string `json:"architecture,omitempty"`
}

// BMCDetails tells Metal3 how to reach a BMC.
type BMCDetails struct {
	Address                        string `json:"address"`
	CredentialsName                string `json:"credentialsName"`
	DisableCertificateVerification bool   `json:"disableCertificateVerification"`
}

// RootDeviceHints tells Metal3 which disk to install on.
type RootDeviceHints struct {
	DeviceName string `json:"deviceName"`
}

// Manifests returns the objects of a host's machines, in the order of its
// spec. The error is [ErrNotLeased], or [Problems] if a template fails.
func (l *Lab) Manifests(ls *Leases, host Host) ([]Manifest, error) {
	p, err := l.place(ls, host)
	if err != nil {
		return nil, err
	}
	reported := map[string]v1.MachineStatus{}
	for _, m := range host.Status.Machines {
		reported[m.Name] = m
	}
	var manifests []Manifest
	var problems Problems
	spent := hostBudget{deadline: time.Now().Add(maxHostTime)}
	for _, r := range l.roles {
		for index := range r.Count {
			m, err := p.manifest(r, r.machine(index), reported[r.machine(index)])
			if err == nil && r.template != nil {
				err = spent.add(len(m.NetworkData.Data[networkDataKey]))
			}
			if err != nil {
				problems.Add(r.field+".networkDataTemplate", r.NetworkDataTemplate.Name, "for %s: %v", r.machine(index), err)
				break
			}
			manifests = append(manifests, m)
		}
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return manifests, nil
}

func (p placement) manifest(r *role, machine string, status v1.MachineStatus) (Manifest, error) {
	view := p.view(r, machine)
	data, err := view.networkData()
	if err != nil {
		return Manifest{}, err
	}
	address := p.BMCAddress(p.host, machine)
	m := Manifest{
		Machine:        machine,
		UnknownGateway: view.unknownGateway,
		NetworkData:    p.secret(view.bmh+networkDataSuffix, map[string][]byte{networkDataKey: data}),
		Credentials:    p.secret(view.bmh+credentialsSuffix, p.Credentials(p.host.Key, p.host.BMC(machine), address)),
	}
	m.BMH = BareMetalHost{
		TypeMeta:   metav1.TypeMeta{APIVersion: "metal3.io/v1alpha1", Kind: "BareMetalHost"},
		ObjectMeta: metav1.ObjectMeta{Name: view.bmh, Namespace: p.namespace, Labels: p.labels(r)},
		Spec: BMHSpec{
			BMC: BMCDetails{
				Address: address, CredentialsName: m.Credentials.Name,
				DisableCertificateVerification: ptr.Deref(p.SkipsVerification(p.host), !status.VerifiesTLS),
			},
			BootMACAddress:  view.bootMAC(),
			BootMode:        cmp.Or(r.BootMode, status.BootMode, v1.BootLegacy),
			NetworkData:     corev1.SecretReference{Name: m.NetworkData.Name, Namespace: p.namespace},
			RootDeviceHints: RootDeviceHints{DeviceName: r.RootDeviceName},
		},
	}
	// Any other name might not be the one that Metal3 finds by inspection.
	if status.Architecture == "x86_64" || status.Architecture == "aarch64" {
		m.BMH.Spec.Architecture = status.Architecture
	}
	if p.bootsWithoutDHCP(r) && isOpenStack(data) {
		m.BMH.Spec.PreprovisioningNetworkDataName = m.NetworkData.Name
	}
	return m, nil
}

// bootsWithoutDHCP reports whether the lab has no address to offer a role's
// ramdisk. A network boot got one from some DHCP server, or would not have begun.
func (l *Lab) bootsWithoutDHCP(r *role) bool {
	if l.BMC.Driver != v1.DriverVirtualMedia || len(r.interfaces) == 0 {
		return false
	}
	boot := r.interfaces[r.boot]
	nic := boot.nics[0]
	onOwnBridge := nic.Network != ""
	return nic.Type != v1.NICUser && (!onOwnBridge || !boot.network.hasDHCP())
}

// isOpenStack reports whether network data has the parts of network_data.json.
// Ironic refuses to register a host whose ramdisk is given any other format.
func isOpenStack(data []byte) bool {
	var parts osData
	return yaml.Unmarshal(data, &parts) == nil && parts.Links != nil && parts.Networks != nil && parts.Services != nil
}

func (p placement) secret(name string, data map[string][]byte) corev1.Secret {
	return corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: KindSecret},
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: p.namespace},
		Type:       corev1.SecretTypeOpaque,
		Data:       data,
	}
}

func (p placement) labels(r *role) map[string]string {
	labels := map[string]string{}
	for _, key := range p.spec.NodeLabelKeysToCopy {
		labels[key] = p.host.Labels[key]
	}
	maps.Copy(labels, r.BMHLabels)
	return labels
}
