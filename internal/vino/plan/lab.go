// Package plan turns a Vino into what each host must run and what Metal3 must
// be told. It does no I/O, and gives the same result for the same input.
//
// The steps are [Compile], [Lab.Lease], storing the leases, [Lab.HostSpec] and
// [Lab.BMCs], provisioning, and [Lab.Manifests].
package plan

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/cpuset"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/strictyaml"
	"github.com/vino-bmc/vino-bmc/ipam"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// Problems is the error for a Vino that its author must change.
type Problems = strictyaml.Problems

// Limits on a Vino. docs/provisioning.md lists them.
const (
	maxMachines   = 10000 // on one host
	maxRoles      = 256
	maxNetworks   = 64
	maxInterfaces = 16
	maxDisks      = 24
	maxHostCPU    = 8191
	maxPassword   = 72 // what bcrypt reads
)

// The kinds of object that a Vino refers to.
const (
	KindSecret    = "Secret"
	KindConfigMap = "ConfigMap"
)

// ErrNotFound is how [Options.Read] says that an object does not exist.
var ErrNotFound = errors.New("not found")

// Options give [Compile] what it needs besides the Vino.
type Options struct {
	// Namespace is where generated objects go.
	Namespace string
	// Read returns the data of a Secret or ConfigMap. Any error but
	// [ErrNotFound] is reported as a problem of the field that refers to it.
	Read func(kind string, ref v1.NamespacedName) (map[string]string, error)
	// Host, if the only host is known already, has its name checked with the rest.
	Host string
	// Profile is that of the roles that name none.
	Profile string
}

// Lab is a valid Vino with its defaults filled in and its references read. It
// is safe for concurrent use.
type Lab struct {
	Name               v1.NamespacedName
	Username, Password string
	// BMC has its driver and port set.
	BMC v1.BMC
	// Warnings name the fields that have no effect, or are probably mistakes.
	Warnings Problems

	namespace string
	spec      v1.VinoSpec
	networks  []*network
	roles     []*role
	// endpoints is where the machines' own BMCs are, if they have any. Addresses
	// are leased as those of bmcNetwork, which is nil for ports.
	endpoints  ipam.EndpointRange
	bmcNetwork *network
}

// Host is a machine that runs a lab.
type Host struct {
	Name   string
	Labels map[string]string
	// Address is the IP address or DNS name of the host's BMC.
	Address string
	// Port, if set, overrides the Vino's BMC port, and TLS turns HTTPS on.
	Port int
	TLS  bool
	// ListenPort is set with Port. It differs if clients reach the BMC through a proxy.
	ListenPort int
	// BMCs is the stored result of [Lab.BMCs], and Key makes their passwords.
	BMCs []v1.MachineBMC
	Key  Key
	// GivenCertificate tells that the BMC serves the user's certificate, and not a self-signed one of its own.
	GivenCertificate bool
	// PXEAddress is the default server of the boot URL. It defaults to Address
	// if that is IPv4, and otherwise to the bridge's address.
	PXEAddress string
	// Status is the host's last report.
	Status v1.HostStatus
	// Shared lists the subnets that another lab uses on this host. The host's
	// DHCP block in those is never cut anew.
	Shared []netip.Prefix
}

// compiler gathers the problems of a Vino while it builds the Lab.
type compiler struct {
	*Lab
	Problems
	opts Options
}

// Compile validates a Vino. Its error is [Problems], and lists them all.
func Compile(vino *v1.Vino, opts Options) (*Lab, error) {
	c := compiler{opts: opts, Lab: &Lab{
		Name:      v1.NamespacedName{Name: vino.Name, Namespace: cmp.Or(vino.Namespace, "default")},
		namespace: opts.Namespace,
		spec:      vino.Spec,
	}}
	c.checkIdentity()
	c.checkCredentials()
	c.checkCPUs()
	c.checkHostFields()
	c.compileNetworks()
	c.checkBMC()
	c.compileRoles()
	c.checkRoom()
	c.warnOfJinja()
	c.Problems = append(c.Problems, c.checkNames(cmp.Or(opts.Host, "h"))...)
	if len(c.Problems) > 0 {
		c.tryTemplates()
		return nil, c.Problems
	}
	return c.Lab, nil
}

// check records the findings of one of Kubernetes' validators.
func (c *compiler) check(field, value string, findings []string) {
	if value == "" && len(findings) > 0 {
		c.Add(field, "", "is required")
	} else if len(findings) > 0 {
		reason, _, _ := strings.Cut(findings[0], " (e.g.")
		c.Add(field, value, "%s", reason)
	}
}

// choose returns the allowed value that value spells, in any letter case.
func choose[T ~string](c *compiler, field string, value T, allowed ...T) T {
	for _, a := range allowed {
		if strings.EqualFold(string(a), string(value)) {
			return a
		}
	}
	if value != "" {
		c.Add(field, value, "must be one of %q", allowed)
	}
	return ""
}

func (c *compiler) checkBetween(field string, value, low, high int) bool {
	if value < low || value > high {
		c.Add(field, value, "must be between %d and %d", low, high)
	}
	return value >= low && value <= high
}

func (c *compiler) checkIdentity() {
	// Both become label values in a cluster.
	name := c.Name.Name
	c.check("metadata.name", name, append(validation.IsDNS1123Subdomain(name), validation.IsValidLabelValue(name)...))
	c.check("metadata.namespace", c.Name.Namespace, validation.IsDNS1123Label(c.Name.Namespace))
}

