package redfish

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/caller"
	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	bootOptionsPath = systemPath + "/BootOptions"
	bootOptionPath  = bootOptionsPath + "/{option}"

	bootOptionsType odataType = "#BootOptionCollection.BootOptionCollection"
	bootOptionType  odataType = "#BootOption.v1_0_6.BootOption"
)

func (s *Service) bootOptionFamily() family {
	return family{
		types: []odataType{bootOptionsType, bootOptionType},
		routes: []route{
			{http.MethodGet, bootOptionsPath, login, s.listBootOptions},
			{http.MethodGet, bootOptionPath, login, s.getBootOption},
		},
	}
}

// These are also the values of vm's targets, overrides and modes.
var (
	bootTargets   = []string{"None", "Pxe", "Hdd", "Cd", "Floppy", "Usb", "UefiHttp"}
	bootOverrides = []string{"Disabled", "Once", "Continuous"}
	bootModes     = []string{"UEFI", "Legacy"}
)

// boot is a system's Boot property.
type boot struct {
	Override    vm.Override   `json:"BootSourceOverrideEnabled"`
	Overrides   []string      `json:"BootSourceOverrideEnabled@Redfish.AllowableValues"`
	Target      vm.BootTarget `json:"BootSourceOverrideTarget"`
	Targets     []string      `json:"BootSourceOverrideTarget@Redfish.AllowableValues"`
	Mode        vm.BootMode   `json:"BootSourceOverrideMode"`
	Modes       []vm.BootMode `json:"BootSourceOverrideMode@Redfish.AllowableValues"`
	HTTPURI     *string       `json:"HttpBootUri"`
	BootOrder   []string
	BootOptions link `json:",omitzero"`
	writable
}

func (s *Service) boot(m *vm.Machine, c caller.Caller) boot {
	return boot{
		Override: m.Boot.Override, Overrides: bootOverrides,
		Target: m.Boot.Target, Targets: bootTargets,
		// The mode of the next boot: Ironic reboots a node that still shows the old one.
		Mode: m.Firmware.Mode, Modes: m.BootModes,
		HTTPURI:     orNull(c.ImageURL(m.Boot.HTTPURI)),
		BootOrder:   append([]string{}, m.Boot.Order...),
		BootOptions: s.linkTo(bootOptionsPath, m.UUID),
		writable:    bootWritable,
	}
}

type bootPatch struct {
	Override  *string          `json:"BootSourceOverrideEnabled"`
	Target    *string          `json:"BootSourceOverrideTarget"`
	Mode      *string          `json:"BootSourceOverrideMode"`
	HTTPURI   nullable[string] `json:"HttpBootUri"`
	BootOrder []json.RawMessage
}

var bootWritable = writableBy[bootPatch]()

func (s *Service) bootChange(r *request, p bootPatch, bad *problems) vm.Change {
	bad.add(r.oneOf("Boot/BootSourceOverrideEnabled", p.Override, bootOverrides...))
	bad.add(r.oneOf("Boot/BootSourceOverrideTarget", p.Target, bootTargets...))
	bad.add(r.oneOf("Boot/BootSourceOverrideMode", p.Mode, bootModes...))
	change := vm.Change{
		Override: vm.Override(valueOr(p.Override, "")),
		Target:   vm.BootTarget(valueOr(p.Target, "")),
		Mode:     vm.BootMode(valueOr(p.Mode, "")),
	}
	if p.HTTPURI.present {
		change.HTTPBoot = s.httpBootImage(r.machine, p.HTTPURI.value)
	}
	if p.BootOrder != nil {
		change.Order = bootOrder(r, p.BootOrder, bad)
	}
	return change
}

// httpBootImage trusts the servers that the system's CD drive trusts.
func (s *Service) httpBootImage(m *vm.Machine, url string) *vm.Image {
	for _, d := range s.opts.Media {
		if d.Slot == vm.SlotCD {
			return &vm.Image{URL: url, VerifyTLS: s.verifiesTLS(m, d), CAs: mediaCAs(m, d.ID)}
		}
	}
	return &vm.Image{URL: url, VerifyTLS: s.opts.VerifyImageTLS}
}

func bootOrder(r *request, patch []json.RawMessage, bad *problems) []string {
	const name = "Boot/BootOrder"
	var options []string
	for _, d := range r.machine.Boot.Devices {
		options = append(options, d.ID)
	}
	order, p := r.patchList(name, r.machine.Boot.Order, patch, len(options))
	if p == nil && len(order) == 0 && len(options) > 0 {
		p = r.outOfRange(name, "[]").because("name at least one boot option")
	}
	bad.add(p)
	for i, id := range order {
		bad.add(r.oneOf(name, &id, options...))
		if slices.Contains(order[:i], id) {
			bad.add(r.badFormat(name, id).because("it is listed twice"))
		}
	}
	return order
}

// summarizeChange puts a system's PATCH into a few words, for Exchange.Summary.
func summarizeChange(c vm.Change) string {
	var parts []string
	if words := strings.Fields(string(c.Target) + " " + string(c.Override) + " " + string(c.Mode)); len(words) > 0 {
		parts = append(parts, "boot "+strings.Join(words, " "))
	}
	if c.HTTPBoot != nil && c.HTTPBoot.URL != "" {
		parts = append(parts, "HTTP boot from "+shorten(egress.Redact(c.HTTPBoot.URL)))
	}
	if c.Order != nil {
		parts = append(parts, "boot order "+strings.Join(c.Order, " "))
	}
	return strings.Join(append(parts, slices.Sorted(maps.Keys(c.Settings))...), ", ")
}

type bootOption struct {
	resource
	BootOptionReference string
	DisplayName         string
	Alias               vm.BootTarget
}

var bootKindNames = map[vm.BootTarget]string{
	vm.TargetPXE: "Network", vm.TargetDisk: "Disk", vm.TargetCD: "CD",
	vm.TargetFloppy: "Floppy", vm.TargetUSB: "USB stick", vm.TargetUEFIHTTP: "HTTP",
}

func (s *Service) listBootOptions(r *request) (any, error) {
	members := linkEach(r.machine.Boot.Devices, func(d vm.BootDevice) string { return r.uri(d.ID) })
	return newCollection(bootOptionsType, r.uri(), "Boot options", members), nil
}

func (s *Service) getBootOption(r *request) (any, error) {
	d, err := pick(r, "option", r.machine.Boot.Devices, func(d vm.BootDevice) string { return d.ID })
	if err != nil {
		return nil, err
	}
	name := bootKindNames[d.Kind] + " " + d.ID
	return bootOption{newResource(bootOptionType, r.uri(), name), d.ID, name, d.Kind}, nil
}
