package redfish

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	storageListPath = systemPath + "/Storage"
	storagePath     = storageListPath + "/{storage}"
	controllersPath = storagePath + "/Controllers"
	drivePath       = storagePath + "/Drives/{drive}"

	storageListType odataType = "#StorageCollection.StorageCollection"
	storageType     odataType = "#Storage.v1_21_0.Storage"
	controllersType odataType = "#StorageControllerCollection.StorageControllerCollection"
	controllerType  odataType = "#StorageController.v1_11_0.StorageController"
	driveType       odataType = "#Drive.v1_22_0.Drive"
)

func (s *Service) storageFamily() family {
	return family{
		types: []odataType{storageListType, storageType, controllersType, controllerType, driveType},
		routes: []route{
			{http.MethodGet, storageListPath, login, s.listStorage},
			{http.MethodGet, storagePath, login, s.withStorage(s.getStorage)},
			{http.MethodGet, controllersPath, login, s.withStorage(s.listControllers)},
			{http.MethodGet, controllersPath + "/{controller}", login, s.withStorage(s.getController)},
			{http.MethodGet, drivePath, login, s.withStorage(s.getDrive)},
			{http.MethodPatch, drivePath, configureComponents, s.withStorage(s.patchDrive)},
		},
	}
}

// subsystem is a storage subsystem of a machine: its own, or one from the options.
type subsystem struct {
	Storage
	uri string
	// disks holds the real disks among the drives, by id.
	disks map[string]vm.Disk
	// created lists the volumes that clients made here.
	created []vm.Disk
}

// busProtocols calls virtio SAS, the nearest that Ironic's RAID code knows.
var busProtocols = map[string]string{
	"virtio": "SAS", "scsi": "SAS", "sata": "SATA", "ide": "SATA", "usb": "USB", "nvme": "NVMe",
}

func (s *Service) subsystems(m *vm.Machine) []subsystem {
	var list []subsystem
	for _, st := range s.opts.Storage[m.UUID] {
		list = append(list, subsystem{Storage: st})
	}
	if list == nil {
		list = []subsystem{ownSubsystem(m)}
	}
	byID := map[string]*subsystem{}
	for i := range list {
		list[i].uri = fill(storagePath, m.UUID, list[i].ID)
		byID[list[i].ID] = &list[i]
	}
	for _, d := range m.Disks {
		if d.Volume != nil {
			// A volume outlives the options that it was made under.
			home := cmp.Or(byID[d.Volume.Controller], &list[0])
			home.created = append(home.created, d)
		}
	}
	return list
}

// ownSubsystem has the domain's disks as its drives, less the created volumes.
func ownSubsystem(m *vm.Machine) subsystem {
	own := subsystem{
		Storage: Storage{ID: "1", Name: "Local storage", Controllers: []StorageController{{ID: "0", Name: "Virtual RAID controller"}}},
		disks:   map[string]vm.Disk{},
	}
	for _, d := range m.Disks {
		if d.Volume == nil {
			own.Drives = append(own.Drives, Drive{ID: d.ID, Name: d.ID, Protocol: busProtocols[d.Bus]})
			own.disks[d.ID] = d
		}
	}
	return own
}

func (st subsystem) driveURI(id string) string { return st.uri + "/Drives/" + id }

func (s *Service) withStorage(handle func(*request, subsystem) (any, error)) handler {
	return func(r *request) (any, error) {
		st, err := pick(r, "storage", s.subsystems(r.machine), func(st subsystem) string { return st.ID })
		if err != nil {
			return nil, err
		}
		return handle(r, st)
	}
}

func (s *Service) listStorage(r *request) (any, error) {
	members := linkEach(s.subsystems(r.machine), func(st subsystem) string { return st.uri })
	return newCollection(storageListType, r.uri(), "Storage", members), nil
}

type storage struct {
	resource
	Status status
	// StorageControllers repeats Controllers for clients that predate it.
	StorageControllers []embeddedController
	Controllers        link
	Drives             []link
	DriveCount         int `json:"Drives@odata.count"`
	Volumes            link
}

type embeddedController struct {
	element
	controllerAbilities
}

type controller struct {
	resource
	Status status
	controllerAbilities
}

