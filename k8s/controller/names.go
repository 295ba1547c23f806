package controller

import (
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// Names that ViNO used too.
const (
	finalizer       = "vino.airshipit.org"
	nameLabel       = "vino.airshipit.org/cr-name"
	namespaceLabel  = "vino.airshipit.org/cr-namespace"
	bridgeLabel     = "airshipit.org/vino.nodebridgegw"
	defaultTemplate = "vino-daemonset-template"
	specKey         = "vino-spec"
	// vinoWorkOrder is the node annotation, with the password, that ViNO leaves behind.
	vinoWorkOrder = "airshipit.org/vino.network-values"

	credentialsSuffix = "-credentials"
	networkDataSuffix = "-network-data"
)

const (
	// inUseFinalizer keeps a VinoHost or an IPPool that machines depend on.
	inUseFinalizer = "vino.airshipit.org/in-use"
	// abandonAnnotation is how a user gives up a VinoHost whose agent is gone.
	abandonAnnotation = "vino.airshipit.org/abandon"
	// destroyAnnotation is how a user consents to what one generation of a Vino destroys.
	destroyAnnotation = "vino.airshipit.org/destroy-disks"
	// publishedAnnotation lists the machines of a VinoHost that some Metal3 may be managing.
	publishedAnnotation = "vino.airshipit.org/published"
	// reclaimAnnotation is how a user says that no other Metal3 manages a list of
	// machines, or "all".
	reclaimAnnotation = "vino.airshipit.org/reclaim"
	// appliedAnnotation holds what a BareMetalHost last got from its Vino: see [applied].
	appliedAnnotation = "vino.airshipit.org/applied"
	// rolesAnnotation lists every role that a VinoHost's leases may be for. It
	// is written before they are, so no crash leaves a lease that nobody owns.
	rolesAnnotation = "vino.airshipit.org/roles"
	// labelsAnnotation lists the labels that a BareMetalHost has from its Vino.
	labelsAnnotation = "vino.airshipit.org/labels"
	// revisionAnnotation tells what a DaemonSet was last made from.
	revisionAnnotation = "vino.airshipit.org/revision"
)

// owner names a Vino. Owner references cannot cross namespaces, so the Vino's
// objects carry its name in labels.
type owner v1.NamespacedName

func ownerOf(obj metav1.Object) owner {
	return owner{Name: obj.GetLabels()[nameLabel], Namespace: obj.GetLabels()[namespaceLabel]}
}

func (o owner) String() string { return v1.NamespacedName(o).String() }

func (o owner) labels() map[string]string {
	return map[string]string{nameLabel: o.Name, namespaceLabel: o.Namespace}
}

// prefix is the name of the Vino's DaemonSet and ConfigMap. The names of its other
// objects start with it.
func (o owner) prefix() string { return o.Namespace + "-" + o.Name }

func (o owner) authSecret() string { return o.prefix() + "-htpasswd" }

// sharedCredentials is the one Secret that early ViNO gave all BareMetalHosts.
func (o owner) sharedCredentials() string { return o.prefix() + credentialsSuffix }

// bmhPrefix, followed by a machine's name, is the name of its BareMetalHost.
func bmhPrefix(host *v1.VinoHost) string {
	return owner(host.Spec.Vino).prefix() + "-" + host.Name + "-"
}

// families returns, for each of a host's roles, the name of its BareMetalHosts
// less the index. Node names and roles both hold dashes, so only this tells
// which host a BareMetalHost, Secret or lease is for, even one that ViNO left.
func families(host *v1.VinoHost) (names []string) {
	for _, role := range splitList(host.Annotations[rolesAnnotation]) {
		names = append(names, bmhPrefix(host)+role)
	}
	return names
}

var indexSuffix = regexp.MustCompile(`-\d+$`)

// familyOf returns the family of a BareMetalHost's name.
func familyOf(bmh string) string {
	i := max(strings.LastIndexByte(bmh, '-'), 0)
	if !indexSuffix.MatchString(bmh[i:]) {
		return ""
	}
	return bmh[:i]
}

// bmhOf returns the name of the BareMetalHost that a Secret is for. A
// BareMetalHost's own name comes back as it is.
func bmhOf(name string) string {
	return strings.TrimSuffix(strings.TrimSuffix(name, credentialsSuffix), networkDataSuffix)
}

func splitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}
