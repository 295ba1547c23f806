package lab_test

import (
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
