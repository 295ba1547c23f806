package libvirt

import (
	"context"

	golibvirt "github.com/digitalocean/go-libvirt"
)

func (c *Client) memoryXML(ctx context.Context, id string) (xml string, err error) {
	err = c.withMemory(ctx, id, func(l *golibvirt.Libvirt, d golibvirt.Domain) (err error) {
		if xml, err = l.DomainManagedSaveGetXMLDesc(d, 0); hasCode(err, golibvirt.ErrNoSupport) {
			xml, err = l.DomainGetXMLDesc(d, golibvirt.DomainXMLInactive) // Only QEMU's driver can look inside.
		}
		return err
	})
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
