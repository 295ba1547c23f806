package redfish

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
	"github.com/vino-bmc/vino-bmc/vm"
)

var (
	bootOptionsPath      = SystemPath.Sub("BootOptions")
	defaultBootOrderPath = SystemPath.Sub("Actions/ComputerSystem.SetDefaultBootOrder")
)

func init() {
	register(FeaturesFull, []Resource{
		{Path: bootOptionsPath, Schema: "BootOptionCollection", Get: Allow(login, listBootOptions)},
		{Path: bootOptionsPath.Sub("{option}"), Schema: "BootOption.v1_0_6", Get: Allow(login, getBootOption)},
		{Path: defaultBootOrderPath, Post: Allow(configureComponents, with(decoded[struct{}], setDefaultBootOrder))},
	})
}

// settingTargetName tells apart a profile's targets that boot the same.
const settingTargetName = "boot-target-name"

// These are also the values of vm's targets, overrides and modes.
var (
	bootTargets   = []string{"None", "Pxe", "Hdd", "Cd", "Floppy", "Usb", "UefiHttp", "UefiBootNext", "BiosSetup"}
	bootOverrides = []string{"Disabled", "Once", "Continuous"}
	bootModes     = []string{"UEFI", "Legacy"}
)

// boot is a system's Boot property.
type boot struct {
	Override    vm.Override   `json:"BootSourceOverrideEnabled"`
	Overrides   []string      `json:"BootSourceOverrideEnabled@Redfish.AllowableValues"`
	Target      string        `json:"BootSourceOverrideTarget"`
	Targets     []string      `json:"BootSourceOverrideTarget@Redfish.AllowableValues"`
	Mode        vm.BootMode   `json:"BootSourceOverrideMode"`
	Modes       []vm.BootMode `json:"BootSourceOverrideMode@Redfish.AllowableValues"`
	HTTPURI     *string       `json:"HttpBootUri"`
	BootNext    *string
	BootOrder   []string
	BootOptions link `json:",omitzero"`
	odata.Writable
}

func newBoot(r *Request) boot {
	m := r.Machine
	return boot{
		Override: m.Boot.Override, Overrides: bootOverrides,
		Target: r.profile.targetName(m), Targets: r.profile.targetsOf(m),
		// The mode of the next boot: Ironic reboots a node that still shows the old one.
		Mode: m.Firmware.Mode, Modes: m.BootModes,
		HTTPURI:     orNull(r.caller.ImageURL(m.Boot.HTTPURI)),
		BootNext:    orNull(m.Boot.Next),
		BootOrder:   append([]string{}, m.Boot.Order...),
		BootOptions: r.linkTo(bootOptionsPath, m.UUID),
		Writable:    bootWritable,
	}
}

func (p *Profile) targetNames() []string {
	if p.BootTargets == nil {
		return bootTargets
	}
	var names []string
	for _, t := range p.BootTargets {
		names = append(names, t.Name)
	}
	return names
}

// targetsOf leaves out those that the machine cannot boot.
func (p *Profile) targetsOf(m *vm.Machine) []string {
	return slices.DeleteFunc(slices.Clone(p.targetNames()), func(name string) bool { return !slices.Contains(m.Boot.Targets, p.targetNamed(name)) })
}

func (p *Profile) targetNamed(name string) vm.BootTarget {
	if i := slices.IndexFunc(p.BootTargets, func(t BootTarget) bool { return t.Name == name }); i >= 0 {
		return p.BootTargets[i].Boots
	}
	return vm.BootTarget(name)
}

// targetName prefers the name that a client wrote, unless the target has changed since.
func (p *Profile) targetName(m *vm.Machine) string {
	if written := (BootTarget{m.Settings[settingTargetName], m.Boot.Target}); slices.Contains(p.BootTargets, written) {
		return written.Name
	}
	if i := slices.IndexFunc(p.BootTargets, func(t BootTarget) bool { return t.Boots == m.Boot.Target }); i >= 0 {
		return p.BootTargets[i].Name
	}
	return string(m.Boot.Target)
}

type bootPatch struct {
	Override  *string                `json:"BootSourceOverrideEnabled"`
	Target    *string                `json:"BootSourceOverrideTarget"`
	Mode      *string                `json:"BootSourceOverrideMode"`
	HTTPURI   odata.Nullable[string] `json:"HttpBootUri"`
	BootNext  odata.Nullable[string]
	BootOrder []json.RawMessage
}

var bootWritable = odata.WritableBy[bootPatch]()

