package redfish

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/hardware"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
	"github.com/vino-bmc/vino-bmc/vm"
)

const firmwareSchema = "SoftwareInventory.v1_13_0"

// A firmwareComponent is a part of a machine that has a simulated version.
type firmwareComponent struct {
	// id is also its name in Machine.Versions.
	id string
	// owner is the path of the resource that reports the version.
	owner Path
	// atBoot components change version when the system next boots.
	atBoot bool
}

var (
	biosFirmware = firmwareComponent{hardware.BIOS, SystemPath, true}
	bmcFirmware  = firmwareComponent{hardware.BMC, ManagerPath, false}
	nicFirmware  = firmwareComponent{hardware.NIC, SystemPath, true}

	firmwareComponents = []firmwareComponent{biosFirmware, bmcFirmware, nicFirmware}
)

func (l *layout) firmwareVersion(m *vm.Machine, c firmwareComponent) string {
	if first := l.profile.ManagerFirmware; first != "" && c == bmcFirmware && m.Versions.Current[c.id] == "" {
		return first
	}
	return hardware.FirmwareVersion(m, c.id)
}

var minorVersion = regexp.MustCompile(`^(.*?\d\.)(\d{1,9})(.*)$`)

// nextVersion adds one to the minor version.
func nextVersion(version string) string {
	parts := minorVersion.FindStringSubmatch(version)
	if parts == nil {
		return version + " 1.1"
	}
	minor, _ := strconv.Atoi(parts[2]) // nine digits fit
	return parts[1] + strconv.Itoa(minor+1) + parts[3]
}

var firmwarePath = RootPath.Sub("UpdateService/FirmwareInventory/{firmware}")

func init() {
	register(FeaturesFull, []Resource{
		{
			Path: RootPath.Sub("UpdateService/FirmwareInventory"), Schema: "SoftwareInventoryCollection", Linked: true,
			Get: Allow(login, with(visibleMachines, listFirmware)),
		},
		{Path: firmwarePath, Schema: firmwareSchema, Get: Allow(login, with(findFirmware, getFirmware))},
	})
}

// firmware is one component of one machine.
type firmware struct {
	firmwareComponent
	machine *vm.Machine
}

// key is its Id in the inventory.
func (f firmware) key() string { return f.id + "-" + f.machine.UUID }

func listFirmware(r *Request, machines []*vm.Machine) (any, error) {
	var members []link
	for _, m := range machines {
		for _, c := range firmwareComponents {
			members = append(members, link{r.URI(firmware{c, m}.key())})
		}
	}
	return newCollection(r, "Firmware inventory", members), nil
}

func findFirmware(r *Request) (firmware, error) {
	id, system, _ := strings.Cut(r.Param("firmware"), "-")
	for _, c := range firmwareComponents {
		if c.id == id {
			m, err := r.findMachine(system, r.profile.SystemID)
			return firmware{c, m}, err
		}
	}
	return firmware{}, r.NotFound()
}

type firmwareResource struct {
	Common
	Status                status
	Manufacturer          string
	SoftwareID            string `json:"SoftwareId"`
	Version               string
	Updateable            bool
	ResetRequiredOnUpdate bool
	RelatedItem           []link
}

func getFirmware(r *Request, f firmware) (any, error) {
	r.Machine = f.machine
	return firmwareResource{
		Common:                odata.NewCommon(firmwareSchema, r.uriOf(firmwarePath, f.key()), f.id+" firmware of "+f.machine.Name),
		Status:                statusOK,
		Manufacturer:          r.profile.manufacturer(),
		SoftwareID:            f.id,
		Version:               r.firmwareVersion(f.machine, f.firmwareComponent),
		Updateable:            true,
		ResetRequiredOnUpdate: f.atBoot,
		RelatedItem:           r.linksTo(f.owner, f.machine.UUID),
	}, nil
}
