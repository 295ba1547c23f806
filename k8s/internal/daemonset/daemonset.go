// Package daemonset builds the DaemonSet that runs a Vino's agents. It only
// adds to a template: what the template sets, it keeps.
package daemonset

import (
	"cmp"
	_ "embed" // for the built-in template
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/vino-bmc/vino-bmc/internal/textfile"
	"github.com/vino-bmc/vino-bmc/internal/vino/plan"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// Gate keeps a pod from being scheduled until its Vino has claimed the node.
// Otherwise a second Vino's agent could serve the first one's machines.
const Gate = "vino.airshipit.org/host-claim"

// The files in [Options.AuthSecret]: the htpasswd file, and a [plan.Key] if the Vino has ever needed one.
const (
	AuthKey    = "htpasswd"
	MachineKey = "machine-key"
)

// KeyOf returns the key in the data of [Options.AuthSecret], as an agent reads it.
func KeyOf(data map[string][]byte) plan.Key {
	return plan.Key(strings.TrimSpace(string(data[MachineKey])))
}

const (
	serviceAccount   = "vino-agent"
	maxTemplateBytes = 1 << 20
)

// BuiltIn is the template of a Vino that has no other.
//
//go:embed template.yaml
var BuiltIn string

// Options are what a DaemonSet needs beyond the Vino's spec.
type Options struct {
	// Name is also that of the ConfigMap with the spec.
	Name, Namespace string
	// Vino is the one whose machines the agents serve, as namespace/name.
	Vino string
	// Labels tell this Vino's objects from all others.
	Labels     map[string]string
	AuthSecret string
	// AgentImage is used when neither the Vino nor the template has one.
	AgentImage string
	Port       int32
	// LowestPort, if set, is the lowest of Port and those of the machines' own endpoints.
	LowestPort int32
	// NeedsKey has the agents read [MachineKey].
	NeedsKey bool
	// StateOwner, if set, has the agents discard the state that any other owner left.
	StateOwner string
}

// Build completes a template for a Vino. The notes name the Vino's images that
// nothing uses.
func Build(template string, spec *v1.VinoSpec, o Options) (ds *appsv1.DaemonSet, notes []string, err error) {
	if ds, err = parse(template); err != nil {
		return nil, nil, err
	}
	ds.ObjectMeta = metav1.ObjectMeta{
		Name:        o.Name,
		Namespace:   o.Namespace,
		Labels:      labels.Merge(ds.Labels, o.Labels),
		Annotations: ds.Annotations,
	}
	ds.Spec.Selector = cmp.Or(ds.Spec.Selector, &metav1.LabelSelector{})
	ds.Spec.Selector.MatchLabels = labels.Merge(ds.Spec.Selector.MatchLabels, o.Labels)
	ds.Spec.Template.Labels = labels.Merge(ds.Spec.Template.Labels, o.Labels)

	pod := &ds.Spec.Template.Spec
	if spec.NodeSelector != nil {
		pod.NodeSelector = labels.Merge(pod.NodeSelector, spec.NodeSelector.MatchLabels)
	}
	pod.ServiceAccountName = cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount, serviceAccount)
	pod.SchedulingGates = append(pod.SchedulingGates, corev1.PodSchedulingGate{Name: Gate})

	completeAgent(pod, spec, o)
	if image := spec.DaemonSetOptions.LibvirtImage; image != "" {
		ensureLibvirt(pod).Image = image
	}
	notes = replaceHelperImages(pod, spec.DaemonSetOptions)
	shareSpec(pod, spec, o.Name)
	return ds, notes, nil
}

// parse is strict, since a field that it does not know would be lost.
func parse(template string) (*appsv1.DaemonSet, error) {
	text, err := textfile.Read(strings.NewReader(template), maxTemplateBytes)
	if err != nil {
		return nil, err
	}
	var ds appsv1.DaemonSet
	if err := yaml.UnmarshalStrict([]byte(text), &ds); err != nil {
		return nil, err
	}
	if ds.Kind != "DaemonSet" && (ds.Kind != "" || len(ds.Spec.Template.Spec.Containers) == 0) {
		return nil, fmt.Errorf("its kind is %q, not DaemonSet", ds.Kind)
	}
	return &appsv1.DaemonSet{ObjectMeta: ds.ObjectMeta, Spec: ds.Spec}, nil
}

