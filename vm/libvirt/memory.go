package libvirt

import (
	"context"

	golibvirt "github.com/digitalocean/go-libvirt"
)

func (c *Client) memoryXML(ctx context.Context, id string) (xml string, err error) {
	err = c.withMemory(ctx, id, func(l *golibvirt.Libvirt, d golibvirt.Domain) (err error) {
		xml, err = managedSaveXML(l, d)
		return err
	})
	return xml, err
}

// managedSaveXML returns the definition in a managed save. Only QEMU's driver
// can read that, so with others it returns the saved definition.
func managedSaveXML(l *golibvirt.Libvirt, d golibvirt.Domain) (string, error) {
	xml, err := l.DomainManagedSaveGetXMLDesc(d, 0)
	if hasCode(err, golibvirt.ErrNoSupport) {
		return l.DomainGetXMLDesc(d, golibvirt.DomainXMLInactive)
	}
	return xml, err
}

// DiscardMemory implements [vm.Domains].
func (c *Client) DiscardMemory(ctx context.Context, id string) error {
	return c.withMemory(ctx, id, func(l *golibvirt.Libvirt, d golibvirt.Domain) error {
		return l.DomainManagedSaveRemove(d, 0)
	})
}

// withMemory calls fn if the domain has a managed save.
func (c *Client) withMemory(ctx context.Context, id string, fn func(*golibvirt.Libvirt, golibvirt.Domain) error) error {
	return c.onDomain(ctx, quickCall, id, func(l *golibvirt.Libvirt, d golibvirt.Domain) error {
		switch has, err := l.DomainHasManagedSaveImage(d, 0); {
		case hasCode(err, golibvirt.ErrNoSupport):
			return nil
		case err != nil || has == 0:
			return err
		}
		return fn(l, d)
	})
}
