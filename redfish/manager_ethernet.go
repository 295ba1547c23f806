package redfish

import (
	"net"
	"net/http"
	"regexp"

	"github.com/vino-bmc/vino-bmc/internal/hardware"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
)

const settingHostName = "manager-host-name"

var managerNICPath = ManagerPath.Sub("EthernetInterfaces/1")

func init() {
	register(FeaturesFull, []Resource{
		{Path: ManagerPath.Sub("EthernetInterfaces"), Schema: "EthernetInterfaceCollection", Linked: true, Get: Allow(login, listManagerNICs)},
		{
			Path: managerNICPath, Schema: "EthernetInterface.v1_12_4",
			Get:   Allow(login, getManagerNIC),
			Patch: Allow(configureManager, patchManagerNIC),
		},
	})
}

type managerNIC struct {
	ethernetInterface
	HostName *string
}

func listManagerNICs(r *Request) (any, error) {
	return newCollection(r, "Ethernet interfaces", []link{r.LinkTo(managerNICPath)}), nil
}

// localAddress returns where the request came in, which is zero if that was not over TCP.
func localAddress(r *Request) *net.TCPAddr {
	if addr, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok {
		return addr
	}
	return &net.TCPAddr{}
}

// managerIP prefers the address of the machine's own endpoint, if it has one.
func managerIP(r *Request) net.IP {
	if ip := net.ParseIP(ownEndpoint(r).Host); ip != nil && !ip.IsUnspecified() {
		return ip
	}
	return localAddress(r).IP
}

func getManagerNIC(r *Request) (any, error) {
	mac := hardware.ManagerMAC(r.Machine).String()
	nic := ethernetInterface{
		Common:     r.Common("Management interface"),
		MACAddress: mac, PermanentMACAddress: mac,
		InterfaceEnabled: true, LinkStatus: "LinkUp", SpeedMbps: linkSpeedMbps, FullDuplex: true,
		Status: statusOK,
	}
	switch ip := managerIP(r); {
	case ip.To4() != nil:
		nic.IPv4Addresses = []ipv4Address{{Address: ip.String()}}
	case ip != nil:
		nic.IPv6Addresses = []ipv6Address{{Address: ip.String()}}
	}
	return managerNIC{nic, orNull(r.Machine.Settings[settingHostName])}, nil
}

var hostNameSyntax = regexp.MustCompile(`^([[:alnum:]]([[:alnum:]-]{0,61}[[:alnum:]])?)?$`)

func patchManagerNIC(r *Request) (any, error) {
	var body struct{ HostName odata.Nullable[string] }
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	if !hostNameSyntax.MatchString(body.HostName.Value) {
		return nil, r.BadFormat("HostName", body.HostName.Value).Because("give up to 63 letters, digits and hyphens, without a domain")
	}
	r.Summary = "set the manager's host name"
	return nil, r.store(map[string]string{settingHostName: body.HostName.Value})
}
