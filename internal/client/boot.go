package client

import (
	"net/http"

	"github.com/stmcginnis/gofish/redfish"
)

// Boot is a system's boot override. In a change, what is empty stays as it is.
type Boot struct {
	Target  redfish.BootSourceOverrideTarget   `json:"BootSourceOverrideTarget,omitempty"`
	Enabled redfish.BootSourceOverrideEnabled  `json:"BootSourceOverrideEnabled,omitempty"`
	Mode    redfish.BootSourceOverrideMode     `json:"BootSourceOverrideMode,omitempty"`
	URI     string                             `json:"HttpBootUri,omitempty"`
	Allowed []redfish.BootSourceOverrideTarget `json:"BootSourceOverrideTarget@Redfish.AllowableValues,omitempty"`
}

var bootTargets = map[string]redfish.BootSourceOverrideTarget{
	"none": redfish.NoneBootSourceOverrideTarget,
	"pxe":  redfish.PxeBootSourceOverrideTarget, "network": redfish.PxeBootSourceOverrideTarget,
	"hdd": redfish.HddBootSourceOverrideTarget, "disk": redfish.HddBootSourceOverrideTarget,
	"cd": redfish.CdBootSourceOverrideTarget, "cdrom": redfish.CdBootSourceOverrideTarget,
	"http": redfish.UefiHTTPBootSourceOverrideTarget, "uefihttp": redfish.UefiHTTPBootSourceOverrideTarget,
	"setup": redfish.BiosSetupBootSourceOverrideTarget, "biossetup": redfish.BiosSetupBootSourceOverrideTarget,
	"usb":         redfish.UsbBootSourceOverrideTarget,
	"floppy":      redfish.FloppyBootSourceOverrideTarget,
	"sdcard":      redfish.SDCardBootSourceOverrideTarget,
	"diags":       redfish.DiagsBootSourceOverrideTarget,
	"utilities":   redfish.UtilitiesBootSourceOverrideTarget,
	"uefishell":   redfish.UefiShellBootSourceOverrideTarget,
	"remotedrive": redfish.RemoteDriveBootSourceOverrideTarget,
}

// ParseBootTarget reads a word such as "disk", or Redfish's own name, as an
// override for the next boot or for all of them.
func ParseBootTarget(word string, persistent bool) (Boot, bool) {
	target, ok := bootTargets[fold(word)]
	switch {
	case !ok:
		return Boot{}, false
	case target == redfish.NoneBootSourceOverrideTarget:
		return Boot{Target: target, Enabled: redfish.DisabledBootSourceOverrideEnabled}, true
	case persistent:
		return Boot{Target: target, Enabled: redfish.ContinuousBootSourceOverrideEnabled}, true
	}
	return Boot{Target: target, Enabled: redfish.OnceBootSourceOverrideEnabled}, true
}

// ParseBootMode reads "uefi", or "legacy" or "bios".
func ParseBootMode(word string) (redfish.BootSourceOverrideMode, bool) {
	switch fold(word) {
	case "uefi":
		return redfish.UEFIBootSourceOverrideMode, true
	case "legacy", "bios":
		return redfish.LegacyBootSourceOverrideMode, true
	}
	return "", false
}

// Shows reports whether the override reads as a change asked it to.
func (b Boot) Shows(change Boot) bool {
	return (change.Enabled == "" || b.Enabled == change.Enabled) && (change.Mode == "" || b.Mode == change.Mode) &&
		(change.Target == "" || b.Target == change.Target || change.Enabled == redfish.DisabledBootSourceOverrideEnabled)
}

// SetBoot changes the systems' override, and returns those that took it as they are afterwards.
func (c *Client) SetBoot(systems []System, change Boot) ([]System, error) {
	return each(systems, func(s System) ([]System, error) {
		if err := c.setBoot(s, change); err != nil {
			return nil, err
		}
		return c.await(s, "")
	})
}

func (c *Client) setBoot(s System, change Boot) error {
	if change.Target != "" {
		_, err := offer([]redfish.BootSourceOverrideTarget{change.Target}, s.Boot.Allowed)
		if err != nil && change.Target == redfish.NoneBootSourceOverrideTarget {
			change.Target = "" // With Disabled, no target is sent.
		} else if err != nil {
			return err
		}
	}
	body := struct{ Boot Boot }{change}
	err := c.patch(s.Path, body)
	// Some BMCs take it only among the settings for the next boot.
	if pending := s.Settings.SettingsObject; pending != "" && hasStatus(err, http.StatusBadRequest, http.StatusMethodNotAllowed) {
		return c.patch(string(pending), body)
	}
	return err
}
