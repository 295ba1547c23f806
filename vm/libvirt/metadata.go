package libvirt

import (
	"context"

	golibvirt "github.com/digitalocean/go-libvirt"
)

// DomainMetadata implements [vm.Domains].
func (c *Client) DomainMetadata(ctx context.Context, id, namespace string) (xml string, err error) {
	err = c.onDomain(ctx, quickCall, id, func(l *golibvirt.Libvirt, d golibvirt.Domain) error {
		persistent, err := l.DomainIsPersistent(d)
		if err != nil {
			return err
		}
		definition := golibvirt.DomainAffectConfig
		if persistent == 0 {
			definition = golibvirt.DomainAffectLive
		}
		xml, err = l.DomainGetMetadata(d, int32(golibvirt.DomainMetadataElement), optional(namespace), definition)
		if hasCode(err, golibvirt.ErrNoDomainMetadata) {
			return nil
		}
		return err
	})
	return xml, err
}
