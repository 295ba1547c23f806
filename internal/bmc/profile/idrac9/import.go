package idrac9

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

// restarts has, by ShutdownType, how an import brings about the boot that BIOS values need.
var restarts = map[string]vm.PowerAction{"Graceful": vm.ActionGracefulRestart, "Forced": vm.ActionForceRestart}

func importConfiguration(r *redfish.Request) (any, error) {
	body := struct {
		ImportBuffer    string `redfish:"required"`
		ShareParameters share  `redfish:"required"`
		ShutdownType    string
		// Ansible uses the second name.
		HostPowerState, EndHostPowerState string
	}{ShutdownType: "Graceful", HostPowerState: "On", EndHostPowerState: "On"}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	if err := cmp.Or(body.ShareParameters.check(r), r.Choose("ShutdownType", &body.ShutdownType, shutdownTypes...),
		r.Choose("HostPowerState", &body.HostPowerState, "On", "Off"), r.Choose("EndHostPowerState", &body.EndHostPowerState, "On", "Off"),
		unlessScheduled(r, "LC068")); err != nil {
		return nil, err
	}
	config, err := parseConfiguration(body.ImportBuffer)
	if err != nil {
		return nil, refuse("SYS047", "ImportBuffer is not a SystemConfiguration in XML or JSON: %.200v.", err)
	}
	boot, bios, err := sortValues(r, config, body.ShareParameters.Target)
	if err != nil {
		return nil, err
	}
	change, err := boot.change(r.Machine)
	if err != nil {
		return nil, err
	}
	j := newJob(importJob, "Import Configuration")
	if len(bios) == 0 {
		r.Summary = strings.TrimSpace("import a configuration " + string(change.Target) + " " + string(change.Override))
		now := serverBootOf(r.Machine)
		j.Unchanged = now == serverBoot{cmp.Or(boot.Device, now.Device), cmp.Or(boot.Once, now.Once)}
		return accepted(r, j), submit(r, j, change)
	}
	restart := restarts[body.ShutdownType]
	if j.Restarts = restart != ""; j.Restarts && slices.Contains([]string{body.HostPowerState, body.EndHostPowerState}, "Off") {
		return nil, refuse("SYS055", "BIOS values need a boot, after which the system stays on. Ask for the power state On, or for NoReboot.")
	}
	if err := schedule(r, &j, bios, change); err != nil || !j.Restarts {
		return accepted(r, j), err
	}
	if err := r.Machines().Power(r.Context(), r.Machine.UUID, restart); err != nil {
		return nil, fmt.Errorf("the job %s waits for a boot, since the restart failed: %w", j.ID, err)
	}
	return accepted(r, j), nil
}

// sortValues takes the boot attributes from an import, and the BIOS values that
// differ. Any other must keep its value, so that an export can be imported again.
func sortValues(r *redfish.Request, config configuration, wanted []string) (boot serverBoot, bios map[string]any, _ error) {
	current := map[[2]string]string{}
	for _, c := range componentsOf(r, wanted) {
		for _, a := range c.Attributes {
			current[[2]string{c.FQDD, a.Name}] = a.Value
		}
	}
	next, bios, count := r.NextBIOSAttributes(), map[string]any{}, 0
	for _, c := range config.Components {
		if len(c.Components) > 0 {
			return boot, nil, refuse("SYS055", "The components within %.60q cannot be configured.", c.FQDD)
		}
		for _, a := range c.Attributes {
			value := strings.TrimSpace(a.Value)
			now, known := current[[2]string{c.FQDD, a.Name}]
			switch count++; {
			case !known, value == "" && c.FQDD == managerID, value != now && c.FQDD != managerID && c.FQDD != biosID:
				return boot, nil, refuse("SYS055", "%.60q of %.60q cannot be set so. An export shows the attributes of the targets %v.", a.Name, c.FQDD, wanted)
			case a.Name == firstBootDevice:
				boot.Device = value
			case a.Name == bootOnce:
				boot.Once = value
			case c.FQDD == biosID && value != fmt.Sprint(next[a.Name]):
				bios[a.Name] = typedLike(next[a.Name], value)
			}
		}
	}
	if count == 0 {
		return boot, nil, refuse("SYS069", "The configuration sets no attribute.")
	}
	return boot, bios, nil
}

// typedLike makes a number of the text of a numeric attribute. A configuration has only text.
func typedLike(sample any, text string) any {
	_, numeric := sample.(int)
	if n, err := strconv.Atoi(text); numeric && err == nil {
		return n
	}
	return text
}
