package lab_test

import (
	"slices"
	"strings"
	"testing"
)

func TestNewDisksCanBeToldApart(t *testing.T) {
	s, two := newSite(t), withRole(basic, "diskDrives: [{name: os}, {name: data}]")
	distinct := func(tag string) int {
		values := strings.Fields(s.find("worker-0", "devices/disk/"+tag) + " " + s.find("worker-1", "devices/disk/"+tag))
		slices.Sort(values)
		return len(slices.Compact(values))
	}
	s.apply(withRole(two, "rootDeviceName: /dev/sda"))
	equal(t, "the serial numbers and WWNs on SCSI", []int{distinct("serial"), distinct("wwn")}, []int{4, 4})
	equal(t, "the model", s.machine("worker-0").Disks[0].Model, "Virtual Disk")

	s.apply(two) // libvirt refuses a virtio disk that has a WWN or a model.
	equal(t, "the same on virtio", []int{distinct("serial"), distinct("wwn"), distinct("product")}, []int{4, 0, 0})
}
