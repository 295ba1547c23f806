package auth

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// OpenTo reports whether a page that was loaded from this host, with or without
// a port, may do without credentials. Anyone can point a DNS name of their own
// at the server, so only addresses, localhost and [Options.Hosts] count.
func (s *Store) OpenTo(host string) bool {
	name := hostName(host)
	_, err := netip.ParseAddr(name)
	return s.open && (err == nil || name == "localhost" || strings.HasSuffix(name, ".localhost") ||
		slices.ContainsFunc(s.hosts, func(own string) bool { return hostName(own) == name }))
}

func hostName(host string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: host}).Hostname(), "."))
}
