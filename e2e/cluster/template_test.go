//go:build e2e

package cluster_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"text/template"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/vino-bmc/vino-bmc/internal/jsontest"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

func randomTemplate(t *testing.T, seed uint64) string {
	random, port := rand.New(rand.NewPCG(seed, 0)), 9000
	parsed, err := template.New("every-field.yaml").Funcs(template.FuncMap{
		"word":   func() string { return fmt.Sprintf("w%x", random.Uint32()) },
		"number": func() int { return 1 + random.IntN(99) },
		"port":   func() int { port += 1 + random.IntN(99); return port },
		"flip":   func() bool { return random.IntN(2) == 0 },
		"pick":   func(values ...string) string { return values[random.IntN(len(values))] },
	}).ParseFiles("testdata/every-field.yaml")
	must(t, err)
	containers := map[string][]string{"initContainers": {"setup"}, "containers": {[]string{"agent", "other"}[seed%2], "sidecar"}}
	var text strings.Builder
	must(t, parsed.Execute(&text, struct{ Containers map[string][]string }{containers}))
	return text.String()
}

// Each round is also an edit of the template, which the controller must notice.
func TestTemplateComesOutWhole(t *testing.T) {
	k := startKubelet(t)
	startController(t)
	source := &corev1.ConfigMap{ObjectMeta: named("every-field")}
	must(t, api.Create(t.Context(), source))
	l := k.newLab("whole", 1)
	l.Spec.DaemonSetOptions.Template.Name = source.Name
	l.create().awaitMessage(`nothing under the key "template"`)

	// A DaemonSet may not have the first two, and the others need feature gates.
	unset := []string{"EphemeralContainers", "ActiveDeadlineSeconds", "HostnameOverride", "SchedulingGroup", "EvictionResponders", "RestartPolicyRules"}
	filled := map[string]bool{}
	for seed := range uint64(6) {
		text := randomTemplate(t, seed)
		var in appsv1.DaemonSet
		must(t, yaml.UnmarshalStrict([]byte(text), &in))
		pod := in.Spec.Template.Spec
		noteFilled(filled, pod)
		noteFilled(filled, pod.InitContainers[0])

		edit(t, source, func() { source.Data = map[string]string{"template": text} })
		out := l.daemonSet()
		await(t, func() error {
			out = l.daemonSet()
			return cmp.Or(l.refresh(), errors.Join(read(out),
				unless(out.Spec.Template.Spec.Hostname == pod.Hostname, "seed %d: %s", seed, l.condition(v1.ConditionReady).Message)))
		})
		in.TypeMeta, in.Spec.Selector, in.Status = out.TypeMeta, out.Spec.Selector, out.Status
		jsontest.Contains(t, out, in)
	}
	for name, ok := range filled {
		if !ok && !slices.Contains(unset, name[strings.Index(name, ".")+1:]) {
			t.Errorf("no template had %s", name)
		}
	}
}

func noteFilled(filled map[string]bool, object any) {
	for field, value := range reflect.ValueOf(object).Fields() {
		name := reflect.TypeOf(object).Name() + "." + field.Name
		filled[name] = filled[name] || !value.IsZero()
	}
}

func TestImages(t *testing.T) {
	k := startKubelet(t)
	startController(t, "--agent-image=example.org/agent:1")
	l := k.newLab("images", 1)
	l.Namespace = system
	awaitImages := func(want string) {
		t.Helper()
		await(t, func() error {
			ds := l.daemonSet()
			err, got := read(ds), ""
			for _, c := range ds.Spec.Template.Spec.Containers {
				got += c.Name + "=" + c.Image + " "
			}
			return cmp.Or(err, unless(strings.TrimSpace(got) == want, "the images are %s, want %s", got, want))
		})
	}
	l.create().awaitMessage("No node can run an agent", "lab=images")
	awaitImages("agent=example.org/agent:1")

	l.edit(func(spec *v1.VinoSpec) {
		spec.DaemonSetOptions = v1.DaemonSetOptions{SushyImage: "s", LibvirtImage: "l", VinoBuilderImage: "b", NodeAnnotatorImage: "n"}
	})
	awaitImages("agent=s libvirt=l")
	l.awaitEvent("ImageNotNeeded", "vinoBuilderImage is not needed")
	l.awaitEvent("ImageNotNeeded", "nodeAnnotatorImage is not needed")

	t.Log("An edit by hand is undone.")
	ds := l.daemonSet()
	edit(t, ds, func() { ds.Spec.Template.Spec.Containers[0].Image = "mine" })
	awaitImages("agent=s libvirt=l")

	t.Log("A template that the API server refuses leaves the DaemonSet as it is.")
	source := &corev1.ConfigMap{ObjectMeta: named("vino-daemonset-template"), Data: map[string]string{
		"template": "{kind: DaemonSet, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {dnsPolicy: Odd}}}}",
	}}
	must(t, api.Create(t.Context(), source))
	l.awaitMessage("dnsPolicy", "Odd")
	must(t, unless(get(t, l.daemonSet()).UID == ds.UID, "the DaemonSet was replaced"))

	edit(t, source, func() {
		source.Data["template"] = strings.Replace(source.Data["template"], "dnsPolicy: Odd", "containers: [{name: labeler, image: old}]", 1)
	})
	awaitImages("labeler=n agent=s libvirt=l")
}
