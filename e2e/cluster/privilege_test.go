//go:build e2e

package cluster_test

import (
	"cmp"
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

func TestAgentMayWriteOnlyItsOwnStatus(t *testing.T) {
	k := startKubelet(t)
	k.add("rights", node{name: "mine"})
	k.add("rights", node{name: "theirs"})
	startController(t)
	k.newLab("rights", 1).create().awaitReady(2)

	ctx, pod := t.Context(), podOn(t, "mine")
	as := func(bound *corev1.Pod) client.Client {
		bearer, err := token(ctx, pod.Spec.ServiceAccountName, bound)
		must(t, err)
		c, err := client.New(configFor(bearer), client.Options{Mapper: api.RESTMapper()})
		must(t, err)
		return c
	}
	agent := as(pod)
	change := func(json string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(json)) }
	report := change(`{"status": {"warnings": ["hello"]}}`)
	must(t, agent.Status().Patch(ctx, vinoHost("mine"), report))

	// The API server takes a moment to load a new policy.
	await(t, func() error {
		err := agent.Status().Patch(ctx, vinoHost("theirs"), report, client.DryRunAll)
		return unless(err != nil, "the policy is not in force")
	})
	credentials := secret("default-rights-mine-worker-0-credentials")
	for what, err := range map[string]error{
		"write another host's status":     agent.Status().Patch(ctx, vinoHost("theirs"), report),
		"write a status without a pod":    as(nil).Status().Patch(ctx, vinoHost("mine"), report),
		"read a Secret":                   agent.Get(ctx, client.ObjectKeyFromObject(credentials), credentials),
		"list Secrets":                    agent.List(ctx, &corev1.SecretList{}, client.InNamespace(system)),
		"read a Vino, with its password":  agent.Get(ctx, client.ObjectKey{Namespace: "default", Name: "rights"}, &v1.Vino{}),
		"write its own spec":              agent.Patch(ctx, vinoHost("mine"), change(`{"spec": {"action": "Remove"}}`)),
		"delete its VinoHost":             agent.Delete(ctx, vinoHost("mine")),
		"label its node":                  agent.Patch(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "mine"}}, change(`{"metadata": {"labels": {"a": "b"}}}`)),
		"write the leases of its network": agent.Patch(ctx, &v1.IPPool{ObjectMeta: named(pool)}, change(`{"spec": {"allocatedIPs": []}}`)),
	} {
		if !apierrors.IsForbidden(err) {
			t.Errorf("an agent tried to %s, and got %v", what, err)
		}
	}
	if warnings := get(t, vinoHost("theirs")).Status.Warnings; len(warnings) > 0 {
		t.Errorf("the other host now has the warnings %q", warnings)
	}
}

func TestOperatorLimits(t *testing.T) {
	k := startKubelet(t)
	k.add("limits", node{name: "n"})
	startController(t, "--allow-image=example.org/approved/*", "--allow-disk-path=/srv/labs", "--allow-domain-xml=default/approved-*")
	const domain = `<domain type="kvm"><description>from the base</description></domain>`
	for _, name := range []string{"mine", "approved-base"} {
		must(t, api.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Data: map[string]string{"template": domain}}))
	}
	ask := func(image, path, base string) func(*v1.VinoSpec) {
		return func(spec *v1.VinoSpec) {
			spec.DaemonSetOptions.SushyImage, spec.Nodes[0].LibvirtTemplate = image, v1.NamespacedName{Name: base}
			spec.Nodes[0].DiskDrives = &v1.DiskDrives{Raw: []byte(`{"path": "` + path + `"}`)}
		}
	}
	tooMuch := ask("example.org/other:1", "/srv/labs/../other/", "mine")

	l := k.newLab("limits", 1)
	tooMuch(&l.Spec)
	l.create().awaitMessage("sushyImage", "--allow-image", "/srv/other", "--allow-disk-path", "default/mine", "--allow-domain-xml")
	l.awaitEvent(v1.ReasonFailed, "is not allowed")
	must(t, errors.Join(gone(l.daemonSet()), gone(vinoHost("n"))))

	l.edit(ask("example.org/approved/agent:1", "/srv/labs/a/", "approved-base"))
	l.awaitReady(1)
	host := get(t, vinoHost("n")).Spec
	must(t, errors.Join(contains(host.BaseDomains["worker"], domain), contains(host.Machines[0].Disks[0].Directory, "/srv/labs/a")))

	t.Log("A refused edit leaves the lab as it is, and the Vino can still be deleted.")
	l.edit(tooMuch)
	l.awaitMessage("--allow-image")
	must(t, cmp.Or(contains(get(t, l.daemonSet()).Spec.Template.Spec.Containers[0].Image, "approved"), loginOf(t, l.bmh("n", "worker-0")).works()))
	l.delete()
	l.awaitGone()

	t.Log("In the runtime namespace, all is allowed.")
	trusted := k.newLab("limits", 1)
	trusted.Namespace = system
	tooMuch(&trusted.Spec)
	must(t, api.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: named("mine"), Data: map[string]string{"template": domain}}))
	trusted.create().awaitReady(1)
}
