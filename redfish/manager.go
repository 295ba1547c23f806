package redfish

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	managerResetPath = managerPath + "/Actions/Manager.Reset"

	managersType odataType = "#ManagerCollection.ManagerCollection"
	managerType  odataType = "#Manager.v1_24_0.Manager"

	settingClockSkew   = "clock-skew-ms" // how far the manager's clock is ahead of the host's
	settingClockOffset = "clock-offset"  // "+02:00", or "Z"
	settingLastReset   = "manager-reset"
)

func (s *Service) managerFamily() family {
	return family{
		needs: FeaturesVirtualMedia,
		types: []odataType{managersType, managerType},
		routes: []route{
			{http.MethodGet, managersPath, login, s.listManagers},
			{http.MethodGet, managerPath, login, s.getManager},
			{http.MethodPatch, managerPath, configureManager, s.patchManager},
			{http.MethodPost, managerResetPath, configureManager, s.resetManager},
		},
	}
}

type manager struct {
	resource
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

	NetworkProtocol link `json:",omitzero"`
	VirtualMedia    link `json:",omitzero"`
	Links           struct {
		ManagerForServers []link
		ManagerForChassis []link
	}
	Actions struct {
		Reset resetAction `json:"#Manager.Reset"`
	}
}

// etag leaves the clock out, or no If-Match would outlive a second.
func (m manager) etag([]byte) string {
	m.DateTime = ""
	body, _ := json.Marshal(m) // it has just been encoded
	return "W/" + etagOf(body)
}

var managerResetTypes = []string{"GracefulRestart", "ForceRestart"}

func managerURI(m *vm.Machine) string { return managersPath + "/" + m.UUID }

func (s *Service) listManagers(r *request) (any, error) {
	machines, err := s.visibleMachines(r)
	if err != nil {
		return nil, err
	}
	return newCollection(managersType, managersPath, "Managers", linkEach(machines, managerURI)), nil
}

func (s *Service) getManager(r *request) (any, error) {
	m := r.machine
	now := managerTime(m)
	mgr := manager{
		resource:              newResource(managerType, r.uri(), m.Name+"-Manager"),
		UUID:                  m.UUID,
		ServiceEntryPointUUID: s.opts.UUID,
		ManagerType:           "BMC",
		Manufacturer:          s.manufacturer(),
		Model:                 product,
		FirmwareVersion:       firmwareVersion(m, bmcFirmware),
		PowerState:            vm.PowerOn,
		Status:                statusOK,
		DateTime:              formatManagerTime(m, now),
		DateTimeLocalOffset:   now.Format(offsetLayout),
		LastResetTime:         m.Settings[settingLastReset],
		NetworkProtocol:       s.linkTo(networkProtocolPath, m.UUID),
		// Older Ironic looks for media only here.
		VirtualMedia: s.linkTo(systemPath+"/VirtualMedia", m.UUID),
	}
	mgr.Links.ManagerForServers = []link{{systemURI(m)}}
	mgr.Links.ManagerForChassis = s.chassisOf(m)
	mgr.Actions.Reset = resetAction{action{fill(managerResetPath, m.UUID)}, managerResetTypes}
	return mgr, nil
}

const offsetLayout = "-07:00"

var offsetSyntax = regexp.MustCompile(`^[-+][01]\d:[0-5]\d$`)

// managerTime reads a manager's clock, which runs with the host's.
func managerTime(m *vm.Machine) time.Time {
	// A setting that is absent parses to zero: the host's time, in UTC.
	skew, _ := strconv.ParseInt(m.Settings[settingClockSkew], 10, 64)
	zoned, _ := time.Parse(offsetLayout, m.Settings[settingClockOffset])
	_, offset := zoned.Zone()
	return time.UnixMilli(time.Now().UnixMilli() + skew).In(time.FixedZone("", offset))
}

// formatManagerTime writes UTC as the client last did, since Ironic compares strings.
func formatManagerTime(m *vm.Machine, t time.Time) string {
	if m.Settings[settingClockOffset] == "Z" {
		return t.Format(time.RFC3339)
	}
	return t.Format("2006-01-02T15:04:05" + offsetLayout)
}

var trailingOffset = regexp.MustCompile(`(Z|[-+][01]\d:[0-5]\d)$`)

func (s *Service) patchManager(r *request) (any, error) {
	var body struct{ DateTime, DateTimeLocalOffset *string }
	if err := s.decode(r, &body); err != nil {
		return nil, err
	}
	var bad problems
	settings := map[string]string{}
	if body.DateTime != nil {
		t, err := time.Parse(time.RFC3339, *body.DateTime)
		offset := trailingOffset.FindString(*body.DateTime)
		switch {
		case err != nil || offset == "":
			bad.add(r.badFormat("DateTime", *body.DateTime).because("write it like 2030-01-31T12:00:00+00:00"))
		case t.Year() < 1970 || t.Year() > 9000:
			bad.add(r.outOfRange("DateTime", *body.DateTime).because("the year is from 1970 to 9000"))
		}
		settings[settingClockSkew] = strconv.FormatInt(t.UnixMilli()-time.Now().UnixMilli(), 10)
		settings[settingClockOffset] = offset
	}
	if offset := body.DateTimeLocalOffset; offset != nil {
		if !offsetSyntax.MatchString(*offset) {
			bad.add(r.badFormat("DateTimeLocalOffset", *offset).because("write it like +02:00"))
		}
		if *offset != "+00:00" || settings[settingClockOffset] != "Z" {
			settings[settingClockOffset] = *offset
		}
	}
	if err := bad.err(); err != nil {
		return nil, err
	}
	r.summary = "set the clock"
	return nil, s.store(r, settings)
}

// resetManager only notes the time. One process serves every manager, and the
// others' clients must not notice.
func (s *Service) resetManager(r *request) (any, error) {
	var body struct{ ResetType *string }
	if err := s.decode(r, &body); err != nil {
		return nil, err
	}
	if p := r.oneOf("ResetType", body.ResetType, managerResetTypes...); p != nil {
		return nil, p
	}
	r.summary = "reset the manager"
	return nil, s.store(r, map[string]string{settingLastReset: formatManagerTime(r.machine, managerTime(r.machine))})
}

// store merges values into the settings of the request's machine.
func (s *Service) store(r *request, settings map[string]string) error {
	return s.machines.Update(r.Context(), r.machine.UUID, vm.Change{Settings: settings})
}
