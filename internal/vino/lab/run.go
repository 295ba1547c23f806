package lab

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/vino-bmc/vino-bmc/internal/vino/plan"
	"github.com/vino-bmc/vino-bmc/internal/vino/provision"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// run is one plan, apply or delete.
type run struct {
	Host
	vino   v1.NamespacedName
	survey *provision.Host
	// existing holds the BareMetalHost of each machine that the host has.
	existing map[string]string

	state  *state
	record *record
	leases *plan.Leases
	// shared lists the subnets in which other labs need the node's bridge.
	shared []netip.Prefix

	// lab is nil for a delete.
	lab    *plan.Lab
	plan   *provision.Plan
	result Result
}

func survey(ctx context.Context, host Host, vino v1.NamespacedName) (*run, error) {
	found, err := host.Provisioner.Survey(ctx)
	if err != nil {
		return nil, err
	}
	return &run{Host: host, vino: vino, survey: found, existing: found.BMHs(vino)}, nil
}

// knownNode returns the node name that the lab's machines were made under, if it has any.
func (r *run) knownNode() string {
	for machine, bmh := range r.existing {
		return strings.TrimSuffix(strings.TrimPrefix(bmh, r.vino.Namespace+"-"+r.vino.Name+"-"), "-"+machine)
	}
	return ""
}

// readLeases gathers the lease file, then the given pools that it lacks, then
// what the host's domains use. So a lost file changes no address.
func (r *run) readLeases(node, namespace string, given []v1.IPPool) (err error) {
	if r.state, err = readState(r.StateDir); err != nil {
		return err
	}
	pools := slices.Clone(r.state.Pools)
	for _, pool := range given {
		if !slices.ContainsFunc(r.state.Pools, func(p v1.IPPool) bool { return p.Spec.Subnet == pool.Spec.Subnet }) {
			pools = append(pools, pool)
		}
	}
	if r.leases, err = plan.NewLeases(pools); err != nil {
		return fmt.Errorf("reading the leases: %w", err)
	}
	leases, blocks := r.survey.Leases(node)
	for _, lease := range leases {
		r.leases.Recover(lease, namespace)
	}
	for _, block := range blocks {
		r.leases.RecoverBlock(block, namespace)
	}

	r.record, r.shared = r.state.record(r.vino, node), r.survey.OtherSubnets(r.vino)
	for _, other := range r.state.Labs {
		if other != r.record && other.Node == node {
			r.shared = append(r.shared, other.Subnets...)
		}
	}
	r.record.BMHs = slices.AppendSeq(r.record.BMHs, maps.Values(r.existing))
	return nil
}

// borrow gives the machines that the lab has yet to adopt their leases from the
// IPPools among its files, even if the lease file already has those subnets.
func (r *run) borrow(l *Lab) error {
	given, err := plan.NewLeases(l.documents.pools)
	if err != nil {
		return err
	}
	wanted := map[string]bool{l.node: len(r.existing) == 0}
	for _, bmh := range l.BMHNames(l.node) {
		wanted[bmh] = true
	}
	for _, bmh := range r.existing {
		wanted[bmh] = false
	}
	r.leases.Borrow(given, l.namespace, func(name string) bool { return wanted[name] })
	return nil
}

// keepOnly frees the leases of the lab's BareMetalHosts, other than these.
func (r *run) keepOnly(bmhs []string) {
	slices.Sort(bmhs)
	r.leases.Release(slices.DeleteFunc(r.record.BMHs, func(bmh string) bool {
		_, kept := slices.BinarySearch(bmhs, bmh)
		return kept
	})...)
	r.record.BMHs = slices.Compact(bmhs)
}

func (l *Lab) prepare(ctx context.Context, host Host) (*run, error) {
	r, err := survey(ctx, host, l.Name)
	if err != nil {
		return nil, err
	}
	if known := r.knownNode(); known != "" && known != l.node {
		return nil, fmt.Errorf("the lab %s was applied to this host as the node %q, not %q; give that as --node-name, or delete the lab first",
			l.Name, known, l.node)
	}
	if err := r.readLeases(l.node, l.namespace, l.documents.pools); err != nil {
		return nil, err
	}
	if err := cmp.Or(r.recoverBMCs(l.namespace), r.borrow(l)); err != nil {
		return nil, err
	}
	r.lab = l.Lab
	r.keepOnly(slices.AppendSeq(l.BMHNames(l.node), maps.Values(r.existing)))
	r.record.Subnets = sortedSubnets(append(r.record.Subnets, l.Bridged()...))
	warnings := l.documents.locate(slices.Concat(l.Warnings, l.Outliers(r.leases, l.node)))
	for _, w := range slices.Concat(l.documents.warnings, warnings) {
		r.result.Warnings = append(r.result.Warnings, w.String())
	}
	err = r.planLab(ctx, plan.Host{
		Name: l.node, Labels: host.Labels, Address: host.BMCHost, Port: host.BMCPort, TLS: host.TLS, ListenPort: host.ListenPort,
		PXEAddress: r.survey.DefaultAddress(), Shared: r.shared, GivenCertificate: host.GivenCertificate,
	})
	if problems, ok := errors.AsType[plan.Problems](err); ok {
		err = l.documents.locate(problems)
	}
	return r, err
}

