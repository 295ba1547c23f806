package redfish

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	volumeSchema = "Volume.v1_10_2"

	applyImmediately = "Immediate"

	minVolumeBytes = 1 << 20
	maxVolumeBytes = 8 << 40
)

func init() {
	register(FeaturesFull, []Resource{
		{
			Path: storagePath.Sub("Volumes"), Schema: "VolumeCollection", Linked: true,
			Get:  Allow(login, with(findStorage, listVolumes)),
			Post: Allow(configureComponents, with(findStorage, createVolume)),
		},
		{
			Path: storagePath.Sub("Volumes/{volume}"), Schema: volumeSchema,
			Get:    Allow(login, with(findStorage, getVolume)),
			Delete: Allow(configureComponents, with(findStorage, deleteVolume)),
		},
	})
}

// raidLevel is a way to lay a volume over drives.
type raidLevel struct {
	name       string
	volumeType string // the older name
	minDrives  int
	// dataDrives tells how many of n drives hold data, not copies or parity.
	dataDrives func(n int) int
}

var raidLevels = []raidLevel{
	{"RAID0", "NonRedundant", 1, func(n int) int { return n }},
	{"RAID1", "Mirrored", 2, func(int) int { return 1 }},
	{"RAID5", "StripedWithParity", 3, func(n int) int { return n - 1 }},
	{"RAID6", "StripedWithParity", 4, func(n int) int { return n - 2 }},
	{"RAID10", "SpannedMirrors", 4, func(n int) int { return n / 2 }},
	{"RAID50", "SpannedStripesWithParity", 6, func(n int) int { return n - 2 }},
	{"RAID60", "SpannedStripesWithParity", 8, func(n int) int { return n - 4 }},
}

var (
	noRAID = raidLevel{"", "RawDevice", 1, func(n int) int { return n }}

	raidTypes   = []string{"RAID0", "RAID1", "RAID5", "RAID6", "RAID10", "RAID50", "RAID60"}
	volumeTypes = []string{"RawDevice", "NonRedundant", "Mirrored", "StripedWithParity", "SpannedMirrors", "SpannedStripesWithParity"}
)

// findRAIDLevel goes by the name or, without one, by the volume type.
func findRAIDLevel(name, volumeType string) raidLevel {
	for _, level := range raidLevels {
		if level.name == name || name == "" && level.volumeType == volumeType {
			return level
		}
	}
	return noRAID
}

type volumeCollection struct {
	collection[link]
	ApplyTimes struct {
		Type            string `json:"@odata.type"`
		SupportedValues []string
	} `json:"@Redfish.OperationApplyTimeSupport"`
}

type volume struct {
	Common
	CapacityBytes int64
	RAIDType      string `json:",omitempty"`
	VolumeType    string `json:",omitempty"`
	Status        status
	Links         struct{ Drives []link }

	deletable bool
}

func (st subsystem) volumeURI(id string) string { return st.uri + "/Volumes/" + id }

func (st subsystem) volumes() []volume {
	var list []volume
	for _, v := range st.Volumes {
		static := volume{
			Common:        odata.NewCommon(volumeSchema, st.volumeURI(v.ID), cmp.Or(v.Name, v.ID)),
			CapacityBytes: v.CapacityBytes,
			VolumeType:    v.Type,
			Status:        statusOK,
		}
		static.Links.Drives = []link{}
		list = append(list, static)
	}
	for _, d := range st.made {
		list = append(list, st.createdVolume(d.ID, *d.Volume))
	}
	return list
}

func (st subsystem) createdVolume(id string, spec vm.VolumeSpec) volume {
	v := volume{
		Common:        odata.NewCommon(volumeSchema, st.volumeURI(id), cmp.Or(spec.Name, id)),
		CapacityBytes: spec.Bytes,
		RAIDType:      spec.RAID,
		VolumeType:    findRAIDLevel(spec.RAID, "").volumeType,
		Status:        statusOK,
		deletable:     true,
	}
	v.Links.Drives = []link{}
	// A drive may have left the domain since.
	for _, d := range st.Drives {
		if slices.Contains(spec.Drives, d.ID) {
			v.Links.Drives = append(v.Links.Drives, link{st.driveURI(d.ID)})
		}
	}
	return v
}

// volumesOn links to the volumes that were laid over a drive.
func (st subsystem) volumesOn(driveID string) []link {
	links := []link{}
	for _, d := range st.made {
		if slices.Contains(d.Volume.Drives, driveID) {
			links = append(links, link{st.volumeURI(d.ID)})
		}
	}
	return links
}

func listVolumes(r *Request, st subsystem) (any, error) {
	members := linkEach(st.volumes(), func(v volume) string { return v.URI })
	c := volumeCollection{collection: newCollection(r, "Volumes", members)}
	c.ApplyTimes.Type = "#Settings.v1_4_0.OperationApplyTimeSupport"
	c.ApplyTimes.SupportedValues = []string{applyImmediately}
	return c, nil
}

