package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vino-bmc/vino-bmc/internal/vino/plan"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/k8s/internal/daemonset"
)

// compiled is one generation of a Vino with the objects that it refers to.
type compiled struct {
	uid        types.UID
	generation int64
	// versions has an empty string for an object that was missing.
	versions map[reference]string

	// problem is set when the Vino's author must change something, and lab and
	// daemonSet otherwise.
	problem   error
	lab       *plan.Lab
	daemonSet *appsv1.DaemonSet
	// htpasswd is a password file that was found to match the lab's password. It is kept
	// because checking a bcrypt hash is slow.
	htpasswd []byte
	// oldPasswordsGone tells that removeOldPasswords has finished, and need not run again.
	oldPasswordsGone bool
}

// reference names a Secret or a ConfigMap.
type reference struct {
	kind string
	client.ObjectKey
}

// compiler compiles each Vino again only when it, or something it refers to, changes.
type compiler struct {
	*kube
	versions client.Reader
	options  Options

	mu      sync.Mutex
	results map[owner]*compiled
	// reads lists the objects that each Vino refers to. An object is added before it is
	// read, so that an edit during the compilation still causes another.
	reads map[owner]map[reference]bool
}

func newCompiler(k *kube, versions client.Reader, o Options) *compiler {
	return &compiler{kube: k, versions: versions, options: o, results: map[owner]*compiled{}, reads: map[owner]map[reference]bool{}}
}

// vinoes returns all that have been seen.
func (c *compiler) vinoes() []owner {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.reads))
}

// readers returns the Vinoes that refer to an object.
func (c *compiler) readers(ref reference) (found []owner) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for o, refs := range c.reads {
		if refs[ref] {
			found = append(found, o)
		}
	}
	return found
}

func (c *compiler) forget(o owner) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.results, o)
	delete(c.reads, o)
}

// compile returns an error only for a failure of the API server. A mistake in the Vino
// goes into the result's problem.
func (c *compiler) compile(ctx context.Context, o owner, vino *v1.Vino) (*compiled, error) {
	c.mu.Lock()
	last := c.results[o]
	c.mu.Unlock()
	if last != nil && last.uid == vino.UID && last.generation == vino.Generation && c.unchanged(ctx, last.versions) {
		return last, nil
	}

	c.mu.Lock()
	delete(c.results, o)
	c.reads[o] = map[reference]bool{}
	c.mu.Unlock()
	run := compilation{compiler: c, owner: o, vino: vino, versions: map[reference]string{}}
	result, notes := run.compile(ctx)
	if run.failure != nil {
		return nil, run.failure
	}
	c.mu.Lock()
	c.results[o] = result
	c.mu.Unlock()

	// Do not repeat the warnings after a restart of the controller.
	if result.problem == nil && (last != nil || !observed(vino)) {
		if len(notes) > 0 {
			c.event(vino, nil, corev1.EventTypeNormal, "ImageNotNeeded", "%s", strings.Join(notes, "; "))
		}
		if warnings := result.lab.Warnings; len(warnings) > 0 {
			c.event(vino, nil, corev1.EventTypeWarning, "NoEffect", "%v", warnings)
		}
		if names := daemonset.Superseded(result.daemonSet, vino.Spec.DaemonSetOptions); len(names) > 0 {
			c.event(vino, nil, corev1.EventTypeWarning, "ContainerNotNeeded",
				"The agent does the work of %s; remove that from the DaemonSet template", strings.Join(names, " and "))
		}
	}
	return result, nil
}

func (c *compiler) unchanged(ctx context.Context, versions map[reference]string) bool {
	for ref, version := range versions {
		now := metadataOf(corev1.SchemeGroupVersion, ref.kind)
		if err := c.versions.Get(ctx, ref.ObjectKey, now); client.IgnoreNotFound(err) != nil || now.ResourceVersion != version {
			return false
		}
	}
	return true
}

// compilation is one run of the compiler.
type compilation struct {
	*compiler
	owner    owner
	vino     *v1.Vino
	versions map[reference]string
	// failure is an error of the API server, which is not the Vino's fault.
	failure error
}

