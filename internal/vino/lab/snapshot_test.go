package lab_test

import (
	"crypto/sha256"
	"fmt"
	"path"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
)

// overlaid returns a definition as "virsh snapshot-create-as --disk-only" leaves it.
func overlaid(definition, overlay string) string {
	root := must(xmldoc.Parse(definition, "domain"))
	disk := root.FindElement("devices/disk[@device='disk']")
	source := xmldoc.Child(disk, "source")
	xmldoc.Add(xmldoc.Add(disk, "backingStore", "type", "file"), "source", "file", xmldoc.Attr(source, "file"))
	source.CreateAttr("file", overlay)
	return xmldoc.String(root)
}

func TestADiskUnderASnapshotIsLeftAlone(t *testing.T) {
	s := newSite(t)
	s.apply(basic)
	check(t, s.DefineDomain(t.Context(), overlaid(s.domains()["worker-0"], home+"worker-0.snap")))
	equal(t, "the changes", changes(s.apply(basic)), nil)
	s.has("worker-0", "devices/disk[@device='disk']/source @file", home+"worker-0.snap")
}

func TestTheBaseOfALinkedCloneIsNotDeleted(t *testing.T) {
	s := newSite(t)
	s.apply(basic)
	clone := edit(s.domains()["worker-0"], "<name>worker-0", "<name>copy", "<uuid>"+s.machine("worker-0").UUID, "<uuid>")
	check(t, s.DefineDomain(t.Context(), overlaid(clone, home+"copy")))
	contains(t, s.delete(basic).Warnings, "worker-0 is not deleted: the domain copy uses it")
	equal(t, "the disks left", s.disks(), []string{home + "worker-0 qcow2 10 GB"})
}

// overlaidOffline is overlaid for a guest that is off: only the overlay's file names its base.
func (s *site) overlaidOffline(definition, overlay string) string {
	root := must(xmldoc.Parse(definition, "domain"))
	source := root.FindElement("devices/disk[@device='disk']/source")
	check(s.t, s.CreateOverlay(overlay, xmldoc.Attr(source, "file")))
	source.CreateAttr("file", overlay)
	return xmldoc.String(root)
}

func TestADiskUnderAnOfflineSnapshotIsLeftAlone(t *testing.T) {
	for _, overlay := range []string{home + "worker-0.snap", "/elsewhere/top.qcow2"} {
		s := newSite(t)
		s.apply(basic)
		check(t, s.DefineDomain(t.Context(), s.overlaidOffline(s.domains()["worker-0"], overlay)))
		equal(t, "the changes", changes(s.apply(basic)), nil)
		s.has("worker-0", "devices/disk[@device='disk']/source @file", overlay)
	}
}

func TestTheBaseOfAStoppedCloneOrATemplateIsNotDeleted(t *testing.T) {
	s := newSite(t)
	s.apply(basic)
	clone := edit(s.domains()["worker-0"], "<name>worker-0", "<name>copy", "<uuid>"+s.machine("worker-0").UUID, "<uuid>")
	check(t, s.DefineDomain(t.Context(), s.overlaidOffline(clone, "/elsewhere/copy")))
	check(t, s.CreateOverlay(home+"template", home+"worker-1"))
	contains(t, s.delete(basic).Warnings, "worker-0 is not deleted: the domain copy uses it",
		"worker-1 is not deleted: the volume "+home+"template uses it")
	equal(t, "the number of disks left", len(s.disks()), 3)
}

func TestAMachinesOwnSnapshotsGoWithIt(t *testing.T) {
	s := newSite(t)
	s.apply(basic)
	check(t, s.SnapshotGuest(s.machine("worker-0").UUID, "clean"))
	s.delete(basic)
	equal(t, "the disks left", s.disks(), nil)
}

func TestALabReturnsAfterItsPoolWasUndefined(t *testing.T) {
	s := newSite(t)
	s.apply(basic)
	check(t, s.RemovePool(t.Context(), "vino-default"))
	s.delete(basic)
	equal(t, "the number of pools", len(must(s.ListPools(t.Context()))), 0)

	// The first release left this pool behind.
	dir := path.Clean(home)
	check(t, s.DefinePool(t.Context(), fmt.Sprintf("vino-dir-%.4x", sha256.Sum256([]byte(dir))), dir))
	s.apply(basic)
	equal(t, "the disks", s.disks(), []string{home + "worker-0 qcow2 10 GB", home + "worker-1 qcow2 10 GB"})
	equal(t, "the changes", changes(s.apply(basic)), nil)
}

func TestARemovedDiskWaitsForTheSnapshotThatNeedsIt(t *testing.T) {
	s, one := newSite(t), edit(basic, "count: 2", "count: 1")
	s.apply(withRole(one, "diskDrives: [{name: os}, {name: data}]"))
	id := s.machine("worker-0").UUID
	check(t, s.SnapshotGuest(id, "clean"))
	fewer := withRole(one, "diskDrives: [{name: os}]")
	contains(t, s.apply(fewer).Warnings, "worker-0.data is not deleted yet: the snapshot clean of the domain worker-0 uses it")
	equal(t, "the number of disks", len(s.disks()), 2)

	check(t, s.DeleteSnapshot(id, "clean"))
	s.apply(fewer)
	equal(t, "the disks", s.disks(), []string{home + "worker-0 qcow2 10 GB"})
}
