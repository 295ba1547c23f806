package libvirt

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	golibvirt "github.com/digitalocean/go-libvirt"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/vm"
)

// SetBootOrder implements [vm.Domains]. libvirt has no call for it, so it goes
// to QEMU's monitor, for which libvirt marks this run of the guest as tainted.
func (c *Client) SetBootOrder(ctx context.Context, id string, ids []string) error {
	return c.onJob(ctx, quickCall, id, func(l *golibvirt.Libvirt, d golibvirt.Domain) error {
		xml, err := l.DomainGetXMLDesc(d, 0)
		if err != nil {
			return err
		}
		live, err := domxml.Parse(xml)
		if err != nil {
			return err
		}
		qemu, ranks := monitor{l, d}, map[string]property{}
		// QEMU refuses a rank that is in use, so all are cleared first.
		for _, device := range live.BootDevices() {
			rank, err := qemu.rankOf(device)
			if err == nil {
				err = qemu.set(rank, -1)
			}
			// Some kinds of device have no rank, and need none.
			if err != nil && (!errors.Is(err, vm.ErrUnsupported) || slices.Contains(ids, device.ID)) {
				return err
			}
			ranks[device.ID] = rank
		}
		for i, id := range ids {
			if err := qemu.set(ranks[id], i+1); err != nil {
				return err
			}
		}
		return nil
	})
}

// rewind resets a guest, and hides the resulting reboot event from [Client.Watch].
func (c *Client) rewind(l *golibvirt.Libvirt, ref golibvirt.Domain) error {
	d, err := l.DomainLookupByUUID(ref.UUID)
	if err != nil {
		return err
	}
	domain := describe(d)
	event := vm.DomainEvent{UUID: domain.UUID, Kind: vm.DomainRebooted, Run: domain.Run}
	c.rewound.Store(event, nil)
	if err = l.DomainReset(d, 0); err != nil {
		c.rewound.Delete(event)
	}
	return err
}

// monitor speaks QMP to one guest's QEMU.
type monitor struct {
	libvirt *golibvirt.Libvirt
	domain  golibvirt.Domain
}

// property is an object in QEMU's tree of devices, or a setting of one.
type property struct {
	Path  string `json:"path"`
	Name  string `json:"property,omitempty"`
	Value int    `json:"value,omitempty"`
}

func (m monitor) set(p property, value int) error {
	p.Value = value
	return m.call("qom-set", p, nil)
}

// rankOf finds the setting that holds a device's place in the boot order.
func (m monitor) rankOf(device domxml.BootDevice) (property, error) {
	if device.Class != domxml.ClassFloppy {
		return property{Path: "/machine/peripheral/" + device.Alias(), Name: "bootindex"}, nil
	}
	// The ranks of fda and fdb belong to their controller, which has no name.
	for _, parent := range []string{"/machine/unattached", "/machine/peripheral-anon"} {
		var children []struct{ Name, Type string }
		if err := m.call("qom-list", property{Path: parent}, &children); err != nil {
			return property{}, err
		}
		for _, child := range children {
			if child.Type == "child<isa-fdc>" {
				drive := strings.ToUpper(strings.TrimPrefix(device.ID, "fd"))
				return property{Path: parent + "/" + child.Name, Name: "bootindex" + drive}, nil
			}
		}
	}
	return property{}, fmt.Errorf("%w: QEMU shows no floppy controller", vm.ErrUnsupported)
}

func (m monitor) call(command string, arguments property, result any) error {
	request, err := json.Marshal(struct {
		Execute   string   `json:"execute"`
		Arguments property `json:"arguments"`
	}{command, arguments})
	if err != nil {
		return err
	}
	text, err := m.libvirt.QEMUDomainMonitorCommand(m.domain, string(request), 0)
	if err != nil {
		return err
	}
	reply := struct {
		Return any
		Error  *struct{ Desc string }
	}{Return: result}
	if err := json.Unmarshal([]byte(text), &reply); err != nil {
		return fmt.Errorf("%w: QEMU's answer to %s: %w", vm.ErrUnsupported, command, err)
	}
	if reply.Error != nil {
		return fmt.Errorf("%w: QEMU: %s", vm.ErrUnsupported, reply.Error.Desc)
	}
	return nil
}
