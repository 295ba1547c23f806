package main

import (
	"context"
	"fmt"
	"log/slog"
	"net/netip"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/bmc"
	"github.com/vino-bmc/vino-bmc/internal/statedir"
	"github.com/vino-bmc/vino-bmc/internal/statefile"
	"github.com/vino-bmc/vino-bmc/internal/vendors"
	"github.com/vino-bmc/vino-bmc/internal/vino/lab"
)

const (
	serverFile    = "server.json"
	serverVersion = 1
)

// serverRecord is how the last server of a state directory was started. It
// gives plan, apply and delete their defaults, so that the manifests fit the server.
type serverRecord struct {
	Version int `json:"version"`
	// URL is what clients are told.
	URL        string `json:"url"`
	Listen     string `json:"listen"`
	BMCAddress string `json:"bmcAddress,omitempty"`
	TLS        bool   `json:"tls,omitempty"`
	CertFile   string `json:"certFile,omitempty"`
	KeyFile    string `json:"keyFile,omitempty"`
	// Without their flags, Listen and TLS follow the server's Vino at each start.
	ListenGiven bool `json:"listenGiven,omitempty"`
	TLSGiven    bool `json:"tlsGiven,omitempty"`

	// TakesLab tells that it accepts the credentials of the state directory's lab.
	TakesLab bool   `json:"takesLab,omitempty"`
	AuthFile string `json:"authFile,omitempty"`
	NoAuth   bool   `json:"noAuth,omitempty"`

	LibvirtURI    string            `json:"libvirtURI"`
	NodeName      string            `json:"nodeName"`
	NodeLabels    map[string]string `json:"nodeLabels,omitempty"`
	Namespace     string            `json:"namespace"`
	StoragePool   string            `json:"storagePool,omitempty"`
	PoolPath      string            `json:"poolPath,omitempty"`
	VNCListen     netip.Addr        `json:"vncListen"`
	AllowPhysical bool              `json:"allowPhysical,omitempty"`
	Profile       string            `json:"profile,omitempty"`
}

// record saves the settings of a BMC that has its address. A BMC is of use even if that fails.
func (c *serveCommand) record(flags *pflag.FlagSet, b *bmc.BMC) {
	if b.OwnDir != b.StateDir && statedir.Served(b.StateDir) {
		return // The record is that of the server that was there first.
	}
	e, host, labs := &b.Endpoint, &c.host, &c.labs
	r := serverRecord{
		Version: serverVersion, URL: e.AdvertisedURL(), Listen: e.Listen, BMCAddress: e.Address,
		TLS: e.TLS, CertFile: absolute(e.CertFile), KeyFile: absolute(e.KeyFile),
		ListenGiven: flags.Changed("listen"), TLSGiven: flags.Changed("tls"),
		TakesLab: c.takesLab(), AuthFile: absolute(b.Auth.File), NoAuth: b.Auth.Open,
		LibvirtURI: host.libvirtURI, NodeName: host.nodeName, NodeLabels: labs.labels, Namespace: labs.namespace,
		StoragePool: host.storagePool, PoolPath: host.poolPath,
		VNCListen: labs.provision.vncListen, AllowPhysical: labs.provision.allowPhysical, Profile: host.server.Profile,
	}
	err := statefile.Save(filepath.Join(host.stateDir, serverFile), r)
	if err == nil && !host.simulate.on {
		err = statefile.MakeFolder(filepath.Join(host.stateDir, locksFolder))
	}
	if err != nil {
		slog.Warn("apply will not know this server's settings", "error", err)
	}
}

func absolute(path string) string {
	if full, err := filepath.Abs(path); path != "" && err == nil {
		return full
	}
	return path
}

func inherit[T any](flags *pflag.FlagSet, name string, value *T, servers T) {
	if !flags.Changed(name) {
		*value = servers
	}
}

