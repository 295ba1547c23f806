package redfish

import (
	"cmp"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/hardware"
	"github.com/vino-bmc/vino-bmc/vm"
)

var storagePath = SystemPath.Sub("Storage/{storage}")

func init() {
	register(FeaturesFull, []Resource{
		{Path: SystemPath.Sub("Storage"), Schema: "StorageCollection", Linked: true, Get: Allow(login, listStorage)},
		{Path: storagePath, Schema: "Storage.v1_21_0", Get: Allow(login, with(findStorage, getStorage))},
		{
			Path: storagePath.Sub("Controllers"), Schema: "StorageControllerCollection", Linked: true,
			Get: Allow(login, with(findStorage, listControllers)),
		},
		{Path: storagePath.Sub("Controllers/{controller}"), Schema: "StorageController.v1_11_0", Get: Allow(login, with(findStorage, getController))},
		{
			Path: storagePath.Sub("Drives/{drive}"), Schema: "Drive.v1_22_0",
			Get:   Allow(login, with(findStorage, getDrive)),
			Patch: Allow(configureComponents, with(findStorage, patchDrive)),
		},
	})
}

// subsystem is a storage subsystem of a machine: its own, or one from the profile.
type subsystem struct {
	Storage
	uri string
	// disks holds the real disks among the drives, by id.
	disks map[string]vm.Disk
	// made lists the volumes that clients made here.
	made []vm.Disk
}

// busProtocols calls virtio SAS, the nearest that Ironic's RAID code knows.
var busProtocols = map[string]string{
	"virtio": "SAS", "scsi": "SAS", "sata": "SATA", "ide": "SATA", "usb": "USB", "nvme": "NVMe",
}

func subsystems(r *Request) []subsystem {
	m := r.Machine
	var list []subsystem
	for _, st := range r.profile.Storage[m.UUID] {
		list = append(list, subsystem{Storage: st})
	}
	if list == nil {
		list = []subsystem{ownSubsystem(m)}
	}
	byID := map[string]*subsystem{}
	for i := range list {
		list[i].uri = r.uriOf(storagePath, m.UUID, list[i].ID)
		byID[list[i].ID] = &list[i]
	}
	for _, d := range m.Disks {
		if d.Volume != nil {
			// A volume outlives the profile that it was made under.
			home := cmp.Or(byID[d.Volume.Controller], &list[0])
			home.made = append(home.made, d)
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

func findStorage(r *Request) (subsystem, error) {
	return pick(r, "storage", subsystems(r), func(st subsystem) string { return st.ID })
}

func listStorage(r *Request) (any, error) {
	members := linkEach(subsystems(r), func(st subsystem) string { return st.uri })
	return newCollection(r, "Storage", members), nil
}

type storage struct {
	Common
	Status status
	// StorageControllers repeats Controllers for clients that predate it.
	StorageControllers []embeddedController
	Drives             []link
	DriveCount         int `json:"Drives@odata.count"`
}

type embeddedController struct {
	element
	controllerAbilities
}

type controller struct {
	Common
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

func getStorage(r *Request, st subsystem) (any, error) {
	controllers := make([]embeddedController, len(st.Controllers))
	for i, c := range st.Controllers {
		controllers[i] = embeddedController{newElement(st.uri, "StorageControllers", i, cmp.Or(c.Name, c.ID)), abilitiesOf(c)}
	}
	return storage{
		Common:             r.Common(cmp.Or(st.Name, st.ID)),
		Status:             statusOK,
		StorageControllers: controllers,
		Drives:             linkEach(st.Drives, func(d Drive) string { return st.driveURI(d.ID) }),
		DriveCount:         len(st.Drives),
	}, nil
}

func listControllers(r *Request, st subsystem) (any, error) {
	return listOf(r, "Storage controllers", st.Controllers, func(c StorageController) string { return c.ID }), nil
}

func getController(r *Request, st subsystem) (any, error) {
	c, err := pick(r, "controller", st.Controllers, func(c StorageController) string { return c.ID })
	if err != nil {
		return nil, err
	}
	return controller{r.Common(cmp.Or(c.Name, c.ID)), statusOK, abilitiesOf(c)}, nil
}

type drive struct {
	Common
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
func sizedDrives(r *Request, st subsystem) ([]Drive, error) {
	if len(st.disks) == 0 {
		return st.Drives, nil
	}
	sizes, err := r.machines.DiskSizes(r.Context(), r.Machine.UUID)
	for i, d := range st.Drives {
		st.Drives[i].CapacityBytes = sizes[d.ID]
	}
	return st.Drives, err
}

func driveID(d Drive) string { return d.ID }

func driveSettingPrefix(st subsystem, d Drive) string { return "drive." + st.ID + "." + d.ID + "." }

func getDrive(r *Request, st subsystem) (any, error) {
	drives, err := sizedDrives(r, st)
	if err != nil {
		return nil, err
	}
	d, err := pick(r, "drive", drives, driveID)
	if err != nil {
		return nil, err
	}
	disk, prefix := st.disks[d.ID], driveSettingPrefix(st, d)
	out := drive{
		Common:        r.Common(cmp.Or(d.Name, d.ID)),
		CapacityBytes: d.CapacityBytes,
		MediaType:     "HDD",
		Protocol:      orNull(d.Protocol),
		Model:         disk.Model,
		SerialNumber:  disk.Serial,
		AssetTag:      r.Machine.Settings[prefix+hardware.SettingAssetTag],
		Status:        statusOK,
		indicator:     newIndicator(cmp.Or(r.Machine.Settings[prefix+hardware.SettingIndicator], "Off")),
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

func patchDrive(r *Request, st subsystem) (any, error) {
	d, err := pick(r, "drive", st.Drives, driveID)
	if err != nil {
		return nil, err
	}
	settings, err := decodeLabels(r, driveSettingPrefix(st, d))
	if err != nil {
		return nil, err
	}
	return nil, r.store(settings)
}
