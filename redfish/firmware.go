package redfish

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	firmwareListPath = updateServicePath + "/FirmwareInventory"
	firmwarePath     = firmwareListPath + "/{firmware}"

	firmwareListType odataType = "#SoftwareInventoryCollection.SoftwareInventoryCollection"
	firmwareType     odataType = "#SoftwareInventory.v1_13_0.SoftwareInventory"
)

// A firmwareComponent is a part of a machine that has a simulated version.
type firmwareComponent struct {
	// id is also its name in Machine.Versions.
	id string
	// owner is the route of the resource that reports the version.
	owner string
	// atBoot components change version when the system next boots.
	atBoot bool
}

var (
	biosFirmware = firmwareComponent{"BIOS", systemPath, true}
	bmcFirmware  = firmwareComponent{"BMC", managerPath, false}
	nicFirmware  = firmwareComponent{"NIC", systemPath, true}

	firmwareComponents = []firmwareComponent{biosFirmware, bmcFirmware, nicFirmware}
)

func firmwareVersion(m *vm.Machine, c firmwareComponent) string {
	first := firstVersion
	if c == biosFirmware {
		first = cmp.Or(m.SMBIOS.BIOSVersion, first)
	}
	return cmp.Or(m.Versions.Current[c.id], first)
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

func (s *Service) firmwareFamily() family {
	return family{
		types: []odataType{firmwareListType, firmwareType},
		routes: []route{
			{http.MethodGet, firmwareListPath, login, s.listFirmware},
			{http.MethodGet, firmwarePath, login, s.getFirmware},
		},
	}
}

// firmware is one component of one machine.
type firmware struct {
	firmwareComponent
	machine *vm.Machine
}

func (f firmware) uri() string { return firmwareListPath + "/" + f.id + "-" + f.machine.UUID }

func (s *Service) listFirmware(r *request) (any, error) {
	machines, err := s.visibleMachines(r)
	if err != nil {
		return nil, err
	}
	var members []link
	for _, m := range machines {
		for _, c := range firmwareComponents {
			members = append(members, link{firmware{c, m}.uri()})
		}
	}
	return newCollection(firmwareListType, firmwareListPath, "Firmware inventory", members), nil
}

func (s *Service) findFirmware(r *request) (firmware, error) {
	id, system, _ := strings.Cut(r.param("firmware"), "-")
	for _, c := range firmwareComponents {
		if c.id == id {
			m, err := s.findMachine(r, system)
			return firmware{c, m}, err
		}
	}
	return firmware{}, r.notFound()
}

type firmwareResource struct {
	resource
	Status                status
	Manufacturer          string
	SoftwareID            string `json:"SoftwareId"`
	Version               string
	Updateable            bool
	ResetRequiredOnUpdate bool
	RelatedItem           []link
}

func (s *Service) getFirmware(r *request) (any, error) {
	f, err := s.findFirmware(r)
	if err != nil {
		return nil, err
	}
	r.machine = f.machine
	return firmwareResource{
		resource:              newResource(firmwareType, f.uri(), f.id+" firmware of "+f.machine.Name),
		Status:                statusOK,
		Manufacturer:          s.manufacturer(),
		SoftwareID:            f.id,
		Version:               firmwareVersion(f.machine, f.firmwareComponent),
		Updateable:            true,
		ResetRequiredOnUpdate: f.atBoot,
		RelatedItem:           s.linksTo(f.owner, f.machine.UUID),
	}, nil
}
