package ramdisk

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// minRootBytes is the least that a real agent takes for a root device without hints.
const minRootBytes = 4 << 30

// hints choose the disk to deploy to. A value is a text, a number or a Boolean.
type hints map[string]any

func (h hints) String() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(h)) {
		parts = append(parts, fmt.Sprintf("%s: %v", name, h[name]))
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// rootDevice returns the first disk that fits all hints, or without any the smallest that will do.
func (a *agent) rootDevice(n node) (blockDevice, error) {
	devices := blockDevices(a.guest.Hardware().Disks)
	devices = append(softwareRAID(n.RAID, devices), devices...)
	wanted := n.Instance.RootDevice
	if len(wanted) == 0 {
		wanted = n.Properties.RootDevice
	}
	if len(wanted) == 0 {
		devices = slices.DeleteFunc(devices, func(d blockDevice) bool { return d.Size < minRootBytes })
		if len(devices) == 0 {
			return blockDevice{}, errors.New("there are no root device hints, and no disk of at least 4 GiB")
		}
		return slices.MinFunc(devices, func(a, b blockDevice) int { return cmp.Compare(a.Size, b.Size) }), nil
	}
	var names []string
	for _, device := range devices {
		if fits, err := wanted.fit(device); fits || err != nil {
			return device, err
		}
		names = append(names, device.Name)
	}
	return blockDevice{}, fmt.Errorf("no disk matches the root device hints %.200s; the machine has %v", wanted, names)
}

// softwareRAID returns the arrays that Ironic was told of, each standing for the first disk.
func softwareRAID(config raidConfig, disks []blockDevice) (arrays []blockDevice) {
	for _, logical := range config.Disks {
		if logical.Controller != "software" || len(disks) == 0 {
			continue
		}
		array := blockDevice{id: disks[0].id, Name: fmt.Sprint("/dev/md", len(arrays)), Size: disks[0].Size}
		if gib, ok := logical.Size.(float64); ok {
			array.Size = int64(min(gib*(1<<30), float64(array.Size)))
		}
		arrays = append(arrays, array)
	}
	return arrays
}

func (h hints) fit(d blockDevice) (bool, error) {
	texts := map[string]string{
		"name": d.Name, "by_path": d.ByPath, "model": d.Model, "vendor": d.Vendor, "serial": d.Serial,
		"hctl": d.HCTL, "tran": d.Transport, "wwn": d.WWN, "wwn_with_extension": d.WWN, "wwn_vendor_extension": "",
	}
	all := true
	for name, value := range h {
		expression := strings.ToLower(strings.TrimSpace(fmt.Sprint(value)))
		text, isText := texts[name]
		switch {
		case isText:
			all = all && text != "" && matches(strings.ToLower(text), expression)
		case name == "size":
			all = all && matches(fmt.Sprint(float64(d.Size)/(1<<30)), expression)
		case name == "rotational":
			all = all && isTrue(expression) == d.Rotational
		default:
			return false, fmt.Errorf("%.80q is not a root device hint", name)
		}
	}
	return all, nil
}

// comparisons are oslo's, each before those that begin it. With an "s" in front
// they compare texts. A bare "=" does mean "at least".
var comparisons = []struct {
	operator string
	// holds has the results of cmp.Compare for which it does.
	holds []int
}{
	{"==", []int{0}}, {"!=", []int{-1, 1}}, {"<=", []int{-1, 0}}, {">=", []int{0, 1}},
	{"<", []int{-1}}, {">", []int{1}}, {"=", []int{0, 1}},
}

// matches evaluates an expression such as "s== /dev/vda", ">= 40" or "<or> a <or> b".
func matches(value, expression string) bool {
	if rest, ok := strings.CutPrefix(expression, "<or>"); ok {
		return slices.ContainsFunc(strings.Split(rest, "<or>"), func(choice string) bool { return strings.TrimSpace(choice) == value })
	}
	if rest, ok := strings.CutPrefix(expression, "<in>"); ok {
		return strings.Contains(value, strings.TrimSpace(rest))
	}
	for _, c := range comparisons {
		if rest, ok := strings.CutPrefix(expression, "s"+c.operator); ok {
			return slices.Contains(c.holds, cmp.Compare(value, strings.TrimSpace(rest)))
		}
		if rest, ok := strings.CutPrefix(expression, c.operator); ok {
			have, haveErr := strconv.ParseFloat(value, 64)
			want, wantErr := strconv.ParseFloat(strings.TrimSpace(rest), 64)
			return haveErr == nil && wantErr == nil && slices.Contains(c.holds, cmp.Compare(have, want))
		}
	}
	return value == expression
}
