// Package lab runs a Vino on one host without a cluster. Files stand in for the
// API server, a lease file for the IPPools, and the manifests are returned as text.
package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/vino-bmc/vino-bmc/internal/vino/plan"
	"github.com/vino-bmc/vino-bmc/internal/vino/provision"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// DefaultNamespace is where the manifests go.
const DefaultNamespace = "vino-system"

// Source says where a lab is described.
type Source struct {
	// Paths are files, directories, or "-" for Stdin.
	Paths []string
	Stdin io.Reader
	// Node is the host's name in the names of BareMetalHosts.
	Node string
	// Namespace replaces [DefaultNamespace].
	Namespace string
	// Profile is that of the roles that name none.
	Profile string
}

// Lab is a valid Vino, for one host.
type Lab struct {
	*plan.Lab
	documents       *documents
	node, namespace string
}

// Load reads and checks a lab. What is wrong with its content is reported all
// at once, as [plan.Problems].
func Load(src Source) (*Lab, error) {
	d, err := readDocuments(src.Paths, src.Stdin)
	if err != nil {
		return nil, err
	}
	if d.vino == nil {
		return nil, d.problems
	}
	l := &Lab{documents: d, node: src.Node, namespace: cmp.Or(src.Namespace, DefaultNamespace)}
	l.Lab, err = plan.Compile(d.vino, plan.Options{Namespace: l.namespace, Read: d.read, Host: l.node, Profile: src.Profile})
	compiled, _ := errors.AsType[plan.Problems](err)
	if err := d.allProblems(compiled).Err(); err != nil {
		return nil, err
	}
	d.warnOfStrayFlavors(l.namespace)
	return l, nil
}

// Identify returns the name of a lab. The rest of its Vino need not be valid.
func Identify(src Source) (v1.NamespacedName, error) {
	d, err := readDocuments(src.Paths, src.Stdin)
	switch {
	case err != nil:
		return v1.NamespacedName{}, err
	case d.vino == nil || d.ambiguous:
		return v1.NamespacedName{}, d.problems
	case d.vino.Name == "":
		return v1.NamespacedName{}, d.allProblems(plan.Problems{{Field: "metadata.name", Text: "is required"}})
	}
	return v1.NamespacedName{Name: d.vino.Name, Namespace: cmp.Or(d.vino.Namespace, "default")}, nil
}

// Host is where a lab runs.
type Host struct {
	Provisioner *provision.Provisioner
	// StateDir holds the lease file, and the [Served] lab.
	StateDir string
	// KeepServed stops a lab from taking the place of another as the [Served] one.
	KeepServed bool
	// Labels stand in for those of a Kubernetes node.
	Labels map[string]string
	// BMCHost, BMCPort and TLS go into the BMC URLs. The Vino has the default port.
	BMCHost string
	BMCPort int
	TLS     bool
	// ListenPort differs from BMCPort if clients reach the BMC through a proxy.
	ListenPort int
	// URL is how those URLs begin.
	URL string
	// GivenCertificate tells that the BMC serves the user's certificate, which Metal3 can verify.
	GivenCertificate bool

	// Approve sees the plan before anything is written, and may refuse it.
	Approve func(*Result) error
	// Progress is called before each change.
	Progress func(done, total int, next provision.Change)
	// Waiting is called if another run has to finish first.
	Waiting func()
}

// Result is what a run did, or would do.
type Result struct {
	Changes  []provision.Change
	Warnings []string
	Machines []Machine
	// Manifests is a YAML stream of each machine's Secrets and BareMetalHost.
	Manifests []byte
	// BMCs has the machines with an endpoint or an account of their own, and Key makes their passwords.
	BMCs []v1.MachineBMC
	Key  plan.Key
}

// Machine is a machine of the lab. Address and MAC are those of its boot interface.
type Machine struct {
	Name, Address, MAC, BMCURL string
}

// Plan returns what Apply would do, and writes nothing.
func (l *Lab) Plan(ctx context.Context, host Host) (*Result, error) {
	r, err := l.prepare(ctx, host)
	if err != nil {
		return nil, err
	}
	return &r.result, nil
}

// Apply makes the host match the lab. It changes nothing unless the host can
// provide the whole lab. If it fails later on, the next run finishes the work.
func (l *Lab) Apply(ctx context.Context, host Host) (*Result, error) {
	return commit(ctx, host, func() (*run, error) { return l.prepare(ctx, host) })
}

// Delete removes a lab from a host, and frees its leases.
func Delete(ctx context.Context, vino v1.NamespacedName, node string, host Host) (*Result, error) {
	return commit(ctx, host, func() (*run, error) {
		r, err := survey(ctx, host, vino)
		if err != nil {
			return nil, err
		}
		if err := r.readLeases(cmp.Or(r.knownNode(), node), DefaultNamespace, nil); err != nil {
			return nil, err
		}
		if len(r.existing) == 0 {
			r.result.Warnings = append(r.result.Warnings, fmt.Sprintf("this host has no machine of the lab %s", vino))
		}
		return r, r.planHost(ctx, v1.HostSpec{Vino: vino})
	})
}

func commit(ctx context.Context, host Host, prepare func() (*run, error)) (*Result, error) {
	unlock, err := lock(ctx, host.StateDir, host.Waiting)
	if err != nil {
		return nil, err
	}
	defer unlock()
	served, err := ReadServed(host.StateDir)
	if err != nil {
		return nil, err
	}
	r, err := prepare()
	if err == nil && host.Approve != nil {
		err = host.Approve(&r.result)
	}
	if err == nil {
		err = r.apply(ctx)
	}
	if err == nil {
		err = r.updateServed(served)
	}
	if err != nil {
		return nil, err
	}
	return &r.result, nil
}
