package domxml

import (
	"encoding/json"
	"net/netip"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
)

// MarkNamespace holds the mark of a domain or network that a Vino made or adopted.
const MarkNamespace = "urn:vino-bmc:provision"

// NICMark is what the mark says of a NIC.
type NICMark struct {
	MAC     string `json:"mac"`
	Address string `json:"address,omitempty"`
	Lease   string `json:"lease,omitempty"`
}

// leasedAddresses reads the mark's IP addresses, by MAC address.
func (d *Domain) leasedAddresses() map[string]netip.Prefix {
	var mark struct{ NICs []NICMark }
	e := xmldoc.Metadata(d.Root, MarkNamespace)
	if e == nil || json.Unmarshal([]byte(e.Text()), &mark) != nil {
		return nil
	}
	addresses := map[string]netip.Prefix{}
	for _, nic := range mark.NICs {
		if prefix, err := netip.ParsePrefix(nic.Address); err == nil {
			addresses[strings.ToLower(nic.MAC)] = prefix
		}
	}
	return addresses
}