func bootChange(r *Request, p bootPatch, bad *odata.Problems) vm.Change {
	bad.Add(r.OneOf("Boot/BootSourceOverrideEnabled", p.Override, bootOverrides...))
	bad.Add(r.OneOf("Boot/BootSourceOverrideTarget", p.Target, r.profile.targetNames()...))
	bad.Add(r.OneOf("Boot/BootSourceOverrideMode", p.Mode, bootModes...))
	change := vm.Change{
		Override: vm.Override(valueOr(p.Override, "")),
		Target:   r.profile.targetNamed(valueOr(p.Target, "")),
		Mode:     vm.BootMode(valueOr(p.Mode, "")),
	}
	if p.HTTPURI.Present {
		change.HTTPBoot = httpBootImage(r, p.HTTPURI.Value)
	}
	if p.BootNext.Present {
		change.Next = &p.BootNext.Value
	}
	if p.BootNext.Value != "" {
		bad.Add(r.OneOf("Boot/BootNext", change.Next, bootOptionIDs(r.Machine)...))
	}
	if p.BootOrder != nil {
		change.Order = bootOrder(r, p.BootOrder, bad)
	}
	return change
}

// httpBootImage trusts the servers that the system's CD drive trusts.
func httpBootImage(r *Request, url string) *vm.Image {
	m := r.Machine
	for _, d := range r.profile.Media {
		if d.Slot == vm.SlotCD {
			return &vm.Image{URL: url, VerifyTLS: verifiesTLS(r, d), CAs: mediaCAs(m, d.ID)}
		}
	}
	return &vm.Image{URL: url, VerifyTLS: r.opts.VerifyImageTLS}
}

func bootOptionIDs(m *vm.Machine) (ids []string) {
	for _, d := range m.Boot.Devices {
		ids = append(ids, d.ID)
	}
	return ids
}

func bootOrder(r *Request, patch []json.RawMessage, bad *odata.Problems) []string {
	const name = "Boot/BootOrder"
	options := bootOptionIDs(r.Machine)
	order, p := r.PatchList(name, r.Machine.Boot.Order, patch, len(options))
	if p == nil && len(order) == 0 && len(options) > 0 {
		p = r.OutOfRange(name, "[]").Because("name at least one boot option")
	}
	bad.Add(p)
	for i, id := range order {
		bad.Add(r.OneOf(name, &order[i], options...))
		if slices.Contains(order[:i], id) {
			bad.Add(r.BadFormat(name, id).Because("it is listed twice"))
		}
	}
	return order
}

func setDefaultBootOrder(r *Request, _ struct{}) (any, error) {
	r.Summary = "default boot order"
	return nil, r.machines.Update(r.Context(), r.Machine.UUID, vm.Change{DefaultOrder: true})
}

// summarizeChange puts a system's PATCH into a few words, for Exchange.Summary.
func summarizeChange(c vm.Change) string {
	var parts []string
	if words := strings.Fields(string(c.Target) + " " + string(c.Override) + " " + string(c.Mode)); len(words) > 0 {
		parts = append(parts, "boot "+strings.Join(words, " "))
	}
	if c.HTTPBoot != nil && c.HTTPBoot.URL != "" {
		parts = append(parts, "HTTP boot from "+odata.Shorten(egress.Redact(c.HTTPBoot.URL)))
	}
	if next := valueOr(c.Next, ""); next != "" {
		parts = append(parts, "next boot from "+next)
	}
	if c.Autostart != nil {
		parts = append(parts, "power restore "+restorePolicy(*c.Autostart))
	}
	if c.Order != nil {
		parts = append(parts, "boot order "+strings.Join(c.Order, " "))
	}
	return strings.Join(append(parts, slices.Sorted(maps.Keys(c.Settings))...), ", ")
}

type bootOption struct {
	Common
	BootOptionReference string
	DisplayName         string
	Alias               vm.BootTarget
}

var bootKindNames = map[vm.BootTarget]string{
	vm.TargetPXE: "Network", vm.TargetDisk: "Disk", vm.TargetCD: "CD",
	vm.TargetFloppy: "Floppy", vm.TargetUSB: "USB stick", vm.TargetUEFIHTTP: "HTTP",
}

func listBootOptions(r *Request) (any, error) {
	return listOf(r, "Boot options", r.Machine.Boot.Devices, func(d vm.BootDevice) string { return d.ID }), nil
}

func getBootOption(r *Request) (any, error) {
	d, err := pick(r, "option", r.Machine.Boot.Devices, func(d vm.BootDevice) string { return d.ID })
	if err != nil {
		return nil, err
	}
	name := bootKindNames[d.Kind] + " " + d.ID
	return bootOption{r.Common(name), d.ID, name, d.Kind}, nil
}
