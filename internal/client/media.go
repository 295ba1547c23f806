package client

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/stmcginnis/gofish/common"
	"github.com/stmcginnis/gofish/redfish"
)

// Device is a virtual media device.
type Device struct {
	resource
	// System is the one that it was found through.
	System System `json:"-"`

	MediaTypes               []string
	Image                    string
	Inserted, WriteProtected bool
	Actions                  struct {
		Insert action `json:"#VirtualMedia.InsertMedia"`
		Eject  action `json:"#VirtualMedia.EjectMedia"`
	}
}

// Media returns the systems' devices, or with a name those of that id or media type.
func (c *Client) Media(systems []System, name string) ([]Device, error) {
	return each(systems, func(s System) ([]Device, error) { return c.devices(s, name) })
}

func (c *Client) devices(s System, name string) ([]Device, error) {
	collections, err := c.mediaCollections(s)
	if err != nil {
		return nil, err
	}
	var all []Device
	for _, collection := range collections {
		links, err := members[common.Link](c, collection)
		if err != nil {
			return nil, err
		}
		for _, link := range links {
			d, err := c.device(s, string(link))
			if err != nil {
				return nil, err
			}
			all = append(all, d)
		}
	}
	if name == "" {
		return all, nil
	}
	return selectDevices(all, name)
}

func (c *Client) device(s System, link string) (Device, error) {
	d := Device{System: s}
	_, err := c.get(link, &d)
	d.Path = local(link)
	return d, err
}

// mediaCollections looks under the managers for a system without a link of its own.
func (c *Client) mediaCollections(s System) (links []string, _ error) {
	if s.VirtualMedia != "" {
		return []string{string(s.VirtualMedia)}, nil
	}
	for _, link := range s.Links.ManagedBy {
		var manager struct{ VirtualMedia common.Link }
		if _, err := c.get(string(link), &manager); err != nil {
			return nil, err
		}
		if manager.VirtualMedia != "" {
			links = append(links, string(manager.VirtualMedia))
		}
	}
	return links, nil
}

var mediaTypeWords = map[string][]string{"cd": {"CD", "DVD"}, "dvd": {"DVD", "CD"}, "usb": {"USBStick"}, "usbstick": {"USBStick"}, "floppy": {"Floppy"}}

func selectDevices(all []Device, name string) ([]Device, error) {
	var ids []string
	var ofType []Device
	for _, d := range all {
		if strings.EqualFold(d.ID, name) {
			return []Device{d}, nil
		}
		if slices.ContainsFunc(mediaTypeWords[fold(name)], func(t string) bool { return slices.Contains(d.MediaTypes, t) }) {
			ofType = append(ofType, d)
		}
		ids = append(ids, d.ID)
	}
	switch {
	case len(all) == 0:
		return nil, failure(ErrNotFound, "it has no virtual media")
	case len(ofType) == 0:
		return nil, failure(ErrNotFound, "it has no device %q, only %s", name, strings.Join(ids, ", "))
	}
	return ofType, nil
}

// Insert puts an image into the named device of each system, and returns the
// devices as they are afterwards. A user and password in the URL are sent apart.
func (c *Client) Insert(systems []System, device string, image *url.URL) ([]Device, error) {
	return each(systems, func(s System) ([]Device, error) {
		devices, err := c.devices(s, cmp.Or(device, "cd"))
		if err != nil {
			return nil, err
		}
		// OpenBMC lists devices that only a browser can fill, without the action.
		d := devices[max(slices.IndexFunc(devices, func(d Device) bool { return d.Actions.Insert.Target != "" }), 0)]
		if err = c.insert(d, *image); d.Inserted && hasStatus(err, http.StatusBadRequest, http.StatusConflict, http.StatusInternalServerError) {
			return nil, fmt.Errorf("%w (%s holds an image, which some BMCs want ejected first)", err, Printable(d.ID))
		} else if err != nil {
			return nil, err
		}
		return c.readBack(d)
	})
}

func (c *Client) insert(d Device, image url.URL) error {
	// Only the required parameters are sent, since BMCs differ in which optional parameters they refuse.
	config := redfish.VirtualMediaConfig{UserName: image.User.Username()}
	config.Password, _ = image.User.Password()
	image.User = nil
	config.Image = image.String()
	if d.Actions.Insert.Target == "" {
		config.Inserted = true
		return c.patch(d.Path, config)
	}
	err := c.post(d.Actions.Insert.Target, config)
	if hasStatus(err, http.StatusBadRequest) && (mentions(err, "TransferProtocolType") || mentions(err, "TransferMethod")) {
		config.TransferProtocolType = redfish.TransferProtocolType(strings.ToUpper(image.Scheme))
		if mentions(err, "TransferMethod") {
			config.TransferMethod = redfish.StreamTransferMethod
		}
		return c.post(d.Actions.Insert.Target, config)
	}
	return err
}

// Eject empties the named devices of each system, or all of them, and returns
// them as they are afterwards.
func (c *Client) Eject(systems []System, device string) ([]Device, error) {
	return each(systems, func(s System) (after []Device, _ error) {
		devices, err := c.devices(s, device)
		for _, d := range devices {
			emptied, ejectErr := c.eject(d)
			after, err = append(after, emptied...), errors.Join(err, ejectErr)
		}
		return after, err
	})
}

func (c *Client) eject(d Device) (_ []Device, err error) {
	switch {
	case !d.Inserted && d.Image == "": // BMCs refuse to eject nothing.
		return []Device{d}, nil
	case d.Actions.Eject.Target != "":
		err = c.post(d.Actions.Eject.Target, struct{}{})
	default:
		err = c.patch(d.Path, struct {
			Image    *string
			Inserted bool
		}{})
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Printable(d.ID), err)
	}
	return c.readBack(d)
}

func (c *Client) readBack(d Device) ([]Device, error) {
	d, err := c.device(d.System, d.Path)
	if err != nil {
		return nil, fmt.Errorf("the change was accepted, but reading it back failed: %w", err)
	}
	return []Device{d}, nil
}
