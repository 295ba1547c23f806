// Package sushy translates sushy-emulator's flags, variables and configuration
// file into options and a profile.
package sushy

import (
	"cmp"
	"fmt"
	"math"
	"net"
	"strconv"
	"strings"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

// Config is a BMC as sushy-emulator's settings describe it.
type Config struct {
	Debug bool
	// Listen is a host and port.
	Listen string
	// CertFile and KeyFile are both set, or neither.
	CertFile, KeyFile string
	// Fake asks for an empty simulator in place of the daemon at LibvirtURI.
	Fake       bool
	LibvirtURI string

	Auth    auth.Options
	Fleet   vm.Options
	Redfish redfish.Options

	// Warnings are for the log.
	Warnings []string

	// instances are the items of ALLOWED_INSTANCES.
	instances []string
	state     stateConfig
	volumes   []poolVolume
	fakes     fakeConfig
}

// Load reads a command line, the variables and the files that those name.
func Load(args []string, getenv func(string) string) (*Config, error) {
	flags, err := parseFlags(args)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUsage, err)
	} else if flags["help"] != "" {
		return nil, ErrHelp
	}
	s := newSettings()
	for _, path := range []string{getenv(prefix + "CONFIG"), flags["config"]} {
		if path == "" {
			continue
		}
		if err := s.readFile(path); err != nil {
			return nil, err
		}
	}
	flags.override(s)
	// The image listens on every address, unless the key is set to anything at all.
	if _, set := s.values[prefix+"LISTEN_IP"]; !set {
		s.values[prefix+"LISTEN_IP"] = literal{data: getenv("VINO_BMC_DEFAULT_LISTEN_IP")}
	}
	if uri := cmp.Or(getenv(prefix+"LIBVIRT_URI"), getenv(prefix+"LIBVIRT_URL")); uri != "" {
		s.values[prefix+"LIBVIRT_URI"] = literal{data: uri}
	}

	c := &Config{Debug: flags["debug"] != ""}
	c.readBackEnd(s)
	c.readServer(s)
	c.readFleet(s)
	c.readResources(s, getenv)
	c.readStorage(s)
	c.readFakes(s)
	c.state = stateConfig{dir: s.key("STATE_DIR").text(), off: s.key("NO_MEMOIZE").truth()}
	if s.err != nil {
		return nil, s.err
	}
	s.warnOfUnused()
	c.Warnings = s.warnings
	return c, nil
}

func (c *Config) readBackEnd(s *settings) {
	c.Fake = s.key("FAKE_DRIVER").truth()
	c.LibvirtURI = s.key("LIBVIRT_URI").textOr("qemu:///system")
	refuse := func(v setting, backEnd string) {
		if v.text() != "" && !c.Fake {
			v.fail("selects the %s back end, which vino-bmc does not have; it serves libvirt domains and fake systems", backEnd)
		}
	}
	refuse(s.key("OS_CLOUD"), "OpenStack")
	refuse(s.key("IRONIC_CLOUD"), "Ironic")
}

func (c *Config) readServer(s *settings) {
	c.Listen = net.JoinHostPort(strings.Trim(s.key("LISTEN_IP").textOr("127.0.0.1"), "[]"), port(s))

	switch cert, key := s.key("SSL_CERT"), s.key("SSL_KEY"); {
	case cert.text() != "" && key.text() != "":
		c.CertFile, c.KeyFile = cert.text(), key.text()
	case cert.text() != "":
		cert.warn("has no effect without %s: serving plain HTTP", key.name)
	case key.text() != "":
		key.warn("has no effect without %s: serving plain HTTP", cert.name)
	}

	c.Auth.File = s.key("AUTH_FILE").text()
	if c.Auth.Open = c.Auth.File == ""; c.Auth.Open {
		s.warnings = append(s.warnings, "authentication is off, so anyone who can connect controls the machines; set "+prefix+"AUTH_FILE")
	}
}

func port(s *settings) string {
	v := s.key("LISTEN_PORT")
	if v.none() {
		return "8000"
	}
	return strconv.FormatInt(v.count(math.MaxUint16), 10)
}

func (c *Config) readFleet(s *settings) {
	c.Fleet.MediaPool = s.key("STORAGE_POOL").textOr("default")
	c.Fleet.Quirks = vm.Quirks{
		Only: c.readAllowed(s.key("ALLOWED_INSTANCES")),
		// The fake driver never looked at this key.
		FirmwareBootOrder: s.key("IGNORE_BOOT_DEVICE").truth() && !c.Fake,
		Loaders:           loaders(s.key("BOOT_LOADER_MAP")),
		SecureVars:        s.key("SECURE_BOOT_ENABLED_NVRAM").text(),
		PlainVars:         s.key("SECURE_BOOT_DISABLED_NVRAM").text(),
	}
	c.Fleet.IPFamily, _ = strconv.Atoi(s.key("VIRTUAL_MEDIA_IP_FAMILY").oneOf("4", "6")) // Unset is zero.
}

// readAllowed admits a domain that is listed by UUID or by name.
func (c *Config) readAllowed(v setting) func(uuid, name string) bool {
	if v.none() {
		return nil
	}
	names, uuids := map[string]bool{}, map[string]bool{}
	for _, item := range v.items() {
		c.instances = append(c.instances, item.text())
		names[item.text()], uuids[strings.ToLower(item.text())] = true, true
	}
	return func(uuid, name string) bool { return uuids[uuid] || names[name] }
}

func loaders(v setting) map[string]string {
	paths := map[string]string{}
	for mode, byArch := range v.entries() {
		for arch, path := range byArch.entries() {
			switch {
			case path.text() == "":
			case strings.EqualFold(mode.text(), string(vm.ModeUEFI)):
				paths[arch.text()] = path.text()
			default:
				path.warn("has no effect: only UEFI takes a loader")
			}
		}
	}
	return paths
}