func (c *compiler) checkCredentials() {
	const field = "spec.bmcCredentials"
	given := c.spec.BMCCredentials
	c.Username, c.Password = given.Username, given.Password
	if given.SecretRef != nil {
		if given.Password != "" {
			c.Add(field, "", "has both a password and a secretRef")
		}
		data, ok := c.read(field+".secretRef", *given.SecretRef, "password", KindSecret)
		if !ok {
			return
		}
		// Metal3 trims these too, so a Secret made with echo works.
		c.Username = cmp.Or(strings.TrimSpace(data["username"]), given.Username)
		c.Password = strings.TrimSpace(data["password"])
	}
	if c.Username == "" {
		c.Add(field+".username", "", "is required")
	} else if err := auth.CheckFileUser(c.Username); err != nil {
		c.Add(field+".username", "", "%v", err)
	}
	switch {
	case c.Password == "":
		c.Add(field+".password", "", "is required")
	case len(c.Password) > maxPassword:
		c.Add(field+".password", "", "is longer than %d bytes", maxPassword)
	case c.Password != strings.TrimSpace(c.Password):
		c.Add(field+".password", "", "must not start or end with a space or a line break, which Metal3 would strip")
	}
}

func (c *compiler) checkCPUs() {
	const field = "spec.configuration"
	config := &c.spec.Configuration
	config.CPUPolicy = choose(c, field+".cpuPolicy", config.CPUPolicy, v1.CPUDedicated, v1.CPUShared)
	if config.RedfishCredentialSecret != nil {
		c.Warnings.Add(field+".redfishCredentialSecret", "", "is ignored; use bmcCredentials.secretRef")
	}
	excluded, err := parseCPUs(config.CPUExclude)
	if err != nil {
		c.Add(field+".cpuExclude", config.CPUExclude, "%v", err)
	}
	config.CPUExclude = excluded.String()
}

// parseCPUs reads a list such as "0-4, 54-60". Unlike cpuset.Parse, it allows
// spaces and bounds the numbers.
func parseCPUs(list string) (cpuset.CPUSet, error) {
	invalid := fmt.Errorf("must list CPUs from 0 to %d, as in 0-4,54-60", maxHostCPU)
	set := cpuset.New()
	if strings.TrimSpace(list) == "" {
		return set, nil
	}
	if strings.Count(list, ",") > 1024 {
		return set, errors.New("has more than 1024 parts; use ranges")
	}
	var all []int
	for part := range strings.SplitSeq(list, ",") {
		low, high, isRange := strings.Cut(part, "-")
		if !isRange {
			high = low
		}
		first, ok1 := numberIn(low, 0, maxHostCPU)
		last, ok2 := numberIn(high, first, maxHostCPU)
		if !ok1 || !ok2 {
			return set, invalid
		}
		for cpu := first; cpu <= last; cpu++ {
			all = append(all, cpu)
		}
	}
	return cpuset.New(all...), nil
}

func (c *compiler) checkHostFields() {
	spec := c.spec
	c.checkDevice("spec.vmBridge", spec.VMBridge)
	for i, key := range spec.NodeLabelKeysToCopy {
		c.check(fmt.Sprintf("spec.nodeLabelKeysToCopy[%d]", i), key, validation.IsQualifiedName(key))
	}
	if spec.NodeSelector != nil {
		c.checkLabels("spec.nodeSelector.matchLabels", spec.NodeSelector.MatchLabels)
	}
	if host := spec.PXEBootImageHost; host != "" {
		if _, err := parseAddr(host); err != nil && len(validation.IsDNS1123Subdomain(strings.ToLower(host))) > 0 {
			c.Add("spec.pxeBootImageHost", host, "must be an IP address or a host name, without scheme or port")
		}
	}
	c.checkBetween("spec.pxeBootImageHostPort", spec.PXEBootImageHostPort, 0, 65535)
	c.checkBootFiles()
	if name := spec.ManagementPhysicalInterfaceName; name != "" {
		c.Warnings.Add("spec.managementPhysicalInterfaceName", name, "is ignored; use networks[].physicalInterface")
	}
}

// checkNames checks the names that depend on the host's.
func (l *Lab) checkNames(host string) (problems Problems) {
	if len(validation.IsDNS1123Subdomain(host)) > 0 {
		problems.Add("", host, "the host's name is not valid in Kubernetes: give a --node-name of lower-case letters, digits, '-' and '.'")
	}
	for _, r := range l.roles {
		longest := l.BMHName(host, r.machine(max(r.Count-1, 0))) + networkDataSuffix
		if len(longest) > validation.DNS1123SubdomainMaxLength {
			problems.Add(r.field+".name", r.Name, "makes the Secret name %s too long for Kubernetes: %d characters, and the limit is %d",
				longest, len(longest), validation.DNS1123SubdomainMaxLength)
		}
	}
	return problems
}

// BMHName returns the name of a machine's BareMetalHost.
func (l *Lab) BMHName(host, machine string) string {
	return l.Name.Namespace + "-" + l.Name.Name + "-" + host + "-" + machine
}

// BMHNames returns the names of a host's BareMetalHosts.
func (l *Lab) BMHNames(host string) (names []string) {
	for r, index := range l.machines() {
		names = append(names, l.BMHName(host, r.machine(index)))
	}
	return names
}