func (c *compilation) compile(ctx context.Context) (result *compiled, notes []string) {
	read := func(kind string, ref v1.NamespacedName) (map[string]string, error) { return c.read(ctx, kind, ref) }
	lab, err := plan.Compile(c.vino, plan.Options{Namespace: c.namespace, Read: read})
	problems, _ := errors.AsType[plan.Problems](err)

	ref := c.vino.Spec.DaemonSetOptions.Template
	ds, notes, err := c.buildDaemonSet(ctx, ref, lab)
	if err != nil {
		problems.Add("spec.daemonSetOptions.namespacedName", cmp.Or(ref.Name, defaultTemplate), "%v", err)
	}
	problems = append(problems, c.options.Limits.refusals(c.vino, lab, ds)...)

	result = &compiled{uid: c.vino.UID, generation: c.vino.Generation, versions: c.versions, problem: problems.Err()}
	if result.problem == nil {
		result.lab, result.daemonSet = lab, ds
	}
	return result, notes
}

// buildDaemonSet takes a nil lab, so that an invalid Vino's template is checked too.
func (c *compilation) buildDaemonSet(ctx context.Context, ref v1.NamespacedName, lab *plan.Lab) (*appsv1.DaemonSet, []string, error) {
	if cmp.Or(ref.Namespace, c.namespace) != c.namespace {
		return nil, nil, fmt.Errorf("must be in the namespace %s, because its pods are privileged", c.namespace)
	}
	name := cmp.Or(ref.Name, defaultTemplate)
	data, err := c.read(ctx, plan.KindConfigMap, v1.NamespacedName{Name: name, Namespace: c.namespace})
	template := data["template"]
	switch missing := errors.Is(err, plan.ErrNotFound); {
	case missing && name == defaultTemplate:
		template = daemonset.BuiltIn
	case missing:
		return nil, nil, fmt.Errorf("there is no such ConfigMap in the namespace %s", c.namespace)
	case err != nil:
		return nil, nil, err
	case template == "":
		return nil, nil, errors.New(`the ConfigMap has nothing under the key "template"`)
	}
	o := daemonset.Options{
		Name: c.owner.prefix(), Namespace: c.namespace, Vino: c.owner.String(), Labels: c.owner.labels(),
		AuthSecret: c.owner.authSecret(), AgentImage: c.options.AgentImage, StateOwner: stateOwner(c.vino),
	}
	if lab != nil {
		o.Port, o.LowestPort, o.NeedsKey = int32(lab.BMC.Port), int32(lab.LowestPort()), lab.NeedsKey()
	}
	return daemonset.Build(template, &c.vino.Spec, o)
}

// read is [plan.Options.Read].
func (c *compilation) read(ctx context.Context, kind string, name v1.NamespacedName) (map[string]string, error) {
	allowed := append([]string{c.vino.Namespace, c.namespace}, c.options.Limits.TemplateNamespaces...)
	if !slices.Contains(allowed, name.Namespace) {
		return nil, errors.New("is in a namespace that this Vino may not read; see the controller's --template-namespace")
	}
	if len(validation.IsDNS1123Subdomain(name.Name)) > 0 {
		return nil, plan.ErrNotFound
	}
	ref := reference{kind, client.ObjectKey{Namespace: name.Namespace, Name: name.Name}}
	c.mu.Lock()
	c.reads[c.owner][ref] = true
	c.mu.Unlock()

	data, version, err := c.fetch(ctx, ref)
	c.versions[ref] = version
	if apierrors.IsNotFound(err) {
		return nil, plan.ErrNotFound
	}
	c.failure = cmp.Or(c.failure, err)
	return data, err
}

func (c *compilation) fetch(ctx context.Context, ref reference) (data map[string]string, version string, err error) {
	if ref.kind == plan.KindConfigMap {
		var configMap corev1.ConfigMap
		err := c.live.Get(ctx, ref.ObjectKey, &configMap)
		return configMap.Data, configMap.ResourceVersion, err
	}
	var secret corev1.Secret
	err = c.live.Get(ctx, ref.ObjectKey, &secret)
	data = map[string]string{}
	for key, value := range secret.Data {
		data[key] = string(value)
	}
	return data, secret.ResourceVersion, err
}
