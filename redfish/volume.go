package redfish

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	volumesPath = storagePath + "/Volumes"
	volumePath  = volumesPath + "/{volume}"

	volumesType odataType = "#VolumeCollection.VolumeCollection"
	volumeType  odataType = "#Volume.v1_10_2.Volume"

	applyImmediately = "Immediate"

	minVolumeBytes = 1 << 20
	maxVolumeBytes = 8 << 40
)

func (s *Service) volumeFamily() family {
	return family{
		types: []odataType{volumesType, volumeType},
		routes: []route{
			{http.MethodGet, volumesPath, login, s.withStorage(s.listVolumes)},
			{http.MethodPost, volumesPath, configureComponents, s.withStorage(s.createVolume)},
			{http.MethodGet, volumePath, login, s.withStorage(s.getVolume)},
			{http.MethodDelete, volumePath, configureComponents, s.withStorage(s.deleteVolume)},
		},
	}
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
		Type            odataType `json:"@odata.type"`
		SupportedValues []string
	} `json:"@Redfish.OperationApplyTimeSupport"`
}

type volume struct {
	resource
	CapacityBytes int64
	RAIDType      string `json:",omitempty"`
	VolumeType    string `json:",omitempty"`
	Status        status
	Links         struct{ Drives []link }

	created bool
}

func (st subsystem) volumeURI(id string) string { return st.uri + "/Volumes/" + id }

func (st subsystem) volumes() []volume {
	var list []volume
	for _, v := range st.Volumes {
		static := volume{
			resource:      newResource(volumeType, st.volumeURI(v.ID), cmp.Or(v.Name, v.ID)),
			CapacityBytes: v.CapacityBytes,
			VolumeType:    v.Type,
			Status:        statusOK,
		}
		static.Links.Drives = []link{}
		list = append(list, static)
	}
	for _, d := range st.created {
		list = append(list, st.createdVolume(d.ID, *d.Volume))
	}
	return list
}

func (st subsystem) createdVolume(id string, spec vm.VolumeSpec) volume {
	v := volume{
		resource:      newResource(volumeType, st.volumeURI(id), cmp.Or(spec.Name, id)),
		CapacityBytes: spec.Bytes,
		RAIDType:      spec.RAID,
		VolumeType:    findRAIDLevel(spec.RAID, "").volumeType,
		Status:        statusOK,
		created:       true,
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
	for _, d := range st.created {
		if slices.Contains(d.Volume.Drives, driveID) {
			links = append(links, link{st.volumeURI(d.ID)})
		}
	}
	return links
}

func (s *Service) listVolumes(r *request, st subsystem) (any, error) {
	members := linkEach(st.volumes(), func(v volume) string { return v.URI })
	c := volumeCollection{collection: newCollection(volumesType, r.uri(), "Volumes", members)}
	c.ApplyTimes.Type = "#Settings.v1_4_0.OperationApplyTimeSupport"
	c.ApplyTimes.SupportedValues = []string{applyImmediately}
	return c, nil
}

func findVolume(r *request, st subsystem) (volume, error) {
	return pick(r, "volume", st.volumes(), func(v volume) string { return v.ID })
}

func (s *Service) getVolume(r *request, st subsystem) (any, error) { return findVolume(r, st) }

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

func (s *Service) createVolume(r *request, st subsystem) (any, error) {
	var body newVolume
	if err := s.decode(r, &body); err != nil {
		return nil, err
	}
	spec, err := s.volumeSpec(r, st, body)
	if err != nil {
		return nil, err
	}
	r.summary = fmt.Sprintf("create a volume of %d bytes", spec.Bytes)
	disk, err := s.machines.CreateVolume(r.Context(), r.machine.UUID, spec)
	if err != nil {
		return nil, err
	}
	v := st.createdVolume(disk.ID, spec)
	return created(v.URI, v), nil
}

func (s *Service) volumeSpec(r *request, st subsystem, body newVolume) (vm.VolumeSpec, error) {
	level := findRAIDLevel(valueOr(body.RAIDType, ""), valueOr(body.VolumeType, ""))
	spec := vm.VolumeSpec{Name: cmp.Or(body.Name, body.DisplayName), RAID: level.name, Controller: st.ID}
	var bad problems
	bad.add(r.checkText("Name", spec.Name, maxTextLength))
	bad.add(r.oneOf("RAIDType", body.RAIDType, raidTypes...))
	bad.add(r.oneOf("VolumeType", body.VolumeType, volumeTypes...))
	bad.add(r.oneOf("@Redfish.OperationApplyTime", body.ApplyTime, applyImmediately))
	if body.Encrypted {
		bad.add(r.outOfRange("Encrypted", "true").because("volumes are not encrypted"))
	}
	spec.Drives = s.chosenDrives(r, st, append(body.Links.Drives, body.Drives...), &bad)
	if n := len(spec.Drives); n > 0 && n < level.minDrives {
		bad.add(msgPropertyConflict.with("RAIDType", "Links/Drives").at("Links/Drives").
			because(fmt.Sprintf("%s needs at least %d drives", level.name, level.minDrives)))
	}
	if body.CapacityBytes == nil && len(body.Links.Drives)+len(body.Drives) == 0 {
		bad.add(r.missing("CapacityBytes").because("or name drives, to use all of them"))
	}
	if err := bad.err(); err != nil {
		return spec, err
	}
	if spec.Bytes = valueOr(body.CapacityBytes, 0); body.CapacityBytes == nil {
		smallest, err := s.smallestDrive(r, st, spec.Drives)
		if err != nil {
			return spec, err
		}
		spec.Bytes = smallest * int64(level.dataDrives(len(spec.Drives)))
	}
	if spec.Bytes < minVolumeBytes || spec.Bytes > maxVolumeBytes {
		return spec, r.outOfRange("CapacityBytes", strconv.FormatInt(spec.Bytes, 10)).because("a volume holds 1 MiB to 8 TiB")
	}
	return spec, nil
}

// chosenDrives turns links into the ids of this subsystem's drives.
func (s *Service) chosenDrives(r *request, st subsystem, links []link, bad *problems) []string {
	var ids []string
	for _, l := range links {
		target, err := s.lookUp(r, l.URI)
		if err != nil || !slices.ContainsFunc(st.Drives, func(d Drive) bool { return st.driveURI(d.ID) == target.uri() }) {
			bad.add(r.outOfRange("Links/Drives", l.URI).because("it is not a drive of this storage"))
			break
		}
		if slices.Contains(ids, target.param("drive")) {
			bad.add(r.badFormat("Links/Drives", l.URI).because("it is listed twice"))
			break
		}
		ids = append(ids, target.param("drive"))
	}
	return ids
}

func (s *Service) smallestDrive(r *request, st subsystem, ids []string) (int64, error) {
	drives, err := s.sizedDrives(r, st)
	smallest := int64(maxVolumeBytes)
	for _, d := range drives {
		if slices.Contains(ids, d.ID) {
			smallest = min(smallest, d.CapacityBytes)
		}
	}
	return smallest, err
}

func (s *Service) deleteVolume(r *request, st subsystem) (any, error) {
	v, err := findVolume(r, st)
	if err != nil {
		return nil, err
	}
	if !v.created {
		r.writer.Header().Set("Allow", "GET, HEAD")
		return nil, msgCannotDelete.with().because("it comes from the service's configuration")
	}
	r.summary = "delete volume " + v.ID
	return nil, s.machines.DeleteVolume(r.Context(), r.machine.UUID, v.ID)
}
