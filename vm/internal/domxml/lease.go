package domxml

import (
	"encoding/json"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
)

// provisionNamespace holds the mark of a domain that a Vino made or adopted.
const provisionNamespace = "urn:vino-bmc:provision"

// leasedAddresses reads the mark's IP addresses, by MAC address.
func (d *Domain) leasedAddresses() map[string]string {
	var mark struct {
		NICs []struct{ MAC, Address string }
	}
	e := xmldoc.Metadata(d.root, provisionNamespace)
	if e == nil || json.Unmarshal([]byte(e.Text()), &mark) != nil {
		return nil
	}
	addresses := map[string]string{}
	for _, nic := range mark.NICs {
		addresses[strings.ToLower(nic.MAC)], _, _ = strings.Cut(nic.Address, "/")
	}
	return addresses
}
