package provision

import (
	"encoding/json"
	"errors"

	"github.com/beevik/etree"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// A mark is JSON in an element of the metadata of a domain or network. Any
// libvirt client can read it, so it holds no secret.
const markVersion = "1"

// machineMark says that a lab owns a domain, and which of its parts.
type machineMark struct {
	Lab string `json:"lab"`
	// Name and UUID tell the domain from a clone, which copies the mark.
	Name     string           `json:"name"`
	UUID     string           `json:"uuid"`
	BMH      string           `json:"bmh"`
	Adopted  bool             `json:"adopted,omitempty"`
	BootMode v1.BootMode      `json:"bootMode"`
	BootMAC  string           `json:"bootMAC,omitempty"`
	Pinned   bool             `json:"pinned,omitempty"`
	VNC      bool             `json:"vnc,omitempty"`
	Base     baseMark         `json:"base,omitzero"`
	NICs     []domxml.NICMark `json:"nics,omitempty"`
	Disks    []diskMark       `json:"disks,omitempty"`
	// Retired lists the files that are detached, and still to be deleted.
	Retired []string `json:"retired,omitempty"`
	// VerifiesTLS is [v1.MachineStatus.VerifiesTLS].
	VerifiesTLS bool `json:"verifiesTLS,omitempty"`
	// Log is the serial log.
	Log string `json:"log,omitempty"`
}

// baseMark tells which base domain was used, and which elements it gave.
type baseMark struct {
	Digest   string   `json:"digest"`
	Elements []string `json:"elements,omitempty"`
	Devices  []string `json:"devices,omitempty"`
}

type diskMark struct {
	Name string `json:"name,omitempty"`
	// Spec is the directory and name that the spec gives, and Path the file.
	Spec   string `json:"spec"`
	Path   string `json:"path"`
	Format string `json:"format"`
	// Owned is false for a file that was there before.
	Owned bool `json:"owned,omitempty"`
	// Inherited marks a disk of an adopted domain, whose element is left as it is.
	Inherited bool `json:"inherited,omitempty"`
}

// ownedFiles lists the disks that go when the machine does.
func (m *machineMark) ownedFiles() (files []string) {
	for _, d := range m.Disks {
		if d.Owned {
			files = append(files, d.Path)
		}
	}
	return append(files, m.Retired...)
}

// networkMark lists the labs that use a network. The first one defines it.
type networkMark struct {
	Labs []string `json:"labs"`
	// Physical is the host NIC that was added to the bridge.
	Physical string `json:"physical,omitempty"`
	networkSettings
}

// networkSettings tells which parts of a network the lab has set, of those that
// a user may set too.
type networkSettings struct {
	Zone  bool `json:"zone,omitempty"`
	NoDNS bool `json:"noDNS,omitempty"`
	VLANs bool `json:"vlans,omitempty"`
	// Options are lines of dnsmasq's configuration.
	Options []string `json:"options,omitempty"`
}

// readMark returns nil if root has no mark.
func readMark[T any](root *etree.Element) (*T, error) {
	e := xmldoc.Metadata(root, domxml.MarkNamespace)
	if e == nil {
		return nil, nil
	}
	mark := new(T)
	if xmldoc.Attr(e, "version") != markVersion || json.Unmarshal([]byte(e.Text()), mark) != nil {
		return nil, errors.New("has a mark that this version of vino-bmc cannot read")
	}
	return mark, nil
}

// markIdentity has the fields that a machine's mark of any version must keep.
type markIdentity struct{ Lab, UUID string }

// identityOf returns the zero value if the mark is missing or damaged.
func identityOf(def *domxml.Domain) (mark markIdentity) {
	_ = json.Unmarshal([]byte(xmldoc.Text(xmldoc.Metadata(def.Root, domxml.MarkNamespace))), &mark)
	return mark
}

// Owns returns the [vm.Options.Owns] that accepts the machines that a Vino has
// made or adopted. A clone has the mark too, but another UUID.
func Owns(vino v1.NamespacedName) func(uuid, xml string) bool {
	return func(uuid, xml string) bool {
		def, err := domxml.Parse(xml)
		return err == nil && identityOf(def) == markIdentity{vino.String(), uuid}
	}
}

func markText(mark any) string {
	text, _ := json.Marshal(mark) // Marks are plain data.
	return string(text)
}

func writeMark(root *etree.Element, mark any) {
	e := xmldoc.Metadata(root, domxml.MarkNamespace)
	if e == nil {
		e = xmldoc.Add(xmldoc.Ensure(root, "metadata"), "lab:mark", "xmlns:lab", domxml.MarkNamespace, "version", markVersion)
	}
	e.SetText(markText(mark))
}

func removeMark(def *domxml.Domain) {
	if e := xmldoc.Metadata(def.Root, domxml.MarkNamespace); e != nil {
		e.Parent().RemoveChild(e)
	}
}