type controllerAbilities struct {
	SpeedGbps                float64 `json:",omitempty"`
	SupportedDeviceProtocols []string
	SupportedRAIDTypes       []string
}

func abilitiesOf(c StorageController) controllerAbilities {
	return controllerAbilities{c.SpeedGbps, []string{"SAS", "SATA"}, raidTypes}
}

func (s *Service) getStorage(r *request, st subsystem) (any, error) {
	controllers := make([]embeddedController, len(st.Controllers))
	for i, c := range st.Controllers {
		controllers[i] = embeddedController{newElement(st.uri, "StorageControllers", i, cmp.Or(c.Name, c.ID)), abilitiesOf(c)}
	}
	return storage{
		resource:           newResource(storageType, st.uri, cmp.Or(st.Name, st.ID)),
		Status:             statusOK,
		StorageControllers: controllers,
		Controllers:        link{r.uri("Controllers")},
		Drives:             linkEach(st.Drives, func(d Drive) string { return st.driveURI(d.ID) }),
		DriveCount:         len(st.Drives),
		Volumes:            link{r.uri("Volumes")},
	}, nil
}

func (s *Service) listControllers(r *request, st subsystem) (any, error) {
	members := linkEach(st.Controllers, func(c StorageController) string { return r.uri(c.ID) })
	return newCollection(controllersType, r.uri(), "Storage controllers", members), nil
}

func (s *Service) getController(r *request, st subsystem) (any, error) {
	c, err := pick(r, "controller", st.Controllers, func(c StorageController) string { return c.ID })
	if err != nil {
		return nil, err
	}
	return controller{newResource(controllerType, r.uri(), cmp.Or(c.Name, c.ID)), statusOK, abilitiesOf(c)}, nil
}

type drive struct {
	resource
	CapacityBytes int64
	MediaType     string
	Protocol      *string
	Model         string       `json:",omitempty"`
	SerialNumber  string       `json:",omitempty"`
	Identifiers   []identifier `json:",omitempty"`
	AssetTag      string
	Status        status
	indicator
	Links struct{ Volumes []link }
}

type identifier struct{ DurableName, DurableNameFormat string }

// sizedDrives returns a subsystem's drives with the capacities of the real ones.
func (s *Service) sizedDrives(r *request, st subsystem) ([]Drive, error) {
	if len(st.disks) == 0 {
		return st.Drives, nil
	}
	sizes, err := s.machines.DiskSizes(r.Context(), r.machine.UUID)
	for i, d := range st.Drives {
		st.Drives[i].CapacityBytes = sizes[d.ID]
	}
	return st.Drives, err
}

func driveID(d Drive) string { return d.ID }

func driveSettingPrefix(st subsystem, d Drive) string { return "drive." + st.ID + "." + d.ID + "." }

func (s *Service) getDrive(r *request, st subsystem) (any, error) {
	drives, err := s.sizedDrives(r, st)
	if err != nil {
		return nil, err
	}
	d, err := pick(r, "drive", drives, driveID)
	if err != nil {
		return nil, err
	}
	disk, prefix := st.disks[d.ID], driveSettingPrefix(st, d)
	out := drive{
		resource:      newResource(driveType, r.uri(), cmp.Or(d.Name, d.ID)),
		CapacityBytes: d.CapacityBytes,
		MediaType:     "HDD",
		Protocol:      orNull(d.Protocol),
		Model:         disk.Model,
		SerialNumber:  disk.Serial,
		AssetTag:      r.machine.Settings[prefix+settingAssetTag],
		Status:        statusOK,
		indicator:     newIndicator(cmp.Or(r.machine.Settings[prefix+settingIndicator], "Off")),
	}
	if disk.WWN != "" {
		out.Identifiers = []identifier{{strings.TrimPrefix(disk.WWN, "0x"), "NAA"}}
	}
	if disk.SSD {
		out.MediaType = "SSD"
	}
	out.Links.Volumes = st.volumesOn(d.ID)
	return out, nil
}

func (s *Service) patchDrive(r *request, st subsystem) (any, error) {
	d, err := pick(r, "drive", st.Drives, driveID)
	if err != nil {
		return nil, err
	}
	settings, err := s.decodeLabels(r, driveSettingPrefix(st, d))
	if err != nil {
		return nil, err
	}
	return nil, s.store(r, settings)
}
