package domxml

import (
	"encoding/json"
	"net/netip"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
)

// provisionNamespace holds the mark of a domain that a Vino made or adopted.
const provisionNamespace = "urn:vino-bmc:provision"

type lease struct {
	address      string
	prefixLength int
}

// leasedAddresses reads the mark's IP addresses, by MAC address.
func (d *Domain) leasedAddresses() map[string]lease {
	var mark struct {
		NICs []struct{ MAC, Address string }
	}
	e := xmldoc.Metadata(d.root, provisionNamespace)
	if e == nil || json.Unmarshal([]byte(e.Text()), &mark) != nil {
		return nil
	}
	addresses := map[string]lease{}
	for _, nic := range mark.NICs {
		if prefix, err := netip.ParsePrefix(nic.Address); err == nil {
			addresses[strings.ToLower(nic.MAC)] = lease{prefix.Addr().String(), prefix.Bits()}
		}
	}
	return addresses
}
