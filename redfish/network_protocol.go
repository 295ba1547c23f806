package redfish

import (
	"encoding/json"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	networkProtocolPath           = managerPath + "/NetworkProtocol"
	networkProtocolType odataType = "#ManagerNetworkProtocol.v1_12_0.ManagerNetworkProtocol"

	settingNTPEnabled = "ntp-enabled"
	settingNTPServers = "ntp-servers" // separated by spaces

	maxNTPServers = 8
)

func (s *Service) networkProtocolFamily() family {
	return family{
		types: []odataType{networkProtocolType},
		routes: []route{
			{http.MethodGet, networkProtocolPath, login, s.getNetworkProtocol},
			{http.MethodPatch, networkProtocolPath, configureManager, s.patchNetworkProtocol},
		},
	}
}

type networkProtocol struct {
	resource
	Status                  status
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

func (s *Service) getNetworkProtocol(r *request) (any, error) {
	p := networkProtocol{resource: newResource(networkProtocolType, r.uri(), "Network protocols"), Status: statusOK}
	inUse := &p.HTTP
	if r.TLS != nil {
		inUse = &p.HTTPS
	}
	inUse.ProtocolEnabled = true
	if addr, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok {
		inUse.Port = addr.Port
	}
	p.HTTPS.Certificates = s.linkTo(networkProtocolPath+"/HTTPS/Certificates", r.machine.UUID)
	p.NTP.ProtocolEnabled = r.machine.Settings[settingNTPEnabled] == "true"
	p.NTP.NTPServers = append([]string{}, strings.Fields(r.machine.Settings[settingNTPServers])...)
	return p, nil
}

var hostSyntax = regexp.MustCompile(`^[\w.:\[\]-]{1,253}$`)

func (s *Service) patchNetworkProtocol(r *request) (any, error) {
	var body struct {
		NTP struct {
			ProtocolEnabled *bool
			NTPServers      []json.RawMessage
		}
	}
	if err := s.decode(r, &body); err != nil {
		return nil, err
	}
	settings := map[string]string{}
	if body.NTP.ProtocolEnabled != nil {
		settings[settingNTPEnabled] = strconv.FormatBool(*body.NTP.ProtocolEnabled)
	}
	if body.NTP.NTPServers != nil {
		const name = "NTP/NTPServers"
		current := strings.Fields(r.machine.Settings[settingNTPServers])
		servers, p := r.patchList(name, current, body.NTP.NTPServers, maxNTPServers)
		if p != nil {
			return nil, p
		}
		// Clients of BMCs with a fixed number of entries clear one with "".
		servers = slices.DeleteFunc(servers, func(server string) bool { return server == "" })
		for _, server := range servers {
			if !hostSyntax.MatchString(server) {
				return nil, r.badFormat(name, server).because("give a host name or an address")
			}
		}
		settings[settingNTPServers] = strings.Join(servers, " ")
	}
	r.summary = "set NTP"
	return nil, s.store(r, settings)
}
