package main

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/vino-bmc/vino-bmc/internal/bmc"
	"github.com/vino-bmc/vino-bmc/internal/vino/lab"
	"github.com/vino-bmc/vino-bmc/internal/vino/provision"
	"github.com/vino-bmc/vino-bmc/vm"
)

// provisionFlags are what the operator allows on a host, for labs and for the cluster's agent.
type provisionFlags struct {
	allowPhysical bool
	vncListen     netip.Addr
}

func (p *provisionFlags) register(flags *pflag.FlagSet) {
	flags.BoolVar(&p.allowPhysical, "allow-physical-interface", false, "let a network's physicalInterface join its bridge")
	flags.TextVar(&p.vncListen, "vnc-listen", netip.MustParseAddr("127.0.0.1"), "`address` of the machines' VNC displays")
}

func (p *provisionFlags) provisioner(host *hostFlags, hypervisor vm.Hypervisor, fleet *vm.Fleet) *provision.Provisioner {
	return provision.New(hypervisor, fleet, provision.Options{
		Pool: host.storagePool, AllowPhysical: p.allowPhysical, VNCListen: p.vncListen.String(), Simulated: host.simulate.on,
	})
}

// labFlags say which lab a command works on.
type labFlags struct {
	provision provisionFlags
	files     []string
	yes       bool
	namespace string
	labels    map[string]string
}

func (l *labFlags) register(flags *pflag.FlagSet) {
	l.provision.register(flags)
	flags.StringArrayVarP(&l.files, "file", "f", nil, "`file`, directory or - with a Vino and what it refers to; may be repeated")
	flags.BoolVarP(&l.yes, "yes", "y", false, "destroy disks without asking")
	flags.StringVar(&l.namespace, "namespace", lab.DefaultNamespace, "`namespace` of the BareMetalHosts and Secrets")
	flags.StringToStringVar(&l.labels, "node-label", nil, "this host's labels as `key=value`, for nodeLabelKeysToCopy")
}

// checkArgs lets more files follow -f as arguments, so that a glob works.
func (l *labFlags) checkArgs(cmd *cobra.Command, args []string) error {
	if len(args) > 0 && len(l.files) == 0 {
		return usageError("unexpected argument %q; name a Vino with -f, or see '%s --help'", args[0], cmd.CommandPath())
	}
	return nil
}

// source checks the flags, and completes the host's.
func (l *labFlags) source(cmd *cobra.Command, host *hostFlags) (lab.Source, error) {
	if len(l.files) == 0 {
		return lab.Source{}, usageError("name the Vino with -f; see '%s --help'", cmd.CommandPath())
	}
	if len(validation.IsDNS1123Label(l.namespace)) > 0 {
		return lab.Source{}, usageError("--namespace %q is not a valid namespace", l.namespace)
	}
	for key, value := range l.labels {
		if findings := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)...); len(findings) > 0 {
			return lab.Source{}, usageError("--node-label %s=%s: %s", key, value, findings[0])
		}
	}
	err := host.complete()
	return lab.Source{
		Paths: append(l.files, cmd.Flags().Args()...), Stdin: cmd.InOrStdin(),
		Node: host.nodeName, Namespace: l.namespace, Profile: host.server.Profile,
	}, err
}

func (l *labFlags) load(cmd *cobra.Command, host *hostFlags) (*lab.Lab, error) {
	source, err := l.source(cmd, host)
	if err != nil {
		return nil, err
	}
	return lab.Load(source)
}

// labHost describes the host, whose flags must be complete.
func (l *labFlags) labHost(host *hostFlags, endpoint *bmc.Endpoint, hypervisor vm.Hypervisor, fleet *vm.Fleet) lab.Host {
	address, portText, _ := net.SplitHostPort(endpoint.Advertised())
	port, _ := strconv.Atoi(portText)
	_, portText, _ = net.SplitHostPort(endpoint.Listen)
	listenPort, _ := strconv.Atoi(portText)
	return lab.Host{
		Provisioner: l.provision.provisioner(host, hypervisor, fleet), StateDir: host.stateDir, Labels: l.labels,
		BMCHost: cmp.Or(address, bmc.DefaultHost), BMCPort: port, TLS: endpoint.TLS, URL: endpoint.AdvertisedURL(),
		GivenCertificate: endpoint.CertFile != "", ListenPort: listenPort,
	}
}

// labCommand is what plan, apply and delete share. They take the same flags, so
// that one set serves a script for all three.
type labCommand struct {
	labFlags
	host     hostFlags
	endpoint endpointFlags
	// server is nil if the state directory never had one.
	server *serverRecord
}

func (c *labCommand) register(cmd *cobra.Command) *cobra.Command {
	c.labFlags.register(cmd.Flags())
	c.host.register(cmd.Flags())
	c.endpoint.register(cmd.Flags())
	cmd.Args = c.checkArgs
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error { return c.inheritHost(cmd.Flags()) }
	return cmd
}

// withLab loads the lab before it connects, so that a bad file needs no hypervisor.
func (c *labCommand) withLab(cmd *cobra.Command, r *reporter, run func(*lab.Lab, lab.Host) error) error {
	l, err := c.load(cmd, &c.host)
	if err != nil {
		return err
	}
	warnings, err := c.fitToServer(cmd.Context(), cmd.Flags(), l)
	if err != nil {
		return err
	}
	r.warn(warnings)
	return c.withHost(cmd.Context(), r, func(host lab.Host) error { return run(l, host) })
}

func (c *labCommand) withHost(ctx context.Context, r *reporter, run func(lab.Host) error) error {
	c.host.minCallLimit = libvirtWait
	hypervisor, err := c.host.connect(ctx, 0)
	if err != nil {
		return err
	}
	defer hypervisor.Close()
	options := c.host.fleetOptions()
	options.Passive = true // The host's BMC may be running beside this command.
	fleet, err := vm.Open(ctx, hypervisor, options)
	if err != nil {
		return err
	}
	defer fleet.Close()
	defer r.clearProgress()
	host := c.labHost(&c.host, &c.endpoint.Endpoint, hypervisor, fleet)
	host.KeepServed = c.server != nil && c.server.TakesLab
	return run(r.follow(host))
}
