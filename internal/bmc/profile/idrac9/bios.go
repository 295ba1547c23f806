package idrac9

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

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

	biosResources = []redfish.Resource{{Path: clearPendingPath, Post: write(clearPending)}}
	biosRules     = []redfish.Rule{
		redfish.Amend(biosPath, amendBIOS),
		redfish.Amend(settingsPath, amendSettings),
		{Method: http.MethodPatch, Path: settingsPath, Wrap: func(redfish.Handler) redfish.Handler { return repeated(patchSettings) }},
		redfish.Guard(http.MethodPost, biosPath.Sub("Actions/Bios.ResetBios"), checkReset),
	}

	onOrOff     = []string{enabled(true), enabled(false)}
	biosChoices = map[string][]string{
		bootMode:             {"Uefi", "Bios"},
		"ProcVirtualization": onOrOff, "LogicalProc": onOrOff, "SriovGlobalEnable": {enabled(false), enabled(true)},
	}
)

// scheduledJob returns the id of the job that waits for a boot, or "".
func scheduledJob(m *vm.Machine) string { return m.BIOS.Pending[jobAttribute] }

// unlessScheduled refuses with a code while a job waits for a boot.
func unlessScheduled(r *redfish.Request, code string) error {
	if j, ok := findJob(r.Machine, scheduledJob(r.Machine)); ok {
		return refuse(code, "The job %s has changes pending. Reboot the system, or delete the job.", j.ID)
	}
	return nil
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
	if err := cmp.Or(r.Decode(&body), unlessScheduled(r, "SYS011")); err != nil {
		return nil, err
	}
	change, err := r.BIOSChange(body)
	if err != nil {
		return nil, err
	}
	values := held(r.Machine)
	if err := json.Unmarshal(body.Attributes, &values); err != nil {
		return nil, err
	}
	if body.When.ApplyTime != nil {
		j := newBIOSJob()
		err := schedule(r, &j, values, vm.Change{Settings: releaseHeld(r.Machine)})
		return accepted(r, j), err
	}
	hold := vm.Change{Settings: map[string]string{}}
	for name, value := range values {
		if stages(change, name) {
			hold.Settings[settingHeld+name] = string(value)
		}
	}
	return succeeded("SYS430", "The values are pending. Create a job to apply them."), apply(r, hold)
}

// stages reports whether a change has an attribute. It has no passwords, which must not be stored.
func stages(change vm.Change, name string) bool {
	_, ok := change.BIOS[name]
	return ok || name == bootMode && change.Mode != ""
}

func newBIOSJob() job { return newJob("BIOSConfiguration", "Configure: BIOS.Setup.1-1") }

func createBIOSJob(r *redfish.Request) (any, error) {
	var body struct {
		TargetSettingsURI string `redfish:"required"`
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	if err := cmp.Or(r.Choose("TargetSettingsURI", &body.TargetSettingsURI, r.URIOf(settingsPath)), unlessScheduled(r, "SYS011")); err != nil {
		return nil, err
	}
	values := held(r.Machine)
	if len(values) == 0 {
		return nil, refuse("SYS012", "No BIOS value is waiting for a job.")
	}
	j := newBIOSJob()
	err := schedule(r, &j, values, vm.Change{Settings: releaseHeld(r.Machine)})
	return &redfish.Reply{Status: http.StatusOK, Location: r.URIOf(jobPath, j.ID), Body: succeeded("JCP001", "The job is scheduled.")}, err
}

// stage is [redfish.Request.BIOSChange] for values by name.
func stage[T any](r *redfish.Request, values map[string]T) (vm.Change, error) {
	attributes, err := json.Marshal(values)
	if err != nil {
		return vm.Change{}, err
	}
	return r.BIOSChange(redfish.BIOSPatch{Attributes: attributes})
}

// schedule submits a job that makes a change now, and applies values at the next boot.
func schedule[T any](r *redfish.Request, j *job, values map[string]T, change vm.Change) error {
	staged, err := stage(r, values)
	if err != nil {
		return err
	}
	j.scheduled, j.Undo = true, r.NextBIOSAttributes()
	maps.DeleteFunc(j.Undo, func(name string, _ any) bool { return !stages(staged, name) })
	change.BIOS, change.Mode = staged.BIOS, staged.Mode
	change.BIOS[jobAttribute] = j.ID
	return submit(r, *j, change)
}

// unschedule returns the change that takes a job's values back.
func unschedule(r *redfish.Request, j job) (vm.Change, error) {
	change, err := stage(r, j.Undo)
	if err == nil {
		change.BIOS[jobAttribute] = r.Machine.BIOS.Current[jobAttribute]
	}
	return change, err
}

// clearPending also takes back what is pending without a job, such as a reset to the defaults.
func clearPending(r *redfish.Request) (any, error) {
	if err := cmp.Or(r.Decode(&struct{}{}), unlessScheduled(r, "SYS011")); err != nil {
		return nil, err
	}
	values, next := r.BIOSAttributes(), r.NextBIOSAttributes()
	maps.DeleteFunc(values, func(name string, now any) bool { return now == next[name] })
	change, err := stage(r, values)
	if err != nil {
		return nil, err
	}
	r.Summary, change.Settings = "clear pending BIOS values", releaseHeld(r.Machine)
	return succeeded("SYS413", "The pending values are cleared."), apply(r, change)
}

func checkReset(r *redfish.Request) error {
	body, err := r.ReadBody()
	if string(body) == `"{}"` { // Ansible encodes it twice.
		err = r.SetBody(struct{}{})
	}
	return cmp.Or(err, unlessScheduled(r, "SYS011"))
}
