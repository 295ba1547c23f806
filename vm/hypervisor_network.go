package vm

import "context"

// Networks manages libvirt's virtual networks, which it addresses by name.
type Networks interface {
	ListNetworks(ctx context.Context) ([]Network, error)
	// DefineNetwork creates or replaces a saved definition, which starts with
	// the host. A replacement must carry the network's UUID.
	DefineNetwork(ctx context.Context, xml string) error
	StartNetwork(ctx context.Context, name string) error
	StopNetwork(ctx context.Context, name string) error
	UndefineNetwork(ctx context.Context, name string) error
}

// Network is a virtual network.
type Network struct {
	Name   string
	Active bool
	// XML is the saved definition, and LiveXML the one in force while active.
	XML, LiveXML string
}
