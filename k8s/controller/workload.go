package controller

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"golang.org/x/crypto/bcrypt"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/k8s/internal/daemonset"
)

func (p *vinoPass) checkConfigMap(c *corev1.ConfigMap) error {
	return checkOwner(p.owner, c, c.Data[specKey] != "")
}

func (p *vinoPass) checkDaemonSet(ds *appsv1.DaemonSet) error {
	return checkOwner(p.owner, ds, ownerOf(&ds.Spec.Template) == p.owner)
}

// ensureConfigMap publishes the spec without its password.
func (p *vinoPass) ensureConfigMap(ctx context.Context) error {
	spec := p.vino.Spec
	spec.BMCCredentials.Password = ""
	text, err := yaml.Marshal(spec)
	if err != nil {
		return err
	}
	want := &corev1.ConfigMap{ObjectMeta: p.meta(p.owner, p.owner.prefix()), Data: map[string]string{specKey: string(text)}}
	var have corev1.ConfigMap
	if created, err := p.getOrCreate(ctx, want, &have); created || err != nil {
		return err
	}
	if err := p.checkConfigMap(&have); err != nil {
		return err
	}
	return p.change(ctx, &have, func() {
		mark(&have, p.owner)
		have.Data = want.Data
	})
}

// ensureAuthSecret keeps the agents' password file, and the key of the machines'
// own passwords. A hash is salted, so it is replaced only when it no longer matches.
func (p *vinoPass) ensureAuthSecret(ctx context.Context) error {
	secret := &corev1.Secret{ObjectMeta: p.meta(p.owner, p.owner.authSecret())}
	var have corev1.Secret
	if err := p.Get(ctx, client.ObjectKeyFromObject(secret), &have); client.IgnoreNotFound(err) != nil {
		return err
	}
	if err := p.settleHash(have.Data[daemonset.AuthKey]); err != nil {
		return err
	}
	secret.Data = map[string][]byte{daemonset.AuthKey: p.htpasswd}
	if p.lab.NeedsKey() {
		secret.Data[daemonset.MachineKey] = []byte(rand.Text())
	}
	if created, err := p.getOrCreate(ctx, secret, &have); created || err != nil {
		return err
	}
	if err := checkOwner(p.owner, &have, false); err != nil {
		return err
	}
	version := have.ResourceVersion
	if err := p.change(ctx, &have, func() {
		if key := daemonset.KeyOf(have.Data); key != "" {
			secret.Data[daemonset.MachineKey] = []byte(key)
		}
		have.Data = secret.Data
	}); err != nil {
		return err
	}
	if have.ResourceVersion != version {
		p.event(p.vino, &have, corev1.EventTypeNormal, "CredentialsChanged", "Gave the agents the new credentials")
	}
	return nil
}

// settleHash sets htpasswd, to the stored file if that is still right.
func (c *compiled) settleHash(stored []byte) error {
	if c.htpasswd != nil && bytes.Equal(stored, c.htpasswd) {
		return nil
	}
	user, password := []byte(c.lab.Username+":"), []byte(c.lab.Password)
	line, _, _ := bytes.Cut(stored, []byte("\n"))
	hash, ok := bytes.CutPrefix(line, user)
	switch {
	case ok && bcrypt.CompareHashAndPassword(hash, password) == nil:
	case c.htpasswd != nil:
		return nil
	default:
		var err error
		if hash, err = bcrypt.GenerateFromPassword(password, bcrypt.DefaultCost); err != nil {
			return err
		}
	}
	c.htpasswd = fmt.Appendf(nil, "%s%s\n", user, hash)
	return nil
}

// stateOwner returns the ID by which agents tell this Vino's accounts and
// subscriptions from those of an earlier Vino. A Vino that has a ConfigMap but no ID
// predates the IDs, and its agents keep the state that they find. The ID is in the
// status, because a copy of the Vino does not inherit that.
func stateOwner(vino *v1.Vino) string {
	if vino.Status.ConfigMapRef != nil {
		return vino.Status.StateOwner
	}
	return string(vino.UID)
}