// inheritHost reads the server's record, if there is one, and takes from it
// what the flags leave open. The libvirt URI is not taken: no file should
// decide which host a delete goes to.
func (c *labCommand) inheritHost(flags *pflag.FlagSet) error {
	if err := c.host.complete(); err != nil {
		return err
	}
	if err := statefile.Load(filepath.Join(c.host.stateDir, serverFile), serverVersion, &c.server); err != nil || c.server == nil {
		return err
	}
	s := c.server
	inherit(flags, "node-name", &c.host.nodeName, s.NodeName)
	inherit(flags, "node-label", &c.labels, s.NodeLabels)
	inherit(flags, "namespace", &c.namespace, s.Namespace)
	inherit(flags, "storage-pool", &c.host.storagePool, s.StoragePool)
	inherit(flags, "pool-path", &c.host.poolPath, s.PoolPath)
	inherit(flags, "vnc-listen", &c.provision.vncListen, s.VNCListen)
	inherit(flags, "allow-physical-interface", &c.provision.allowPhysical, s.AllowPhysical)
	var err error
	c.host.server, err = vendors.ByProfile(s.Profile)
	return err
}

// inheritEndpoint is inheritHost for the BMC's address, which also depends on
// whether the lab is the server's own.
func (c *labCommand) inheritEndpoint(flags *pflag.FlagSet, serversLab bool) {
	s, e := c.server, &c.endpoint
	if !flags.Changed("listen") {
		inherit(flags, "bmc-address", &e.Address, s.BMCAddress)
		if s.ListenGiven || !serversLab {
			e.Listen = s.Listen
		}
	}
	if !flags.Changed("tls") && !flags.Changed("tls-cert") && !flags.Changed("tls-key") {
		e.TLS, e.CertFile, e.KeyFile = s.TLS && (s.TLSGiven || !serversLab), s.CertFile, s.KeyFile
	}
}

// fitToServer completes the endpoint of a lab, and returns the reasons why its
// BareMetalHosts would not work with the server of the state directory.
func (c *labCommand) fitToServer(ctx context.Context, flags *pflag.FlagSet, l *lab.Lab) (warnings []string, _ error) {
	s, dir := c.server, c.host.stateDir
	if s == nil {
		return nil, c.endpoint.completeFor(l.BMC)
	}
	served, err := lab.ReadServed(dir)
	if err != nil {
		return nil, err
	}
	serversLab := s.TakesLab && (served == nil || served.Vino == l.Name)
	c.inheritEndpoint(flags, serversLab)
	if err := c.endpoint.completeFor(l.BMC); err != nil {
		return nil, err
	}

	if url := c.endpoint.AdvertisedURL(); url != s.URL {
		warnings = append(warnings, fmt.Sprintf("the BareMetalHosts say %s, but the server of %s was started at %s; restart it to match", url, dir, s.URL))
	}
	if c.host.libvirtURI != s.LibvirtURI {
		warnings = append(warnings, fmt.Sprintf("the server of %s was started with another --libvirt-uri, %s", dir, s.LibvirtURI))
	}
	if !serversLab && (l.HasEndpoints() || l.NeedsKey()) {
		warnings = append(warnings, fmt.Sprintf(
			"the server of %s does not serve the endpoints and accounts of this lab's machines; start it with this lab", dir))
	}
	if !serversLab && !s.accepts(ctx, dir, served, l) {
		warnings = append(warnings, fmt.Sprintf(
			"the server of %s does not accept this lab's bmcCredentials; start it with this lab, or add them to its auth file", dir))
	}
	return warnings, nil
}

func (s *serverRecord) accepts(ctx context.Context, stateDir string, served *lab.Served, l *lab.Lab) bool {
	options := auth.Options{File: s.AuthFile, Open: s.NoAuth, StateDir: stateDir}
	if s.TakesLab {
		options.Credentials = credentialsOf(served)
	}
	accounts, err := auth.New(options)
	if err == nil {
		_, err = accounts.Authenticate(ctx, l.Username, l.Password)
	}
	return err == nil
}
