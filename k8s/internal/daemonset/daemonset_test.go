package daemonset_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/randfill"

	"github.com/vino-bmc/vino-bmc/internal/jsontest"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/k8s/internal/daemonset"
)

var options = daemonset.Options{
	Name: "default-lab", Namespace: "vino-system", Labels: map[string]string{"owner": "lab"},
	AuthSecret: "default-lab-auth", AgentImage: "agent:default", Port: 8000,
}

const vinoTemplate = `
apiVersion: apps/v1
kind: DaemonSet
spec:
  template:
    spec:
      nodeSelector: {rack: a, role: old}
      containers:
        - {name: libvirt, image: "libvirt:old", command: [/start]}
        - name: sushy
          image: sushy:old
          command: [sushy-emulator]
          args: [--debug]
          livenessProbe: {httpGet: {path: /redfish/v1/Systems, port: 8000}}
          readinessProbe: {tcpSocket: {port: 8000}}
        - {name: vino-builder, image: "builder:old"}
`

func build(t *testing.T, template string, spec v1.VinoSpec) (corev1.PodSpec, []string) {
	t.Helper()
	ds, notes, err := daemonset.Build(template, &spec, options)
	if err != nil {
		t.Fatal(err)
	}
	return ds.Spec.Template.Spec, notes
}

func TestImages(t *testing.T) {
	all := v1.DaemonSetOptions{LibvirtImage: "l", SushyImage: "s", VinoBuilderImage: "b", NodeAnnotatorImage: "n"}
	own := "kind: DaemonSet\nspec: {template: {spec: {containers: [{name: agent, image: mine}]}}}"
	for name, c := range map[string]struct {
		template string
		options  v1.DaemonSetOptions
		images   string
		unneeded []string
	}{
		"defaults":           {daemonset.BuiltIn, v1.DaemonSetOptions{}, "agent=agent:default", nil},
		"all, built in":      {daemonset.BuiltIn, all, "agent=s libvirt=l", []string{"vinoBuilderImage", "nodeAnnotatorImage"}},
		"ViNO's template":    {vinoTemplate, v1.DaemonSetOptions{}, "libvirt=libvirt:old sushy=agent:default vino-builder=builder:old", nil},
		"all, ViNO's":        {vinoTemplate, all, "libvirt=l sushy=s vino-builder=b", []string{"nodeAnnotatorImage"}},
		"the template's own": {own, v1.DaemonSetOptions{}, "agent=mine", nil},
	} {
		t.Run(name, func(t *testing.T) {
			pod, notes := build(t, c.template, v1.VinoSpec{DaemonSetOptions: c.options})
			var images, unneeded []string
			for _, container := range pod.Containers {
				images = append(images, container.Name+"="+container.Image)
			}
			for _, note := range notes {
				unneeded = append(unneeded, strings.Fields(note)[0])
			}
			if got := strings.Join(images, " "); got != c.images || !slices.Equal(unneeded, c.unneeded) {
				t.Errorf("images %q and unneeded %q, want %q and %q", got, unneeded, c.images, c.unneeded)
			}
		})
	}
}

func TestSushyBecomesTheAgent(t *testing.T) {
	pod, _ := build(t, vinoTemplate, v1.VinoSpec{
		BMC:          v1.BMC{TLS: true},
		NodeSelector: &v1.NodeSelector{MatchLabels: map[string]string{"role": "lab"}},
	})
	c := pod.Containers[1]
	if got := slices.Concat(c.Command, c.Args); !slices.Equal(got, []string{"vino-bmc", "agent"}) {
		t.Errorf("the command is %q", got)
	}
	if get := c.LivenessProbe.HTTPGet; get.Path != "/healthz" || get.Scheme != corev1.URISchemeHTTPS {
		t.Errorf("the liveness probe is %v", get)
	}
	if c.ReadinessProbe.TCPSocket == nil {
		t.Error("a probe that works with the agent was replaced")
	}
	if diff := cmp.Diff(map[string]string{"rack": "a", "role": "lab"}, pod.NodeSelector); diff != "" {
		t.Error(diff)
	}
}

