package sim

import (
	"cmp"
	"context"

	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
)

// DomainMetadata implements [vm.Domains].
func (h *Host) DomainMetadata(ctx context.Context, uuid, namespace string) (string, error) {
	return onDomain(ctx, h, "DomainMetadata", uuid, func(d *domain) (string, error) {
		root, err := xmldoc.Parse(cmp.Or(d.saved, d.live), "domain")
		e := xmldoc.Metadata(root, namespace)
		if e == nil {
			return "", err
		}
		e.RemoveAttr("xmlns:" + e.Space)
		e.Space = ""
		return xmldoc.String(e), nil
	})
}
