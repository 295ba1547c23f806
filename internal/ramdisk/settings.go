package ramdisk

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

// The kernel parameters that tell Ironic's ramdisk from any other system.
const (
	keyAPI        = "ipa-api-url"
	keyInspection = "ipa-inspection-callback-url"
)

// settings are what Ironic tells an agent through its boot medium. They are
// stored with kept machines, as a volume's notes and in a guest's memory.
type settings struct {
	// API and Inspection are URLs, or several with commas. One of them is set.
	API        string `json:"api,omitempty"`
	Inspection string `json:"inspection,omitempty"`
	Token      string `json:"token,omitempty"`
	// BootMAC is the NIC on the provisioning network.
	BootMAC string `json:"bootMAC,omitempty"`
	// Prebuilt marks the settings that stand in for those of a pre-built image.
	Prebuilt bool `json:"prebuilt,omitempty"`
	trust
}

// trust says which servers' certificates an agent accepts.
type trust struct {
	Insecure bool `json:"insecure,omitempty"`
	// CA is in PEM, and replaces the system's.
	CA string `json:"ca,omitempty"`
}

// parseWords reads kernel parameters. As for the kernel, a key's last value counts.
func parseWords(text string) (s settings) {
	for word := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(strings.Trim(word, `"'`), "=")
		value = strings.Clone(strings.Trim(value, `"'`)) // It must not hold on to the whole text.
		switch key {
		case keyAPI:
			s.API = value
		case keyInspection:
			s.Inspection = value
		case "ipa-agent-token":
			s.Token = value
		case "ipa-insecure":
			s.Insecure = isTrue(value)
		case "BOOTIF": // PXELINUX puts the hardware type first.
			if mac, err := net.ParseMAC(value[max(len(value)-len("00:00:00:00:00:00"), 0):]); err == nil {
				s.BootMAC = mac.String()
			}
		}
	}
	return s
}

// isTrue reads a Boolean as OpenStack does.
func isTrue(value string) bool {
	switch strings.ToLower(value) {
	case "1", "t", "true", "on", "y", "yes":
		return true
	}
	return false
}

func (s settings) found() bool { return s.API != "" || s.Inspection != "" }

// check refuses the URLs that an agent may not call.
func (s settings) check(policy egress.Policy) error {
	for _, setting := range [][2]string{{keyAPI, s.API}, {keyInspection, s.Inspection}} {
		for _, url := range urlList(setting[1]) {
			_, err := policy.Parse(url)
			if strings.EqualFold(url, "mdns") {
				err = errors.New("discovery by mDNS is not simulated")
			}
			if err != nil {
				return fmt.Errorf("%s: %w", setting[0], err)
			}
		}
	}
	if len(urlList(s.API))+len(urlList(s.Inspection)) == 0 {
		return errors.New("its settings name no URL")
	}
	return nil
}

func urlList(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ',' })
}

func (s *Service) mayHaveRamdisk(g *sim.Guest) bool {
	return g.Memory != "" || s.mediaSettings(g).found() || g.Boot.Kind == vm.TargetPXE && s.opts.IPXE != ""
}

// mediaSettings returns those of a guest that booted virtual media.
func (s *Service) mediaSettings(g *sim.Guest) settings {
	if g.Boot.Kind != vm.TargetCD && g.Boot.Kind != vm.TargetUSB {
		return settings{}
	}
	own := decodeNotes(g.BootNotes)
	// An image without settings is a live system, unless it is booted just once.
	if own.Token != "" || !own.found() && !g.Boot.OneTime {
		return own
	}
	for _, notes := range g.OtherNotes {
		if other := decodeNotes(notes); other.found() {
			other.API, other.Inspection = cmp.Or(own.API, other.API), cmp.Or(own.Inspection, other.Inspection)
			other.Insecure, other.CA = own.Insecure || other.Insecure, cmp.Or(own.CA, other.CA)
			return other
		}
	}
	if own.found() || s.opts.Ironic == "" {
		return own
	}
	return settings{API: s.opts.Ironic, Inspection: endpoint(s.opts.Ironic, "continue_inspection"), Prebuilt: true, trust: s.defaultTrust()}
}

func (s *Service) defaultTrust() trust { return trust{Insecure: !s.opts.VerifyTLS} }

func decodeNotes(notes string) (s settings) {
	if notes != "" && json.Unmarshal([]byte(notes), &s) != nil {
		return settings{}
	}
	return s
}

// endpoint returns the URL of a path below Ironic's /v1, which api may include.
func endpoint(api, path string) string {
	return strings.TrimSuffix(strings.TrimRight(api, "/"), "/v1") + "/v1/" + path
}
