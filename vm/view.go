package vm

import (
	"cmp"
	"path"
	"slices"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/vm/internal/images"
)

// view is one reading of a domain: both definitions, and the BMC's state in each.
type view struct {
	domain Domain

	saved *domxml.Domain
	state domxml.State
	// stateErr tells that the state cannot be read, and so must not be replaced.
	stateErr error

	live      *domxml.Domain // nil while the guest is off
	liveState domxml.State

	// support is what the host offers to this kind of domain.
	support FirmwareSupport
}

// dropOutdatedState forgets what the user has since undone through libvirt.
// Where the two disagree, the definition wins.
func (v *view) dropOutdatedState() {
	s := &v.state
	// All that is left of a transient domain's state is the copy that it started with.
	s.Starting, s.Paused = s.Starting && !v.domain.Transient, false
	v.dropCopiedFirmware()
	for i, m := range s.Media {
		s.Media[i].Drive = v.driveNow(m.Drive, m.Path)
	}
	for i, volume := range s.Volumes {
		s.Volumes[i].Drive = v.driveNow(volume.Drive, volume.Path)
	}
	s.Media = slices.DeleteFunc(s.Media, func(m domxml.Medium) bool {
		drive, ok := v.saved.Drive(m.Drive)
		return !ok || drive.Source != "" && drive.Source != m.Path
	})
	for i, m := range s.Media {
		if drive, _ := v.saved.Drive(m.Drive); drive.Source == "" {
			s.Media[i] = domxml.Medium{Slot: m.Slot, Drive: m.Drive}
		}
	}
	v.adoptImages()
	s.Volumes = slices.DeleteFunc(s.Volumes, func(volume domxml.Volume) bool {
		drive, _ := v.saved.Drive(volume.Drive)
		return drive.Source != volume.Path || volume.Owner != "" && volume.Owner != v.domain.UUID
	})
	v.followUsersEdits()
}

// adoptImages gives a slot to each stored image that has none, as after a user
// has defined the domain from a live definition, whose state is the one of its start.
func (v *view) adoptImages() {
	for _, drive := range v.saved.Drives() {
		if !images.IsStored(drive.Source) {
			continue
		}
		slot := map[string]Slot{domxml.DeviceCD: SlotCD, domxml.DeviceFloppy: SlotFloppy}[drive.Device]
		if drive.Bus == "usb" {
			slot = cmp.Or(slot, SlotUSB)
		}
		inSlot := slices.ContainsFunc(v.state.Media, func(m domxml.Medium) bool { return m.Drive == drive.Target })
		if slot != "" && !inSlot && v.medium(slot) == nil {
			v.state.Media = append(v.state.Media, domxml.Medium{Slot: string(slot), Drive: drive.Target, Path: drive.Source, Writable: !drive.ReadOnly})
		}
	}
}

// driveNow follows a file whose drive the user has given another name, as a change of bus does.
func (v *view) driveNow(target, file string) string {
	if _, exists := v.saved.Drive(target); exists || file == "" {
		return target
	}
	for _, drive := range v.saved.Drives() {
		if drive.Source == file {
			return drive.Target
		}
	}
	return target
}

// imageNames returns the stored images that either definition names.
func (v *view) imageNames() []string {
	sources := v.saved.Sources()
	if v.live != nil {
		sources = append(sources, v.live.Sources()...)
	}
	var names []string
	for _, source := range sources {
		if images.IsStored(source) && !slices.Contains(names, path.Base(source)) {
			names = append(names, path.Base(source))
		}
	}
	return names
}

func (f *Fleet) snapshot(v *view) *Machine {
	// Hardware is reported as the guest has it.
	hardware := cmp.Or(v.live, v.saved)
	m := &Machine{
		UUID:        v.domain.UUID,
		Name:        v.domain.Name,
		Power:       v.power(),
		Arch:        hardware.Kind().Arch,
		CPU:         CPU(hardware.CPU(f.knownHostCPU())),
		MemoryBytes: hardware.MemoryBytes(),
		SMBIOS:      SMBIOS(hardware.SMBIOS()),
		Disks:       v.disks(),
		HasConsole:  hardware.HasConsole(),
		Autostart:   v.domain.Autostart,
		Boot:        v.boot(),
		BIOS:        Staged{v.state.BIOS, v.state.PendingBIOS},
		Versions:    Staged{v.state.Versions, v.state.PendingVersions},
		Settings:    v.state.Settings,
	}
	if f.opts.FirmwareBootOrder {
		m.Boot.Target, m.Boot.Override = TargetDisk, OverrideContinuous
	}
	m.Firmware, m.RunningFirmware = v.firmware(f.opts)
	m.BootModes = v.bootModes(f.opts)
	for _, nic := range hardware.NICs() {
		m.NICs = append(m.NICs, NIC(nic))
	}
	for _, medium := range v.state.Media {
		switch slot := Slot(medium.Slot); {
		case medium.Path == "":
		case slot == slotHTTPBoot:
			m.Boot.HTTPURI = f.images.URLOf(medium)
		default:
			if m.Media == nil {
				m.Media = map[Slot]Media{}
			}
			m.Media[slot] = Media{URL: f.images.URLOf(medium), Writable: medium.Writable}
		}
	}
	return m
}

// disks lists the saved disks, which include volumes that wait for a reboot,
// and those that were attached to the running guest alone.
func (v *view) disks() []Disk {
	drives := v.saved.Drives()
	if v.live != nil {
		for _, drive := range v.live.Drives() {
			if _, saved := v.saved.Drive(drive.Target); !saved && !isCreatedVolume(drive.Source) {
				drives = append(drives, drive)
			}
		}
	}
	var disks []Disk
	for _, drive := range drives {
		if drive.Removable() || images.IsStored(drive.Source) {
			continue
		}
		disk := Disk{ID: drive.Target, Bus: drive.Bus, Serial: drive.Serial, WWN: drive.WWN, Model: drive.Model, SSD: drive.SSD}
		if volume := v.volume(drive.Target); volume != nil {
			disk.Volume = &VolumeSpec{Name: volume.Name, Bytes: volume.Bytes, RAID: volume.RAID, Controller: volume.Controller, Drives: volume.Members}
		}
		disks = append(disks, disk)
	}
	return disks
}