// helper is a container of ViNO's whose work the agent does.
type helper struct {
	field, image string
	names        []string
}

func helpers(o v1.DaemonSetOptions) []helper {
	return []helper{
		{"vinoBuilderImage", o.VinoBuilderImage, []string{"vino-builder", "builder"}},
		{"nodeAnnotatorImage", o.NodeAnnotatorImage, []string{"labeler", "node-annotator"}},
	}
}

// Superseded names ViNO's helper containers in ds, but for those that the Vino
// gives an image of its own.
func Superseded(ds *appsv1.DaemonSet, o v1.DaemonSetOptions) (names []string) {
	for _, role := range helpers(o) {
		if role.image == "" && findContainer(&ds.Spec.Template.Spec, role.names[0]) != nil {
			names = append(names, role.names[0])
		}
	}
	return names
}

// replaceHelperImages serves templates that still have ViNO's helper containers.
func replaceHelperImages(pod *corev1.PodSpec, o v1.DaemonSetOptions) (notes []string) {
	for _, role := range helpers(o) {
		if role.image == "" {
			continue
		}
		if c := findContainer(pod, role.names...); c != nil {
			c.Image = role.image
			continue
		}
		notes = append(notes, fmt.Sprintf(
			"%s is not needed: the agent does that work, and the template has no container named %s",
			role.field, role.names[0]))
	}
	return notes
}

// shareSpec gives every container what ViNO's containers could count on.
func shareSpec(pod *corev1.PodSpec, spec *v1.VinoSpec, configMap string) {
	source := &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: configMap}}
	volume := corev1.Volume{Name: "vino-spec", VolumeSource: corev1.VolumeSource{ConfigMap: source}}
	for i := range pod.Containers {
		c := &pod.Containers[i]
		mount(pod, c, volume, corev1.VolumeMount{MountPath: "/vino/spec", ReadOnly: true})
		if spec.VMBridge != "" {
			addEnv(c, corev1.EnvVar{Name: "VM_BRIDGE_INTERFACE", Value: spec.VMBridge})
		}
	}
}

// findContainer returns the container with the first of the names that is in use.
func findContainer(pod *corev1.PodSpec, names ...string) *corev1.Container {
	for _, name := range names {
		for _, list := range [][]corev1.Container{pod.Containers, pod.InitContainers} {
			if i := slices.IndexFunc(list, func(c corev1.Container) bool { return c.Name == name }); i >= 0 {
				return &list[i]
			}
		}
	}
	return nil
}

func addContainer(pod *corev1.PodSpec, name string) *corev1.Container {
	pod.Containers = append(pod.Containers, corev1.Container{Name: name})
	return &pod.Containers[len(pod.Containers)-1]
}

// addEnv sets a variable unless the template does.
func addEnv(c *corev1.Container, env corev1.EnvVar) {
	if !slices.ContainsFunc(c.Env, func(e corev1.EnvVar) bool { return e.Name == env.Name }) {
		c.Env = append(c.Env, env)
	}
}

// mount adds a volume to a container, unless the template has one at that path.
func mount(pod *corev1.PodSpec, c *corev1.Container, volume corev1.Volume, at corev1.VolumeMount) {
	if slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == at.MountPath }) {
		return
	}
	at.Name = volume.Name
	c.VolumeMounts = append(c.VolumeMounts, at)
	if !slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == volume.Name }) {
		pod.Volumes = append(pod.Volumes, volume)
	}
}

// hostDir returns a volume for a directory of the node.
func hostDir(path string) corev1.Volume {
	return corev1.Volume{
		Name: "vino" + strings.ReplaceAll(path, "/", "-"),
		VolumeSource: corev1.VolumeSource{
			HostPath: &corev1.HostPathVolumeSource{Path: path, Type: new(corev1.HostPathDirectoryOrCreate)},
		},
	}
}