func TestTemplateAsEditorsSaveIt(t *testing.T) {
	want, _ := build(t, vinoTemplate, v1.VinoSpec{})
	got, _ := build(t, "\ufeff# ours\r\n---"+strings.ReplaceAll(vinoTemplate, "\n", "\r\n"), v1.VinoSpec{})
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestBadTemplates(t *testing.T) {
	for template, want := range map[string]string{
		"":                 "not DaemonSet",
		"kind: Deployment": `"Deployment"`,
		"kind: [":          "line 1",
		"kind: DaemonSet\nspec: {template: {spec: {tolerashuns: []}}}": "tolerashuns",
	} {
		if _, _, err := daemonset.Build(template, &v1.VinoSpec{}, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want an error with %s", template, err, want)
		}
	}
}

// The API server would refuse most of these pods, so this reaches fields that
// no test on a cluster can.
func TestEveryFieldSurvives(t *testing.T) {
	for seed := range int64(10) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			in := appsv1.DaemonSet{TypeMeta: metav1.TypeMeta{Kind: "DaemonSet"}}
			randfill.NewWithSeed(seed).NilChance(0).NumElements(1, 2).Funcs(
				func(s *string, c randfill.Continue) { *s = fmt.Sprintf("s%x", c.Uint32()) },
				func(q *resource.Quantity, c randfill.Continue) {
					*q = resource.MustParse(fmt.Sprint(1+c.Intn(99), "Mi"))
				},
				func(*metav1.FieldsV1, randfill.Continue) {},
			).Fill(&in.Spec)
			if seed%2 == 0 {
				in.Spec.Template.Spec.Containers[0].Name = "agent"
			}
			template, err := json.Marshal(in)
			if err != nil {
				t.Fatal(err)
			}
			out, _, err := daemonset.Build(string(template), &v1.VinoSpec{VMBridge: "br0"}, options)
			if err != nil {
				t.Fatal(err)
			}
			jsontest.Contains(t, out.Spec, in.Spec)
		})
	}
}

func TestSuperseded(t *testing.T) {
	for image, want := range map[string][]string{"": {"vino-builder"}, "chosen": nil} {
		spec := v1.VinoSpec{DaemonSetOptions: v1.DaemonSetOptions{VinoBuilderImage: image}}
		ds, _, err := daemonset.Build(vinoTemplate, &spec, options)
		if err != nil {
			t.Fatal(err)
		}
		if got := daemonset.Superseded(ds, spec.DaemonSetOptions); !slices.Equal(got, want) {
			t.Errorf("with the image %q, %q are superseded, want %q", image, got, want)
		}
	}
}

func TestTheAgentMayReachLibvirtAndItsPort(t *testing.T) {
	const ownLabel = "kind: DaemonSet\nspec: {template: {spec: {securityContext: {seLinuxOptions: {type: mine_t}}, containers: [{name: agent}]}}}"
	for _, c := range []struct {
		template string
		port     int32
		want     string
	}{
		{daemonset.BuiltIn, 8000, "spc_t []"},
		{daemonset.BuiltIn, 443, "spc_t [NET_BIND_SERVICE]"},
		{vinoTemplate, 1023, "spc_t [NET_BIND_SERVICE]"},
		{ownLabel, 1024, " []"},
	} {
		o := options
		o.Port = c.port
		ds, _, err := daemonset.Build(c.template, &v1.VinoSpec{}, o)
		if err != nil {
			t.Fatal(err)
		}
		containers := ds.Spec.Template.Spec.Containers
		agent := containers[slices.IndexFunc(containers, func(c corev1.Container) bool { return len(c.Ports) > 0 })]
		s := agent.SecurityContext
		if got := fmt.Sprint(ptr.Deref(s.SELinuxOptions, corev1.SELinuxOptions{}).Type, " ", ptr.Deref(s.Capabilities, corev1.Capabilities{}).Add); got != c.want {
			t.Errorf("on port %d the agent has %q, want %q", c.port, got, c.want)
		}
		if p := agent.StartupProbe; p.HTTPGet.Port.IntVal != c.port || p.PeriodSeconds*p.FailureThreshold < 600 {
			t.Errorf("the startup probe is %v", p)
		}
	}
}
