package redfish

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	settingNTPEnabled = "ntp-enabled"
	settingNTPServers = "ntp-servers" // separated by spaces

	maxNTPServers = 8
)

func init() {
	register(FeaturesFull, []Resource{
		{
			Path: ManagerPath.Sub("NetworkProtocol"), Schema: "ManagerNetworkProtocol.v1_12_0", Linked: true,
			Get:   Allow(login, getNetworkProtocol),
			Patch: Allow(configureManager, patchNetworkProtocol),
		},
	})
}

type networkProtocol struct {
	Common
	Status                  status
	HostName, Description   string `json:",omitempty"`
	HTTP, HTTPS, IPMI, SSDP protocol
	NTP                     struct {
		ProtocolEnabled bool
		NTPServers      []string
	}
}

type protocol struct {
	ProtocolEnabled bool
	Port            int  `json:",omitempty"`
	Certificates    link `json:",omitzero"`
}

func protocolAt(port int) protocol { return protocol{ProtocolEnabled: port != 0, Port: port} }

// getNetworkProtocol shows the machine's own endpoint if it has one, and otherwise the one that was asked.
func getNetworkProtocol(r *Request) (any, error) {
	p := networkProtocol{Common: r.Common("Network protocols"), Status: statusOK}
	inUse := &p.HTTP
	if r.TLS != nil {
		inUse = &p.HTTPS
	}
	inUse.ProtocolEnabled, inUse.Port = true, localAddress(r).Port
	if own := ownEndpoint(r); own != (Endpoint{}) {
		p.HostName, p.Description = own.Host, own.Problem
		*inUse, p.IPMI = protocolAt(own.Port), protocolAt(own.IPMIPort)
	}
	if p.Description != "" {
		p.Status.Health = "Critical"
	}
	p.HTTPS.Certificates = r.linkTo(httpsCertificatesPath, r.Machine.UUID)
	p.NTP.ProtocolEnabled = r.Machine.Settings[settingNTPEnabled] == "true"
	p.NTP.NTPServers = append([]string{}, strings.Fields(r.Machine.Settings[settingNTPServers])...)
	return p, nil
}

var hostSyntax = regexp.MustCompile(`^[\w.:\[\]-]{1,253}$`)

func patchNetworkProtocol(r *Request) (any, error) {
	var body struct {
		NTP struct {
			ProtocolEnabled *bool
			NTPServers      []json.RawMessage
		}
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	settings := map[string]string{}
	if body.NTP.ProtocolEnabled != nil {
		settings[settingNTPEnabled] = strconv.FormatBool(*body.NTP.ProtocolEnabled)
	}
	if body.NTP.NTPServers != nil {
		const name = "NTP/NTPServers"
		current := strings.Fields(r.Machine.Settings[settingNTPServers])
		servers, p := r.PatchList(name, current, body.NTP.NTPServers, maxNTPServers)
		if p != nil {
			return nil, p
		}
		// Clients of BMCs with a fixed number of entries clear one with "".
		servers = slices.DeleteFunc(servers, func(server string) bool { return server == "" })
		for _, server := range servers {
			if !hostSyntax.MatchString(server) {
				return nil, r.BadFormat(name, server).Because("give a host name or an address")
			}
		}
		settings[settingNTPServers] = strings.Join(servers, " ")
	}
	r.Summary = "set NTP"
	return nil, r.store(settings)
}
