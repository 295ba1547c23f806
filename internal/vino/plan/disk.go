package plan

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/vino-bmc/vino-bmc/internal/strictyaml"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

const defaultRootDevice = "/dev/vda"

// disk is a role's disk, before it is given to a machine.
type disk struct {
	v1.Disk
	// file is the name that the Vino gives the file, if any.
	file string
	// suffix follows the machine's name in the name of the volume.
	suffix string
}

// of names the disk for one machine. A file that the Vino names goes to the
// role's first machine, and the others get one beside it.
func (d disk) of(machine string, index int) v1.Disk {
	switch ext := path.Ext(d.file); {
	case d.file == "":
		d.Volume = machine + d.suffix
	case index == 0:
		d.Volume = d.file
	default:
		d.Volume = strings.TrimSuffix(d.file, ext) + "-" + machine + ext
	}
	return d.Disk
}

func (c *compiler) compileDisks(r *role) {
	field := r.field + ".diskDrives"
	fieldOf := func(i int) string { return fmt.Sprintf("%s[%d]", field, i) }
	switch raw := bytes.TrimSpace(cmp.Or(r.DiskDrives, &v1.DiskDrives{}).Raw); {
	case bytes.HasPrefix(raw, []byte("{")):
		r.drives, fieldOf = make([]v1.DiskDrive, 1), func(int) string { return field }
		c.decode(raw, field, &r.drives[0])
	case len(raw) > 0:
		c.decode(raw, field, &r.drives)
	}
	if len(r.drives) > maxDisks {
		c.Add(field, "", "has %d entries; the limit is %d", len(r.drives), maxDisks)
		return
	}
	drives := r.drives
	if len(drives) == 0 {
		drives = make([]v1.DiskDrive, 1)
	}
	for i, drive := range drives {
		drive.Name = cmp.Or(drive.Name, "disk"+strconv.Itoa(i))
		d := c.compileDisk(fieldOf(i), drive, r.size)
		if i > 0 {
			d.suffix = "." + drive.Name
		}
		if slices.ContainsFunc(drives[:i], func(o v1.DiskDrive) bool { return o.Name == drive.Name }) {
			c.Add(fieldOf(i)+".name", drive.Name, "is the name of an earlier disk")
		}
		if d.file != "" && slices.ContainsFunc(append(slices.Clip(c.roles), r), d.sharesFile) {
			c.Add(fieldOf(i)+".path", drive.Path, "is the file of an earlier disk; name a directory, ending in /")
		}
		r.disks = append(r.disks, d)
	}
	c.placeDisks(r)
}

// decode reads JSON that was cut out of the Vino. Its line numbers are not those of
// the user's file, so errors leave them out.
func (c *compiler) decode(raw []byte, field string, target any) {
	for _, p := range strictyaml.Unmarshal(raw, field, target) {
		p.Line = 0
		c.Problems = append(c.Problems, p)
	}
}

func (d disk) sharesFile(r *role) bool {
	return slices.ContainsFunc(r.disks, func(o disk) bool { return o.file == d.file && o.Directory == d.Directory })
}

func (c *compiler) compileDisk(field string, drive v1.DiskDrive, s size) disk {
	c.checkName(field+".name", drive.Name)
	sizeGB := cmp.Or(drive.Options.SizeGB, s.rootGB)
	c.checkBetween(field+".options.sizeGb", sizeGB, 1, maxDiskGB)
	d := disk{Disk: v1.Disk{
		Name:        drive.Name,
		Format:      cmp.Or(choose(c, field+".type", drive.Type, "qcow2", "raw"), "qcow2"),
		SizeBytes:   int64(sizeGB) * 1e9,
		Preallocate: drive.Options.Sparse != nil && !*drive.Options.Sparse,
	}}
	switch clean := path.Clean(drive.Path); {
	case drive.Path == "":
	case !path.IsAbs(clean) || strings.ContainsFunc(clean, unicode.IsControl):
		c.Add(field+".path", drive.Path, "must be an absolute path on the host")
	case strings.HasPrefix(clean+"/", "/dev/") && !strings.HasPrefix(clean+"/", "/dev/shm/"):
		c.Add(field+".path", drive.Path, "must be a file or a directory, not a device")
	case strings.HasSuffix(drive.Path, "/") || path.Ext(clean) == "":
		d.Directory = clean
	default:
		d.Directory, d.file = path.Dir(clean), path.Base(clean)
	}
	return d
}

var rootDevice = regexp.MustCompile(`^/dev/(vd|sd)([a-z])$`)

// placeDisks gives the disks the bus and targets that the root device hint implies.
func (c *compiler) placeDisks(r *role) {
	field := r.field + ".rootDeviceName"
	r.RootDeviceName = cmp.Or(r.RootDeviceName, defaultRootDevice)
	bus, root, first := "vd", 0, 0
	switch match := rootDevice.FindStringSubmatch(r.RootDeviceName); {
	case match != nil:
		bus, root = match[1], int(match[2][0]-'a')
	case strings.HasPrefix(r.RootDeviceName, "/dev/disk/by-path/"):
		c.Warnings.Add(field, r.RootDeviceName, "cannot be checked against the machine's disks")
	default:
		c.Add(field, r.RootDeviceName, "must be a virtio disk (/dev/vda), a SCSI disk (/dev/sda) or a path under /dev/disk/by-path/")
	}
	if root >= len(r.disks) {
		c.Warnings.Add(field, r.RootDeviceName, "Linux names disks in order, so it will call this machine's root disk /dev/%sa", bus)
		root, first = 0, root
	}
	for i := range r.disks {
		r.disks[i].Target = bus + string(rune('a'+(first+i)%26))
		r.disks[i].Root = i == root
	}
}
