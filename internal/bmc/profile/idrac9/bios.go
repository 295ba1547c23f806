package idrac9

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	// settingHeld, with an attribute's name, holds a pending value that no job has
	// taken yet. A boot does not apply it.
	settingHeld = "idrac.bios."
	// jobAttribute is staged with a job's attributes, and has its id as the value.
	// So the boot that applies them also completes the job, whoever is listening.
	jobAttribute = "idrac.job"

	bootMode   = "BootMode"
	pxeDevices = 4
)

var (
	biosPath         = redfish.SystemPath.Sub("Bios")
	settingsPath     = biosPath.Sub("Settings")
	clearPendingPath = settingsPath.Sub("Actions/Oem/DellManager.ClearPending")

	biosResources = []redfish.Resource{{Path: clearPendingPath, Post: redfish.Allow(auth.ConfigureComponents, clearPending)}}
	biosRules     = []redfish.Rule{
		redfish.Amend(biosPath, amendBIOS),
		redfish.Amend(settingsPath, amendSettings),
		{Method: http.MethodPatch, Path: settingsPath, Wrap: func(redfish.Handler) redfish.Handler { return patchSettings }},
	}
)

// scheduledJob returns the id of the job that waits for a boot, or "".
func scheduledJob(m *vm.Machine) string { return m.BIOS.Pending[jobAttribute] }

// unlessScheduled refuses with a code while a job waits for a boot.
func unlessScheduled(code string) func(*vm.Machine) error {
	return func(m *vm.Machine) error {
		if j, ok := findJob(m, scheduledJob(m)); ok {
			return refuse(code, "The job %s has changes pending. Reboot the system, or delete the job.", j.ID)
		}
		return nil
	}
}

func held(m *vm.Machine) map[string]json.RawMessage {
	values := map[string]json.RawMessage{}
	for key, text := range m.Settings {
		if name, ok := strings.CutPrefix(key, settingHeld); ok {
			values[name] = json.RawMessage(text)
		}
	}
	return values
}

// releaseHeld returns the settings that delete the held values.
func releaseHeld(m *vm.Machine) map[string]string {
	settings := map[string]string{}
	for name := range held(m) {
		settings[settingHeld+name] = ""
	}
	return settings
}

func enabled(on bool) string {
	if on {
		return "Enabled"
	}
	return "Disabled"
}

// bootsFromNetwork reports whether the nth NIC, counted from 1, is tried in a
// network boot. A PXE override tries them all.
func bootsFromNetwork(m *vm.Machine, n int) bool {
	return n <= len(m.NICs) && slices.ContainsFunc(m.Boot.Devices, func(d vm.BootDevice) bool { return d.ID == m.NICs[n-1].ID })
}

func amendBIOS(r *redfish.Request) (any, error) {
	values := map[string]string{}
	if r.Machine.RunningFirmware.Mode == vm.ModeLegacy {
		values[bootMode] = "Bios"
	}
	for n := 1; n <= pxeDevices; n++ {
		values[fmt.Sprintf("PxeDev%dEnDis", n)] = enabled(bootsFromNetwork(r.Machine, n))
		values[fmt.Sprintf("PxeDev%dInterface", n)] = nicID(max(1, min(n, len(r.Machine.NICs))))
	}
	return struct{ Attributes map[string]string }{values}, nil
}

func amendSettings(r *redfish.Request) (any, error) {
	var settings struct {
		Attributes map[string]json.RawMessage
		Actions    struct {
			Oem struct {
				Clear redfish.Action `json:"DellManager.v1_0_0#DellManager.ClearPending"`
			}
		}
	}
	settings.Attributes, settings.Actions.Oem.Clear = held(r.Machine), r.ActionAt(clearPendingPath)
	return settings, nil
}

// patchSettings only holds the values, unless an apply time asks for a job.
func patchSettings(r *redfish.Request) (any, error) {
	var body redfish.BIOSPatch
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	change, err := r.BIOSChange(body)
	if err != nil {
		return nil, err
	}
	given := map[string]json.RawMessage{}
	if err := json.Unmarshal(body.Attributes, &given); err != nil {
		return nil, err
	}
	// The change leaves passwords out, and they must not be stored here either.
	maps.DeleteFunc(given, func(name string, _ json.RawMessage) bool {
		_, staged := change.BIOS[name]
		return !staged && name != bootMode
	})
	if body.When.ApplyTime != nil {
		values := held(r.Machine)
		maps.Copy(values, given)
		j, err := schedule(r, values)
		return accepted(r, j), err
	}
	hold := vm.Change{If: unlessScheduled("SYS011"), Settings: map[string]string{}}
	for name, value := range given {
		hold.Settings[settingHeld+name] = string(value)
	}
	return succeeded("SYS430", "The values are pending. Create a job to apply them."), r.Machines().Update(r.Context(), r.Machine.UUID, hold)
}

func createBIOSJob(r *redfish.Request) (any, error) {
	var body struct {
		TargetSettingsURI string `redfish:"required"`
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	if err := r.Choose("TargetSettingsURI", &body.TargetSettingsURI, r.URIOf(settingsPath)); err != nil {
		return nil, err
	}
	values := held(r.Machine)
	if len(values) == 0 {
		return nil, refuse("SYS012", "No BIOS value is waiting for a job.")
	}
	j, err := schedule(r, values)
	return &redfish.Reply{Status: http.StatusOK, Location: r.URIOf(jobPath, j.ID), Body: succeeded("JCP001", "The job is scheduled.")}, err
}

// schedule makes the job that applies values at the next boot.
func schedule(r *redfish.Request, values map[string]json.RawMessage) (job, error) {
	j := newJob("BIOSConfiguration", "Configure: BIOS.Setup.1-1")
	before := redfish.BIOSAttributes(r.Machine)
	maps.DeleteFunc(before, func(name string, _ any) bool { return values[name] == nil })
	j.scheduled = true
	j.Undo, _ = json.Marshal(before)      // Attributes are strings, numbers and booleans.
	attributes, _ := json.Marshal(values) // They came as JSON.
	change, err := r.BIOSChange(redfish.BIOSPatch{Attributes: attributes})
	if err != nil {
		return j, err
	}
	change.BIOS[jobAttribute], change.Settings, change.If = j.ID, releaseHeld(r.Machine), unlessScheduled("SYS011")
	return j, submit(r, j, change)
}

// unschedule returns the change that takes a job's values back.
func unschedule(r *redfish.Request, j job) (vm.Change, error) {
	change, err := r.BIOSChange(redfish.BIOSPatch{Attributes: j.Undo})
	if err != nil {
		return change, err
	}
	change.BIOS[jobAttribute] = r.Machine.BIOS.Current[jobAttribute]
	change.If = func(m *vm.Machine) error {
		if scheduledJob(m) != j.ID {
			return fmt.Errorf("%w: the job %s has just ended", vm.ErrConflict, j.ID)
		}
		return nil
	}
	return change, nil
}

func clearPending(r *redfish.Request) (any, error) {
	if err := r.Decode(&struct{}{}); err != nil {
		return nil, err
	}
	r.Summary = "clear pending BIOS values"
	change := vm.Change{If: unlessScheduled("SYS011"), Settings: releaseHeld(r.Machine)}
	return succeeded("SYS413", "The pending values are cleared."), r.Machines().Update(r.Context(), r.Machine.UUID, change)
}
