package libvirt

import (
	"context"

	golibvirt "github.com/digitalocean/go-libvirt"

	"github.com/vino-bmc/vino-bmc/vm"
)

// ListNetworks implements [vm.Networks].
func (c *Client) ListNetworks(ctx context.Context) ([]vm.Network, error) {
	return ask(ctx, c, func(l *golibvirt.Libvirt) ([]vm.Network, error) {
		refs, _, err := l.ConnectListAllNetworks(1, 0)
		if err != nil {
			return nil, err
		}
		var networks []vm.Network
		for _, ref := range refs {
			switch network, err := describeNetwork(l, ref); {
			case err == nil:
				networks = append(networks, network)
			case !hasCode(err, golibvirt.ErrNoNetwork):
				return nil, err
			}
		}
		return networks, nil
	})
}

func describeNetwork(l *golibvirt.Libvirt, ref golibvirt.Network) (vm.Network, error) {
	active, err := l.NetworkIsActive(ref)
	network := vm.Network{Name: ref.Name, Active: active != 0}
	if err == nil {
		network.XML, err = l.NetworkGetXMLDesc(ref, uint32(golibvirt.NetworkXMLInactive))
	}
	if hasCode(err, golibvirt.ErrInvalidArg) { // The test driver knows no flags.
		network.XML, err = l.NetworkGetXMLDesc(ref, 0)
	}
	if err == nil && network.Active {
		network.LiveXML, err = l.NetworkGetXMLDesc(ref, 0)
	}
	return network, err
}

// DefineNetwork implements [vm.Networks].
func (c *Client) DefineNetwork(ctx context.Context, xml string) error {
	return c.do(ctx, quickCall, func(l *golibvirt.Libvirt) error {
		network, err := l.NetworkDefineXML(xml)
		if err == nil && c.endpoint.driver == "test" {
			err = redefineStopped(l, network, xml)
		}
		if err != nil {
			return err
		}
		return l.NetworkSetAutostart(network, 1)
	})
}

// redefineStopped is for the test driver, which neither shows nor ever uses a
// definition that was given to an active network.
func redefineStopped(l *golibvirt.Libvirt, network golibvirt.Network, xml string) error {
	if active, err := l.NetworkIsActive(network); active == 0 || err != nil {
		return err
	}
	if err := l.NetworkDestroy(network); err != nil {
		return err
	}
	if _, err := l.NetworkDefineXML(xml); err != nil {
		return err
	}
	return l.NetworkCreate(network)
}

// StartNetwork implements [vm.Networks].
func (c *Client) StartNetwork(ctx context.Context, name string) error {
	return c.onNetwork(ctx, name, (*golibvirt.Libvirt).NetworkCreate)
}

// StopNetwork implements [vm.Networks].
func (c *Client) StopNetwork(ctx context.Context, name string) error {
	return c.onNetwork(ctx, name, (*golibvirt.Libvirt).NetworkDestroy)
}

// UndefineNetwork implements [vm.Networks].
func (c *Client) UndefineNetwork(ctx context.Context, name string) error {
	return c.onNetwork(ctx, name, (*golibvirt.Libvirt).NetworkUndefine)
}

func (c *Client) onNetwork(ctx context.Context, name string, fn func(*golibvirt.Libvirt, golibvirt.Network) error) error {
	return c.do(ctx, slowCall, func(l *golibvirt.Libvirt) error {
		network, err := l.NetworkLookupByName(name)
		if err != nil {
			return err
		}
		return fn(l, network)
	})
}
