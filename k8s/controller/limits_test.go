package controller

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

func TestLimits(t *testing.T) {
	disk := func(path string) func(*v1.VinoSpec) {
		return func(s *v1.VinoSpec) { s.Nodes[0].DiskDrives = &v1.DiskDrives{Raw: []byte(`{"path": "` + path + `"}`)} }
	}
	base := func(namespace, name string) func(*v1.VinoSpec) {
		return func(s *v1.VinoSpec) { s.Nodes[0].LibvirtTemplate = v1.NamespacedName{Namespace: namespace, Name: name} }
	}
	for name, c := range map[string]struct {
		ask     func(*v1.VinoSpec)
		refusal string
	}{
		"allowed image":      {func(s *v1.VinoSpec) { s.DaemonSetOptions.SushyImage = "ours/agent:1" }, ""},
		"other agent":        {func(s *v1.VinoSpec) { s.DaemonSetOptions.SushyImage = "theirs/agent" }, "--allow-image"},
		"other libvirtd":     {func(s *v1.VinoSpec) { s.DaemonSetOptions.LibvirtImage = "ours/../theirs" }, "--allow-image"},
		"unused image":       {func(s *v1.VinoSpec) { s.DaemonSetOptions.VinoBuilderImage = "theirs/builder" }, ""},
		"allowed directory":  {disk("/srv/labs/a/root.qcow2"), ""},
		"similar directory":  {disk("/srv/labs-2/"), "--allow-disk-path"},
		"parent directory":   {disk("/srv/labs/../root.qcow2"), "--allow-disk-path"},
		"allowed base":       {base(system, "base"), ""},
		"own base":           {base("", "base"), "--allow-domain-xml"},
		"foreign template":   {func(s *v1.VinoSpec) { s.Nodes[0].NetworkDataTemplate = v1.NamespacedName{Namespace: "x", Name: "t"} }, "--template-namespace"},
		"own DaemonSet":      {func(s *v1.VinoSpec) { s.DaemonSetOptions.Template = v1.NamespacedName{Namespace: "default", Name: "t"} }, "privileged"},
		"operator's Secrets": {func(s *v1.VinoSpec) { s.BMCCredentials.SecretRef = &v1.NamespacedName{Namespace: system, Name: "s"} }, "--trust-namespace"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "a")
			w.limits = Limits{Images: []string{"ours/*"}, DiskPaths: []string{"/srv/labs/"}, DomainXML: []string{system + "/*"}}
			w.restart()
			for _, namespace := range []string{system, "default"} {
				w.ok(w.Create(t.Context(), &corev1.ConfigMap{
					ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "base"}, Data: map[string]string{"template": "<domain/>"},
				}))
			}
			vino := newVino("lab", 1)
			c.ask(&vino.Spec)
			if w.create(vino); c.refusal == "" {
				w.expectReady(vino, v1.ReasonSucceeded)
				return
			}
			w.expectReady(vino, v1.ReasonFailed, c.refusal)
			w.expectLeases("")
		})
	}
}

func TestBadLimits(t *testing.T) {
	for want, limits := range map[string]Limits{
		"syntax error":   {Images: []string{"ours/["}},
		"not absolute":   {DiskPaths: []string{"srv"}},
		"namespace/name": {DomainXML: []string{"base"}},
	} {
		if err := Run(t.Context(), nil, Options{Namespace: system, Limits: limits}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v, want %q", limits, err, want)
		}
	}
}
