package redfish

import (
	"encoding/json"
	"regexp"
	"strconv"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/hardware"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
	"github.com/vino-bmc/vino-bmc/vm"
)

func init() {
	register(FeaturesVirtualMedia, []Resource{
		{Path: RootPath.Sub("Managers"), Schema: "ManagerCollection", Linked: true, Get: Allow(login, with(visibleMachines, listManagers))},
		{
			Path: ManagerPath, Schema: "Manager.v1_24_0",
			Get:   Allow(login, getManager),
			Patch: Allow(configureManager, patchManager),
		},
		{Path: ManagerPath.Sub("Actions/Manager.Reset"), Post: Allow(configureManager, resetManager)},
		{Path: ManagerPath.Sub("Actions/Manager.ResetToDefaults"), Post: Allow(configureManager, resetManagerToDefaults)},
	})
}

type manager struct {
	Common
	UUID                  string
	ServiceEntryPointUUID string
	ManagerType           string
	Manufacturer          string
	Model                 string
	FirmwareVersion       string
	PowerState            vm.PowerState
	Status                status
	DateTime              string
	DateTimeLocalOffset   string
	LastResetTime         string `json:",omitempty"`
	SerialConsole         managerConsole

	VirtualMedia link `json:",omitzero"`
	Links        struct {
		ManagerForServers []link
		ManagerForChassis []link
	}
	Actions struct {
		Reset           resetAction `json:"#Manager.Reset"`
		ResetToDefaults resetAction `json:"#Manager.ResetToDefaults"`
	}
}

// ETag leaves the clock out, or no If-Match would outlive a second.
func (m manager) ETag([]byte) string {
	m.DateTime = ""
	body, _ := json.Marshal(m) // it has just been encoded
	return "W/" + odata.ETagOf(body)
}

var managerResetTypes = []string{"GracefulRestart", "ForceRestart"}

func listManagers(r *Request, machines []*vm.Machine) (any, error) {
	return newCollection(r, "Managers", r.linkMachines(ManagerPath, machines)), nil
}

func getManager(r *Request) (any, error) {
	m := r.Machine
	now := hardware.Time(m, time.Now())
	mgr := manager{
		Common:                r.Common(m.Name + "-Manager"),
		UUID:                  m.UUID,
		ServiceEntryPointUUID: r.opts.UUID,
		ManagerType:           "BMC",
		Manufacturer:          r.profile.manufacturer(),
		Model:                 product,
		FirmwareVersion:       r.firmwareVersion(m, bmcFirmware),
		PowerState:            vm.PowerOn,
		Status:                statusOK,
		DateTime:              hardware.FormatTime(m, now),
		DateTimeLocalOffset:   now.Format(hardware.OffsetLayout),
		LastResetTime:         m.Settings[hardware.SettingLastReset],
		SerialConsole:         newManagerConsole(r),
		// Older Ironic looks for media only here.
		VirtualMedia: r.linkTo(SystemPath.Sub("VirtualMedia"), m.UUID),
	}
	mgr.Links.ManagerForServers = r.linksTo(SystemPath, m.UUID)
	mgr.Links.ManagerForChassis = chassisOf(r, m)
	mgr.Actions.Reset = resetAction{action{r.URI("Actions/Manager.Reset")}, managerResetTypes}
	mgr.Actions.ResetToDefaults = resetAction{action{r.URI("Actions/Manager.ResetToDefaults")}, defaultsResetTypes}
	return mgr, nil
}

var offsetSyntax = regexp.MustCompile(`^[-+][01]\d:[0-5]\d$`)

var trailingOffset = regexp.MustCompile(`(Z|[-+][01]\d:[0-5]\d)$`)

func patchManager(r *Request) (any, error) {
	var body struct{ DateTime, DateTimeLocalOffset *string }
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	var bad odata.Problems
	settings := map[string]string{}
	if body.DateTime != nil {
		t, err := time.Parse(time.RFC3339, *body.DateTime)
		offset := trailingOffset.FindString(*body.DateTime)
		switch {
		case err != nil || offset == "":
			bad.Add(r.BadFormat("DateTime", *body.DateTime).Because("write it like 2030-01-31T12:00:00+00:00"))
		case t.Year() < 1970 || t.Year() > 9000:
			bad.Add(r.OutOfRange("DateTime", *body.DateTime).Because("the year is from 1970 to 9000"))
		}
		settings[hardware.SettingClockSkew] = strconv.FormatInt(t.UnixMilli()-time.Now().UnixMilli(), 10)
		settings[hardware.SettingClockOffset] = offset
	}
	if offset := body.DateTimeLocalOffset; offset != nil {
		if !offsetSyntax.MatchString(*offset) {
			bad.Add(r.BadFormat("DateTimeLocalOffset", *offset).Because("write it like +02:00"))
		}
		if *offset != "+00:00" || settings[hardware.SettingClockOffset] != "Z" {
			settings[hardware.SettingClockOffset] = *offset
		}
	}
	if err := bad.Err(); err != nil {
		return nil, err
	}
	r.Summary = "set the clock"
	return nil, r.store(settings)
}

// resetManager only notes the time. One process serves every manager, and the
// others' clients must not notice.
func resetManager(r *Request) (any, error) {
	var body struct{ ResetType *string }
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	if p := r.OneOf("ResetType", body.ResetType, managerResetTypes...); p != nil {
		return nil, p
	}
	r.Summary = "reset the manager"
	return nil, r.store(hardware.ResetSettings(r.Machine))
}

var defaultsResetTypes = []string{"ResetAll", "PreserveNetwork", "PreserveNetworkAndUsers"}

// resetManagerToDefaults leaves accounts, certificates and subscriptions alone
// whatever the type, since other machines and clients depend on them.
func resetManagerToDefaults(r *Request) (any, error) {
	var body struct {
		ResetType string `redfish:"required"`
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	if p := r.OneOf("ResetType", &body.ResetType, defaultsResetTypes...); p != nil {
		return nil, p
	}
	keys := []string{
		hardware.SettingClockSkew, hardware.SettingClockOffset,
		hardware.SettingPowerLimit, settingLimitException, settingLimitCorrection,
	}
	if body.ResetType == "ResetAll" {
		keys = append(keys, settingHostName, settingNTPEnabled, settingNTPServers)
	}
	settings := map[string]string{hardware.SettingLastReset: odata.Timestamp(time.Now())}
	for _, key := range keys {
		settings[key] = ""
	}
	r.Summary = "reset the manager to its defaults"
	return nil, r.store(settings)
}
