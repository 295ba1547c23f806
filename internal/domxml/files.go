package domxml

import (
	"cmp"

	"github.com/beevik/etree"

	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
)

// File is a file or device of the host that a document names.
type File struct {
	// Name is a path or, if Pool is set, the name of a volume.
	Pool, Name string
	// MayHaveBase tells that it is a file in a format that can be an overlay.
	// libvirt often leaves the base out of the document.
	MayHaveBase bool
}

// Files returns what the disks of a domain's or a snapshot's document name, in
// all their layers, and what it boots directly.
func Files(xml string) ([]File, error) {
	doc := etree.NewDocument()
	if err := doc.ReadFromString(xml); err != nil {
		return nil, err
	}
	return appendFiles(nil, &doc.Element, false), nil
}

func appendFiles(files []File, parent *etree.Element, inDisk bool) []File {
	for _, e := range parent.ChildElements() {
		switch {
		case e.Tag == "metadata":
		case e.Tag == "kernel" || e.Tag == "initrd":
			files = append(files, File{Name: xmldoc.Text(e)})
		case e.Tag == "source" && inDisk:
			format := cmp.Or(xmldoc.Attr(xmldoc.Child(parent, "driver"), "type"), xmldoc.Attr(xmldoc.Child(parent, "format"), "type"), "raw")
			if name := cmp.Or(xmldoc.Attr(e, "file"), xmldoc.Attr(e, "dev"), xmldoc.Attr(e, "volume")); name != "" {
				files = append(files, File{Pool: xmldoc.Attr(e, "pool"), Name: name, MayHaveBase: format != "raw" && xmldoc.Attr(e, "dev") == ""})
			}
			fallthrough
		default:
			files = appendFiles(files, e, inDisk || e.Tag == "disk")
		}
	}
	return files
}
