package plan

import (
	"cmp"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// maxBootURL is what the file field of a DHCP message holds.
const maxBootURL = 127

// bootFile has nothing that a URL or dnsmasq's configuration would need quoted.
var bootFile = regexp.MustCompile(`^[A-Za-z0-9_./~+-]{0,100}$`)

func (c *compiler) checkBootFiles() {
	for _, f := range [][2]string{{"spec.pxeBootImagePath", c.spec.PXEBootImagePath}, {"spec.pxeBootImageEFIFile", c.spec.PXEBootImageEFIFile}} {
		if !bootFile.MatchString(f[1]) {
			c.Add(f[0], f[1], "must be a path without scheme or host: at most 100 letters, digits and any of _./~+-")
		}
	}
	const longestIPv4 = "255.255.255.255"
	if url := c.bootURL(cmp.Or(c.spec.PXEBootImageHost, longestIPv4)); len(url) > maxBootURL && c.spec.PXEBootImagePath != "" {
		c.Add("spec.pxeBootImagePath", c.spec.PXEBootImagePath, "makes a boot URL of %d characters, and DHCP holds %d", len(url), maxBootURL)
	}
}

func (l *Lab) bootURL(server string) string {
	port := strconv.Itoa(cmp.Or(l.spec.PXEBootImageHostPort, 80))
	return "http://" + net.JoinHostPort(server, port) + "/" + strings.TrimPrefix(cmp.Or(l.spec.PXEBootImagePath, "boot.ipxe"), "/")
}

// bootServer is the host that a network's machines boot from.
func (p placement) bootServer(n *network, bridge netip.Addr) string {
	own, _ := parseAddr(p.host.Address)
	switch {
	case p.spec.PXEBootImageHost != "":
		return p.spec.PXEBootImageHost
	case n.Forward == v1.ForwardIsolated: // Its DHCP gives no route to the host's other addresses.
	case p.host.PXEAddress != "":
		return p.host.PXEAddress
	case own.Is4() && own.IsGlobalUnicast():
		return own.String()
	}
	return bridge.String()
}