// restartedAt is set by kubectl rollout restart, and must not be reverted.
const restartedAt = "kubectl.kubernetes.io/restartedAt"

// ensureDaemonSet cannot compare specs, since the API server fills in defaults.
// Instead it notes which spec it wrote and which generation that made.
func (p *vinoPass) ensureDaemonSet(ctx context.Context) (*appsv1.DaemonSet, error) {
	want := p.daemonSet.DeepCopy()
	text, err := json.Marshal(want)
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(text)
	revision := func(generation int64) string { return fmt.Sprintf("%x/%d", sum[:8], generation) }
	metav1.SetMetaDataAnnotation(&want.ObjectMeta, revisionAnnotation, revision(1))

	have := &appsv1.DaemonSet{}
	if created, err := p.getOrCreate(ctx, want, have); err != nil {
		return nil, err
	} else if created {
		p.event(p.vino, want, corev1.EventTypeNormal, "DaemonSetCreated", "Created the DaemonSet %s/%s", want.Namespace, want.Name)
		return want, nil
	}
	if err := p.checkDaemonSet(have); err != nil {
		return nil, err
	}
	if have.DeletionTimestamp != nil {
		return nil, fmt.Errorf("the DaemonSet %s was deleted, and is made again once it is gone", have.Name)
	}
	if have.Annotations[revisionAnnotation] == revision(have.Generation) && ownerOf(have) == p.owner {
		return have, nil
	}
	if !equality.Semantic.DeepEqual(have.Spec.Selector, want.Spec.Selector) {
		return nil, p.replaceDaemonSet(ctx, have, want)
	}

	if at, ok := have.Spec.Template.Annotations[restartedAt]; ok {
		metav1.SetMetaDataAnnotation(&want.Spec.Template.ObjectMeta, restartedAt, at)
	}
	generation := have.Generation
	have.Labels, have.Annotations = labels.Merge(have.Labels, want.Labels), labels.Merge(have.Annotations, want.Annotations)
	have.Annotations[revisionAnnotation], have.Spec = revision(generation+1), want.Spec
	if err := p.Update(ctx, have); err != nil {
		return nil, err
	}
	if have.Generation != generation {
		p.event(p.vino, have, corev1.EventTypeNormal, "DaemonSetUpdated", "Updated the DaemonSet %s/%s", have.Namespace, have.Name)
	}
	return have, p.change(ctx, have, func() { have.Annotations[revisionAnnotation] = revision(have.Generation) })
}

// replaceDaemonSet makes way for one with another selector, which cannot be
// edited. It first makes sure that the API server will take the new one.
func (p *vinoPass) replaceDaemonSet(ctx context.Context, have, want *appsv1.DaemonSet) error {
	if err := p.Create(ctx, want, client.DryRunAll); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	if err := p.remove(ctx, have); err != nil {
		return err
	}
	return errOutdated
}

// vinoPasswordVariable is where ViNO's DaemonSet held the password, as plain text.
const vinoPasswordVariable = "BASIC_AUTH_PASSWORD"

// removeOldPasswords deletes the revisions that Kubernetes keeps of ViNO's
// DaemonSet. Until it has seen the new one, it would make the last of them again.
func (p *vinoPass) removeOldPasswords(ctx context.Context) error {
	if p.oldPasswordsGone || observedStatus(p.running) == nil {
		return nil
	}
	var revisions appsv1.ControllerRevisionList
	if err := p.live.List(ctx, &revisions, client.InNamespace(p.namespace), client.MatchingLabels(p.owner.labels())); err != nil {
		return err
	}
	slices.SortFunc(revisions.Items, func(a, b appsv1.ControllerRevision) int { return cmp.Compare(b.Revision, a.Revision) })
	for i, revision := range revisions.Items {
		if i > 0 && bytes.Contains(revision.Data.Raw, []byte(vinoPasswordVariable)) {
			if err := p.remove(ctx, &revision); err != nil {
				return err
			}
		}
	}
	p.oldPasswordsGone = true
	return nil
}
