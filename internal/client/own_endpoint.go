package client

import (
	"cmp"
	"errors"
	"net"
	"strconv"
)

// OwnEndpoint is where a system of vino-bmc has a BMC to itself.
type OwnEndpoint struct {
	// URL is the root of Redfish, and IPMI a host and port.
	URL  string `json:"url,omitempty"`
	IPMI string `json:"ipmi,omitempty"`
	// Problem says why one of them is missing.
	Problem string `json:"problem,omitempty"`
}

// OwnEndpoints returns, by path, those that the systems have. Other services are
// not asked: their managers' host names say nothing of how to reach them.
func (c *Client) OwnEndpoints(systems []System) (map[string]OwnEndpoint, error) {
	if c.api.Service.Product != "vino-bmc" {
		return nil, nil
	}
	type found struct {
		path string
		OwnEndpoint
	}
	all, err := each(systems, func(s System) ([]found, error) {
		e, err := c.ownEndpoint(s)
		return []found{{s.Path, e}}, err
	})
	byPath := map[string]OwnEndpoint{}
	for _, f := range all {
		if f.OwnEndpoint != (OwnEndpoint{}) {
			byPath[f.path] = f.OwnEndpoint
		}
	}
	return byPath, err
}

func (c *Client) ownEndpoint(s System) (e OwnEndpoint, _ error) {
	if len(s.Links.ManagedBy) == 0 {
		return e, nil
	}
	type protocol struct {
		ProtocolEnabled bool
		Port            int
	}
	var found struct {
		HostName, Description string
		HTTP, HTTPS, IPMI     protocol
	}
	if _, err := c.get(string(s.Links.ManagedBy[0])+"/NetworkProtocol", &found); errors.Is(err, ErrNotFound) {
		return e, nil
	} else if err != nil {
		return e, err
	}
	at := func(scheme string, p protocol) string {
		if found.HostName == "" || !p.ProtocolEnabled {
			return ""
		}
		return scheme + net.JoinHostPort(found.HostName, strconv.Itoa(p.Port))
	}
	return OwnEndpoint{
		URL: cmp.Or(at("https://", found.HTTPS), at("http://", found.HTTP)), IPMI: at("", found.IPMI), Problem: found.Description,
	}, nil
}
