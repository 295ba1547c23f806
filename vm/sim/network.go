package sim

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
	"github.com/vino-bmc/vino-bmc/vm"
)

type network struct {
	// bridge is the one that libvirt would create, if any.
	uuid, bridge string
	// saved is empty for a transient network, and live while it is stopped.
	saved, live string
}

// ListNetworks implements [vm.Networks].
func (h *Host) ListNetworks(ctx context.Context) ([]vm.Network, error) {
	return call(ctx, h, "ListNetworks", func() ([]vm.Network, error) {
		var list []vm.Network
		for _, name := range slices.Sorted(maps.Keys(h.networks)) {
			n := h.networks[name]
			list = append(list, vm.Network{Name: name, Active: n.live != "", XML: n.saved, LiveXML: n.live})
		}
		return list, nil
	})
}

// DefineNetwork implements [vm.Networks].
func (h *Host) DefineNetwork(ctx context.Context, xml string) error {
	return do(ctx, h, "DefineNetwork", func() error {
		root, err := xmldoc.Parse(xml, "network")
		if err != nil {
			return fmt.Errorf("%w: %w", vm.ErrInvalid, err)
		}
		name, id := xmldoc.Text(xmldoc.Child(root, "name")), xmldoc.Ensure(root, "uuid")
		if xmldoc.Text(id) == "" {
			id.SetText(uuid.NewString())
		}
		defined := &network{uuid: xmldoc.Text(id), saved: xmldoc.String(root)}
		if xmldoc.Attr(xmldoc.Child(root, "forward"), "mode") != "bridge" {
			defined.bridge = xmldoc.Attr(xmldoc.Child(root, "bridge"), "name")
		}
		for otherName, other := range h.networks {
			switch {
			case (otherName == name) != (other.uuid == defined.uuid):
				return fmt.Errorf("%w: network %s is already defined with UUID %s", vm.ErrConflict, otherName, other.uuid)
			case otherName == name:
				defined.live = other.live
			case defined.bridge != "" && other.bridge == defined.bridge:
				return fmt.Errorf("%w: bridge %s belongs to network %s", vm.ErrConflict, other.bridge, otherName)
			}
		}
		h.networks[name] = defined
		return nil
	})
}

func (h *Host) onNetwork(ctx context.Context, method, name string, fn func(*network) (ok bool)) error {
	return do(ctx, h, method, func() error {
		n := h.networks[name]
		if n == nil {
			return fmt.Errorf("network %s: %w", name, vm.ErrNotFound)
		}
		if !fn(n) {
			return fmt.Errorf("%w: network %s is already in that state", vm.ErrConflict, name)
		}
		if n.saved == "" && n.live == "" {
			delete(h.networks, name)
		}
		return nil
	})
}

// StartNetwork implements [vm.Networks].
func (h *Host) StartNetwork(ctx context.Context, name string) error {
	return h.onNetwork(ctx, "StartNetwork", name, func(n *network) bool {
		if n.live != "" {
			return false
		}
		n.live = n.saved
		return true
	})
}

// StopNetwork implements [vm.Networks].
func (h *Host) StopNetwork(ctx context.Context, name string) error {
	return h.onNetwork(ctx, "StopNetwork", name, func(n *network) (ok bool) {
		ok, n.live = n.live != "", ""
		return ok
	})
}

// UndefineNetwork implements [vm.Networks].
func (h *Host) UndefineNetwork(ctx context.Context, name string) error {
	return h.onNetwork(ctx, "UndefineNetwork", name, func(n *network) (ok bool) {
		ok, n.saved = n.saved != "", ""
		return ok
	})
}
