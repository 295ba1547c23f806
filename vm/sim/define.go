package sim

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/beevik/etree"
	"github.com/google/uuid"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
	"github.com/vino-bmc/vino-bmc/vm"
)

type definition struct{ uuid, name, xml string }

// accept fills in libvirt's defaults, and makes those of its checks that an
// edit of vino-bmc's could fail.
func accept(xml string) (definition, error) {
	root, err := xmldoc.Parse(xml, "domain")
	if err == nil {
		err = errors.Join(fillIn(root), checkBoot(root), checkDrives(root), checkFirmware(root))
	}
	if err != nil {
		return definition{}, fmt.Errorf("%w: %w", vm.ErrInvalid, err)
	}
	return definition{xmldoc.Text(xmldoc.Child(root, "uuid")), xmldoc.Text(xmldoc.Child(root, "name")), xmldoc.String(root)}, nil
}

func fillIn(root *etree.Element) error {
	if name := xmldoc.Text(xmldoc.Child(root, "name")); name == "" || strings.ContainsAny(name, "/\n") {
		return fmt.Errorf("%q is not a domain name", name)
	}
	id := uuid.New()
	if text := xmldoc.Text(xmldoc.Child(root, "uuid")); text != "" {
		var err error
		if id, err = uuid.Parse(text); err != nil {
			return err
		}
	}
	xmldoc.Ensure(root, "uuid").SetText(id.String())

	devices := xmldoc.Ensure(root, "devices")
	for _, nic := range xmldoc.Children(devices, "interface") {
		if xmldoc.Child(nic, "mac") == nil {
			var b [3]byte
			rand.Read(b[:])
			xmldoc.Add(nic, "mac", "address", fmt.Sprintf("52:54:00:%02x:%02x:%02x", b[0], b[1], b[2]))
		}
	}
	if xmldoc.Child(root, "os", "boot") == nil && len(bootRanks(root)) == 0 {
		xmldoc.Add(xmldoc.Ensure(root, "os"), "boot", "dev", domxml.ClassDisk)
	}
	return nil
}

func bootRanks(root *etree.Element) []string {
	var ranks []string
	for _, device := range xmldoc.Ensure(root, "devices").ChildElements() {
		if boot := xmldoc.Child(device, "boot"); boot != nil {
			ranks = append(ranks, xmldoc.Attr(boot, "order"))
		}
	}
	return ranks
}

func checkBoot(root *etree.Element) error {
	ranks := bootRanks(root)
	if len(ranks) > 0 && xmldoc.Child(root, "os", "boot") != nil {
		return errors.New("per-device boot elements cannot be used with os/boot elements")
	}
	return unique("boot order", ranks)
}

func checkDrives(root *etree.Element) error {
	osType := xmldoc.Child(root, "os", "type")
	machine := xmldoc.Attr(osType, "machine")
	var targets, addresses []string
	for _, disk := range xmldoc.Children(xmldoc.Child(root, "devices"), "disk") {
		target := xmldoc.Child(disk, "target")
		bus := xmldoc.Attr(target, "bus")
		if bus == "ide" && (strings.Contains(machine, "q35") || strings.HasPrefix(machine, "virt")) {
			return fmt.Errorf("machine %s has no IDE controller", machine)
		}
		targets = append(targets, xmldoc.Attr(target, "dev"))
		if a := xmldoc.Child(disk, "address"); xmldoc.Attr(a, "type") == "drive" {
			addresses = append(addresses, fmt.Sprintf("%s %d:%d:%d:%d", bus,
				xmldoc.Int(a, "controller"), xmldoc.Int(a, "bus"), xmldoc.Int(a, "target"), xmldoc.Int(a, "unit")))
		}
	}
	return errors.Join(unique("target", targets), unique("drive address", addresses))
}

func checkFirmware(root *etree.Element) error {
	os := xmldoc.Child(root, "os")
	loader, auto := xmldoc.Child(os, "loader"), xmldoc.Attr(os, "firmware") != ""
	switch {
	case auto && xmldoc.Attr(loader, "type") != "" && xmldoc.Text(loader) == "":
		return errors.New("loader attributes cannot be used with firmware autoselection")
	case !auto && loader != nil && xmldoc.Text(loader) == "":
		return errors.New("the loader has no path")
	case !auto && xmldoc.Child(os, "firmware") != nil:
		return errors.New("firmware features need firmware autoselection")
	}
	return nil
}

func unique(what string, values []string) error {
	for i, value := range values {
		if slices.Contains(values[:i], value) {
			return fmt.Errorf("%s %s is used twice", what, value)
		}
	}
	return nil
}
