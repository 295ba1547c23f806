package controller

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/vino-bmc/vino-bmc/internal/vino/plan"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// Limits stop whoever may write a Vino from gaining root on every node. The zero
// value allows no image, disk path or base domain. Patterns are those of [path.Match].
type Limits struct {
	// TrustedNamespaces hold Vinoes that may use any image, path and base domain.
	TrustedNamespaces []string
	// Images are patterns of the images that other Vinoes may name.
	Images []string
	// DiskPaths are directories in or below which they may put disks.
	DiskPaths []string
	// DomainXML are "namespace/name" patterns of the ConfigMaps that they may
	// use as base domains.
	DomainXML []string
	// TemplateNamespaces may be read by every Vino, besides its own and the
	// runtime namespace.
	TemplateNamespaces []string
}

func (l Limits) validate() error {
	for _, pattern := range slices.Concat(l.Images, l.DomainXML) {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%q: %w", pattern, err)
		}
	}
	for _, pattern := range l.DomainXML {
		if strings.Count(pattern, "/") != 1 {
			return fmt.Errorf("the allowed domain XML %q is not of the form namespace/name", pattern)
		}
	}
	for _, dir := range l.DiskPaths {
		if !path.IsAbs(dir) {
			return fmt.Errorf("the allowed disk path %q is not absolute", dir)
		}
	}
	return nil
}

// refusals lists what a Vino asks for beyond the limits. An image that the
// DaemonSet does not use is no reason to refuse. The lab and ds may be nil.
func (l Limits) refusals(vino *v1.Vino, lab *plan.Lab, ds *appsv1.DaemonSet) (problems plan.Problems) {
	if slices.Contains(l.TrustedNamespaces, vino.Namespace) {
		return nil
	}
	refuse := func(field string, value any, flag string) {
		problems.Add(field, value, "is not allowed for a Vino in the namespace %s; see the controller's --%s", vino.Namespace, flag)
	}
	o := vino.Spec.DaemonSetOptions
	for _, image := range []struct{ field, name string }{
		{"libvirtImage", o.LibvirtImage},
		{"sushyImage", o.SushyImage},
		{"vinoBuilderImage", o.VinoBuilderImage},
		{"nodeAnnotatorImage", o.NodeAnnotatorImage},
	} {
		if image.name != "" && runs(ds, image.name) && !matchesAny(l.Images, image.name) {
			refuse("spec.daemonSetOptions."+image.field, image.name, "allow-image")
		}
	}
	for i, role := range vino.Spec.Nodes {
		ref := role.LibvirtTemplate
		ref.Namespace = cmp.Or(ref.Namespace, vino.Namespace)
		if ref.Name != "" && !matchesAny(l.DomainXML, ref.String()) {
			refuse(fmt.Sprintf("spec.nodes[%d].libvirtTemplate", i), ref, "allow-domain-xml")
		}
	}
	// Otherwise a Vino could have Metal3 send any password to a node.
	if ref := vino.Spec.BMCCredentials.SecretRef; ref != nil && cmp.Or(ref.Namespace, vino.Namespace) != vino.Namespace {
		refuse("spec.bmcCredentials.secretRef", *ref, "trust-namespace")
	}
	if lab == nil {
		return problems
	}
	for field, dir := range lab.DiskDirectories() {
		if !slices.ContainsFunc(l.DiskPaths, func(allowed string) bool { return within(dir, allowed) }) {
			refuse(field, dir, "allow-disk-path")
		}
	}
	return problems
}

func runs(ds *appsv1.DaemonSet, image string) bool {
	if ds == nil {
		return false
	}
	pod := ds.Spec.Template.Spec
	return slices.ContainsFunc(slices.Concat(pod.InitContainers, pod.Containers), func(c corev1.Container) bool { return c.Image == image })
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, name) // validate has checked the pattern
		return ok
	})
}

func within(dir, parent string) bool {
	return strings.HasPrefix(dir+"/", strings.TrimSuffix(path.Clean(parent), "/")+"/")
}