func findVolume(r *Request, st subsystem) (volume, error) {
	return pick(r, "volume", st.volumes(), func(v volume) string { return v.ID })
}

func getVolume(r *Request, st subsystem) (any, error) { return findVolume(r, st) }

type newVolume struct {
	Name, DisplayName    string
	CapacityBytes        *int64
	RAIDType, VolumeType *string
	Encrypted            bool
	Links                struct{ Drives []link }
	// Drives is where some vendors' clients put them.
	Drives    []link
	ApplyTime *string `json:"@Redfish.OperationApplyTime"`
}

func createVolume(r *Request, st subsystem) (any, error) {
	var body newVolume
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	spec, err := volumeSpec(r, st, body)
	if err != nil {
		return nil, err
	}
	r.Summary = fmt.Sprintf("create a volume of %d bytes", spec.Bytes)
	disk, err := r.machines.CreateVolume(r.Context(), r.Machine.UUID, spec)
	if err != nil {
		return nil, err
	}
	v := st.createdVolume(disk.ID, spec)
	return odata.Created(v.URI, v), nil
}

func volumeSpec(r *Request, st subsystem, body newVolume) (vm.VolumeSpec, error) {
	level := findRAIDLevel(valueOr(body.RAIDType, ""), valueOr(body.VolumeType, ""))
	spec := vm.VolumeSpec{Name: cmp.Or(body.Name, body.DisplayName), RAID: level.name, Controller: st.ID}
	var bad odata.Problems
	bad.Add(r.CheckText("Name", spec.Name, maxTextLength))
	bad.Add(r.OneOf("RAIDType", body.RAIDType, raidTypes...))
	bad.Add(r.OneOf("VolumeType", body.VolumeType, volumeTypes...))
	bad.Add(r.OneOf("@Redfish.OperationApplyTime", body.ApplyTime, applyImmediately))
	if body.Encrypted {
		bad.Add(r.OutOfRange("Encrypted", "true").Because("volumes are not encrypted"))
	}
	spec.Drives = chosenDrives(r, st, append(body.Links.Drives, body.Drives...), &bad)
	if n := len(spec.Drives); n > 0 && n < level.minDrives {
		bad.Add(odata.PropertyValueConflict.With("RAIDType", "Links/Drives").At("Links/Drives").
			Because(fmt.Sprintf("%s needs at least %d drives", level.name, level.minDrives)))
	}
	if body.CapacityBytes == nil && len(body.Links.Drives)+len(body.Drives) == 0 {
		bad.Add(r.Missing("CapacityBytes").Because("or name drives, to use all of them"))
	}
	if err := bad.Err(); err != nil {
		return spec, err
	}
	if spec.Bytes = valueOr(body.CapacityBytes, 0); body.CapacityBytes == nil {
		smallest, err := smallestDrive(r, st, spec.Drives)
		if err != nil {
			return spec, err
		}
		spec.Bytes = smallest * int64(level.dataDrives(len(spec.Drives)))
	}
	if spec.Bytes < minVolumeBytes || spec.Bytes > maxVolumeBytes {
		return spec, r.OutOfRange("CapacityBytes", strconv.FormatInt(spec.Bytes, 10)).Because("a volume holds 1 MiB to 8 TiB")
	}
	return spec, nil
}

// chosenDrives turns links into the ids of this subsystem's drives.
func chosenDrives(r *Request, st subsystem, links []link, bad *odata.Problems) []string {
	var ids []string
	for _, l := range links {
		target, err := r.lookUp(l.URI)
		if err != nil || !slices.ContainsFunc(st.Drives, func(d Drive) bool { return st.driveURI(d.ID) == target.URI() }) {
			bad.Add(r.OutOfRange("Links/Drives", l.URI).Because("it is not a drive of this storage"))
			break
		}
		if slices.Contains(ids, target.Param("drive")) {
			bad.Add(r.BadFormat("Links/Drives", l.URI).Because("it is listed twice"))
			break
		}
		ids = append(ids, target.Param("drive"))
	}
	return ids
}

func smallestDrive(r *Request, st subsystem, ids []string) (int64, error) {
	drives, err := sizedDrives(r, st)
	smallest := int64(maxVolumeBytes)
	for _, d := range drives {
		if slices.Contains(ids, d.ID) {
			smallest = min(smallest, d.CapacityBytes)
		}
	}
	return smallest, err
}

func deleteVolume(r *Request, st subsystem) (any, error) {
	v, err := findVolume(r, st)
	if err != nil {
		return nil, err
	}
	if !v.deletable {
		r.Writer.Header().Set("Allow", "GET, HEAD")
		return nil, odata.ResourceCannotBeDeleted.With().Because("it comes from the service's configuration")
	}
	r.Summary = "delete volume " + v.ID
	return nil, r.machines.DeleteVolume(r.Context(), r.Machine.UUID, v.ID)
}
