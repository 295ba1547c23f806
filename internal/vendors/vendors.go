// Package vendors names the servers that a machine can pass for. Its BMC, its
// SMBIOS strings and its BareMetalHost all take them from here, and so agree.
package vendors

import (
	"fmt"
	"strings"
)

// Server is a maker's product. The zero value is an ordinary machine.
type Server struct {
	// Profile is the name that users choose it by.
	Profile               string
	Manufacturer, Product string
	// SystemID is the last segment of its Redfish system's URI.
	SystemID string
}

// DellSystemID also names the chassis of a Dell.
const DellSystemID = "System.Embedded.1"

// The servers whose BMC can be imitated.
var (
	Dell       = Server{"idrac9", "Dell Inc.", "PowerEdge R750", DellSystemID}
	Supermicro = Server{"supermicro", "Supermicro", "SYS-821GE-TNHR", "1"}
	HPE        = Server{"ilo5", "HPE", "ProLiant DL385 Gen10 Plus v2", "1"}

	all = []Server{Dell, Supermicro, HPE}
)

// Profiles lists the names that [ByProfile] knows.
func Profiles() (names []string) {
	for _, s := range all {
		names = append(names, s.Profile)
	}
	return names
}

// ByProfile finds a server in any letter case. No name gives the zero value.
func ByProfile(name string) (Server, error) {
	for _, s := range append([]Server{{}}, all...) {
		if strings.EqualFold(s.Profile, name) {
			return s, nil
		}
	}
	return Server{}, fmt.Errorf("%.40q is not one of the profiles %s", name, strings.Join(Profiles(), ", "))
}

// ProductOf returns the product of a manufacturer, or "" for an unknown one.
func ProductOf(manufacturer string) string {
	for _, s := range all {
		if s.Manufacturer == manufacturer {
			return s.Product
		}
	}
	return ""
}