func sortedSubnets(subnets []netip.Prefix) []netip.Prefix {
	slices.SortFunc(subnets, netip.Prefix.Compare)
	return slices.Compact(subnets)
}

func (r *run) planLab(ctx context.Context, host plan.Host) error {
	if err := r.lab.Lease(r.leases, host); err != nil {
		return err
	}
	spec, err := r.lab.HostSpec(r.leases, host)
	if err != nil {
		return err
	}
	if err := r.planBMCs(&host); err != nil {
		return err
	}
	hostErr := r.planHost(ctx, spec)
	if r.plan == nil {
		return hostErr
	}
	host.Status = r.plan.Status()
	r.result.BMCs, r.result.Key = plan.WithDomains(host.BMCs, host.Status), host.Key
	manifests, err := r.lab.Manifests(r.leases, host)
	if problems, ok := errors.AsType[plan.Problems](err); ok {
		more, _ := errors.AsType[plan.Problems](hostErr)
		return append(problems, more...)
	}
	if err = errors.Join(err, hostErr); err != nil {
		return err
	}
	return r.describe(spec, manifests)
}

// planBMCs leases the machines' own ports, and makes the key of their passwords once one is needed.
func (r *run) planBMCs(host *plan.Host) error {
	host.BMCs = r.record.BMCs
	host.BMCs = r.lab.BMCs(r.leases, *host, nil)
	if r.lab.NeedsKey() && len(host.BMCs) > 0 {
		r.record.Key = cmp.Or(r.record.Key, plan.Key(rand.Text()))
	}
	r.record.BMCs, host.Key = host.BMCs, r.record.Key
	var problems plan.Problems
	for _, b := range host.BMCs {
		if r.lab.BMCAddress(*host, b.Machine) == "" {
			problems.Add("spec.bmc.machinePorts", r.lab.BMC.MachinePorts, "has no port left for %s beside that of the shared BMC", b.Machine)
		}
	}
	return problems.Err()
}

func (r *run) planHost(ctx context.Context, spec v1.HostSpec) (err error) {
	if r.plan, err = r.survey.Plan(ctx, spec); err != nil {
		return err
	}
	r.result.Changes = r.plan.Changes()
	r.warn(r.plan.Status().Warnings...)
	var problems plan.Problems
	for _, text := range r.plan.Problems {
		problems.Add("", "", "%s", text)
	}
	return problems.Err()
}

func (r *run) warn(warnings ...string) {
	for _, w := range warnings {
		if !slices.Contains(r.result.Warnings, w) {
			r.result.Warnings = append(r.result.Warnings, w)
		}
	}
}

func (r *run) describe(spec v1.HostSpec, manifests []plan.Manifest) error {
	var out bytes.Buffer
	for i, m := range manifests {
		// The Secrets come first, so that Metal3 finds them.
		for _, object := range []any{m.Credentials, m.NetworkData, m.BMH} {
			text, err := yaml.Marshal(object)
			if err != nil {
				return err
			}
			out.WriteString("---\n")
			out.Write(text)
		}
		if m.UnknownGateway != "" {
			r.warn("the network " + m.UnknownGateway + " has no routes through the host's bridge, as the bridge's address is unknown")
		}
		row := Machine{Name: m.Machine, MAC: m.BMH.Spec.BootMACAddress, BMCURL: m.BMH.Spec.BMC.Address}
		for _, nic := range spec.Machines[i].NICs {
			if nic.MAC == row.MAC {
				row.Address, _, _ = strings.Cut(nic.Address, "/")
			}
		}
		r.result.Machines = append(r.result.Machines, row)
	}
	r.result.Manifests = out.Bytes()
	return nil
}

// apply saves new leases before anything uses them, and frees old ones only
// when nothing does.
func (r *run) apply(ctx context.Context) error {
	if r.lab != nil {
		if err := r.save(); err != nil {
			return err
		}
	}
	status, err := r.plan.Apply(ctx, r.Progress)
	if err != nil {
		return err
	}
	r.warn(status.Warnings...)

	var bmhs []string
	if r.lab != nil {
		bmhs = r.lab.BMHNames(r.record.Node)
		// A guest that is still running has the interfaces that it started with, so their
		// leases must stay.
		if !slices.ContainsFunc(status.Machines, func(m v1.MachineStatus) bool { return m.Pending }) {
			r.lab.Prune(r.leases, r.record.Node)
		}
	}
	r.keepOnly(bmhs)
	r.record.Subnets = nil
	for _, subnet := range status.Subnets {
		r.record.Subnets = append(r.record.Subnets, netip.MustParsePrefix(subnet))
	}
	r.record.Subnets = sortedSubnets(r.record.Subnets)
	r.leases.ReleaseBridges(r.record.Node, slices.Concat(r.record.Subnets, r.shared))
	return r.save()
}

func (r *run) save() error {
	r.state.Pools = r.leases.Pools()
	return r.state.save()
}
