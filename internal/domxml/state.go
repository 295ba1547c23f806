package domxml

import (
	"encoding/xml"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
)

const (
	// Namespace is that of the BMC's element in a domain's metadata.
	Namespace = "urn:vino-bmc:bmc"
	// StateVersion is the newest format of that element.
	StateVersion = 1
)

// State is what the BMC keeps in a domain's metadata. Read-only libvirt clients
// can see it, so it holds no secret. A running guest's live definition has the
// state as it was when the guest started, but for the discs that it has got since.
type State struct {
	Version int `xml:"version,attr"`
	// Generation rises with each change that a running guest cannot take on,
	// so that a reboot can tell whether it needs a fresh start.
	Generation int `xml:"generation,attr,omitempty"`
	// OneTime marks a definition that was made for a one-time boot, and OnReboot
	// has the action that this replaced.
	OneTime  bool   `xml:"oneTime,attr,omitempty"`
	OnReboot string `xml:"onReboot,attr,omitempty"`
	// Starting is set until a start that takes several steps is complete.
	Starting bool `xml:"restarting,attr,omitempty"`
	// RestartBy is the Unix time up to which a shutdown is followed by a start.
	RestartBy int64 `xml:"restartBy,attr,omitempty"`
	// Paused marks the live definition of a guest that a client has paused.
	Paused     bool `xml:"paused,attr,omitempty"`
	ResetNVRAM bool `xml:"resetNVRAM,attr,omitempty"`

	Target   string `xml:"target,attr,omitempty"`
	Override string `xml:"override,attr,omitempty"`
	// Next is the ID of the device that the target UefiBootNext means.
	Next string `xml:"next,attr,omitempty"`
	// UserMenu is the boot menu that the one for entering the setup has replaced.
	UserMenu *BootMenu `xml:"userMenu"`
	// DefaultOrder is the order from before a client first replaced it.
	DefaultOrder *Order `xml:"defaultOrder"`
	// UserOrder is the order that AppliedOrder has replaced.
	UserOrder    *Order `xml:"userOrder"`
	AppliedOrder *Order `xml:"appliedOrder"`
	// Legacy and UEFI each hold that mode's firmware while the machine is in the
	// other, and OtherUEFI the one with the opposite setting of secure boot.
	Legacy    *SetAside `xml:"legacy"`
	UEFI      *SetAside `xml:"uefi"`
	OtherUEFI *SetAside `xml:"otherUefi"`

	Media   []Medium `xml:"media"`
	Volumes []Volume `xml:"volume"`
	// Discarded lists the created volumes that are not attached, and whose files are to be deleted.
	Discarded []DiscardedVolume `xml:"discarded"`

	BIOS            Values `xml:"bios,omitempty"`
	PendingBIOS     Values `xml:"pendingBios,omitempty"`
	Versions        Values `xml:"versions,omitempty"`
	PendingVersions Values `xml:"pendingVersions,omitempty"`
	Settings        Values `xml:"settings,omitempty"`
}

// Medium is a media slot's drive, and the image in it if Path is set.
type Medium struct {
	Slot  string `xml:"slot,attr"`
	Drive string `xml:"drive,attr"`
	Path  string `xml:"path,attr,omitempty"`
	// URL has neither user nor query.
	URL      string `xml:"url,attr,omitempty"`
	Block    bool   `xml:"block,attr,omitempty"`
	Writable bool   `xml:"writable,attr,omitempty"`
}

// Source returns what the slot's drive holds.
func (m Medium) Source() Source { return Source{Path: m.Path, Block: m.Block, Writable: m.Writable} }

// Volume is a disk that the BMC created.
type Volume struct {
	// Owner is the UUID of the domain that it was made for. A copy of that
	// domain has the same metadata.
	Owner string `xml:"owner,attr,omitempty"`

	Drive      string   `xml:"drive,attr"`
	Pool       string   `xml:"pool,attr"`
	Path       string   `xml:"path,attr"`
	Name       string   `xml:"name,attr,omitempty"`
	Bytes      int64    `xml:"bytes,attr"`
	RAID       string   `xml:"raid,attr,omitempty"`
	Controller string   `xml:"controller,attr,omitempty"`
	Members    []string `xml:"member"`
}

// DiscardedVolume is the file of a [Volume] that is being made, or was deleted.
type DiscardedVolume struct {
	Owner string `xml:"owner,attr"`
	Pool  string `xml:"pool,attr"`
	Path  string `xml:"path,attr"`
}

// Values are strings by name. They are written in order of name.
type Values map[string]string

type valueList struct {
	Items []valueItem `xml:"item"`
}

type valueItem struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

// MarshalXML implements [xml.Marshaler].
func (v Values) MarshalXML(enc *xml.Encoder, start xml.StartElement) error {
	var list valueList
	for _, name := range slices.Sorted(maps.Keys(v)) {
		list.Items = append(list.Items, valueItem{name, v[name]})
	}
	return enc.EncodeElement(list, start)
}

// UnmarshalXML implements [xml.Unmarshaler].
func (v *Values) UnmarshalXML(dec *xml.Decoder, start xml.StartElement) error {
	var list valueList
	err := dec.DecodeElement(&list, &start)
	for _, item := range list.Items {
		v.Set(item.Name, item.Value)
	}
	return err
}

// Set stores a value, also in a nil map.
func (v *Values) Set(name, value string) {
	if *v == nil {
		*v = Values{}
	}
	(*v)[name] = value
}

// State returns the BMC's state. A domain without any starts from what
// sushy-tools left in it.
func (d *Domain) State() (State, error) {
	e := xmldoc.Metadata(d.Root, Namespace)
	if e == nil {
		return d.sushyState(), nil
	}
	var state State
	if err := xml.Unmarshal([]byte(xmldoc.String(e)), &state); err != nil {
		return State{}, fmt.Errorf("its BMC metadata is damaged: %w", err)
	}
	if state.Version > StateVersion {
		return State{}, fmt.Errorf("its BMC metadata has format %d, from a newer vino-bmc", state.Version)
	}
	return state, nil
}

// XML returns the state as an element of a domain's metadata.
func (s State) XML() (string, error) {
	s.Version = StateVersion
	text, err := xml.Marshal(struct {
		XMLName xml.Name
		State
	}{xml.Name{Space: Namespace, Local: "bmc"}, s})
	return string(text), err
}

// SetState stores the state, unless the domain already reads as having it.
func (d *Domain) SetState(state State) error {
	if current, err := d.State(); err == nil && reflect.DeepEqual(current, state) {
		return nil
	}
	text, err := state.XML()
	if err != nil {
		return err
	}
	e, err := xmldoc.Parse(text, "bmc")
	if err != nil {
		return err
	}
	xmldoc.SetMetadata(d.Root, Namespace, e)
	return nil
}
