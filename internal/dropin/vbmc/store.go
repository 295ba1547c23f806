package vbmc

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"

	"github.com/vino-bmc/vino-bmc/internal/bmc/ipmi"
	"github.com/vino-bmc/vino-bmc/internal/statefile"
)

const configSection = "VirtualBMC"

// Config describes one machine's BMC.
type Config struct {
	Domain string
	ipmi.Account
	Address    string
	Port       int
	LibvirtURI string
	// The SASL account is only kept, since vino-bmc does not speak SASL.
	SASLUser, SASLPassword string
	Active                 bool
}

// Defaults is what `vbmc add` starts from.
var Defaults = Config{Account: ipmi.Account{User: "admin", Password: "password"}, Address: "::", Port: ipmi.Port, LibvirtURI: "qemu:///system"}

// property is a key of the file. An empty value is unset.
type property struct{ key, value string }

func (c Config) properties() []property {
	active := "False"
	if c.Active {
		active = "True"
	}
	return []property{
		{"active", active}, {"address", c.Address}, {"domain_name", c.Domain},
		{"libvirt_sasl_password", c.SASLPassword}, {"libvirt_sasl_username", c.SASLUser}, {"libvirt_uri", c.LibvirtURI},
		{"password", c.Password}, {"port", strconv.Itoa(c.Port)}, {"username", c.User},
	}
}

func (c Config) listenAddress() string {
	return net.JoinHostPort(strings.Trim(c.Address, "[]"), strconv.Itoa(c.Port))
}

// check refuses what could not be served, or would not be read back as it is.
func (c Config) check() error {
	for _, p := range c.properties() {
		if p.value != strings.TrimSpace(p.value) || strings.ContainsFunc(p.value, unicode.IsControl) {
			return fmt.Errorf("%s cannot hold a control character, or start or end with a space", p.key)
		}
	}
	if c.Port < 1 || c.Port > 65535 {
		return fmt.Errorf("port %d is not from 1 to 65535", c.Port)
	}
	if (c.SASLUser == "") != (c.SASLPassword == "") {
		return errors.New("SASL needs both a user name and a password")
	}
	return c.Check()
}

// unknownError has VirtualBMC's words, which installers search for.
type unknownError string

func (name unknownError) Error() string {
	return fmt.Sprintf("No domain with matching name %s was found", string(name))
}

// store is the configuration directory, which has a folder for each machine.
// Installers write to it too.
type store string

func (s store) path(name string) (string, error) {
	if name != filepath.Base(name) || name == "." || !filepath.IsLocal(name) {
		return "", unknownError(name)
	}
	return filepath.Join(string(s), name, "config"), nil
}

func (s store) has(name string) bool {
	path, err := s.path(name)
	if err != nil {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() || errors.Is(err, fs.ErrPermission)
}

func (s store) names() ([]string, error) {
	entries, err := os.ReadDir(string(s))
	var names []string
	for _, entry := range entries {
		if s.has(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func (s store) read(name string) (Config, error) {
	if !s.has(name) {
		return Config{}, unknownError(name)
	}
	path, _ := s.path(name)
	file, err := readINI(path)
	if err != nil {
		return Config{}, err
	}
	// VirtualBMC leaves the password readable by all. A file that is not ours to change stays so.
	if info, err := os.Stat(path); err == nil && info.Mode()&0o077 != 0 {
		_ = os.Chmod(path, info.Mode()&0o700)
	}
	c, err := configOf(file, name)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

func configOf(file ini, name string) (c Config, err error) {
	if file[configSection] == nil {
		return c, fmt.Errorf("there is no section [%s]", configSection)
	}
	get := func(key string) string { return file.get(configSection, key) }
	c = Config{
		Domain: cmp.Or(get("domain_name"), name), Account: ipmi.Account{User: get("username"), Password: get("password")},
		Address: cmp.Or(get("address"), Defaults.Address), LibvirtURI: cmp.Or(get("libvirt_uri"), Defaults.LibvirtURI),
		SASLUser: get("libvirt_sasl_username"), SASLPassword: get("libvirt_sasl_password"),
	}
	var ok bool
	if c.Active, ok = parseBool(get("active")); !ok {
		return c, fmt.Errorf("active is %q, and neither True nor False", get("active"))
	}
	if c.Port, err = strconv.Atoi(get("port")); err != nil {
		return c, fmt.Errorf("port is %q, and not a number", get("port"))
	}
	return c, nil
}

func (c Config) text() string {
	var text strings.Builder
	text.WriteString("[" + configSection + "]\n")
	for _, p := range c.properties() {
		if p.value != "" {
			text.WriteString(iniLine(p.key, p.value))
		}
	}
	return text.String()
}

func (s store) write(name string, c Config) error {
	path, err := s.path(name)
	if err == nil {
		err = statefile.MakeFolder(filepath.Dir(path))
	}
	if err != nil {
		return err
	}
	return statefile.WriteFile(path, []byte(c.text()))
}

// remove keeps a folder that holds anything else.
func (s store) remove(name string) error {
	if !s.has(name) {
		return unknownError(name)
	}
	path, _ := s.path(name)
	if err := os.Remove(path); err != nil {
		return err
	}
	os.Remove(filepath.Dir(path))
	return nil
}
