package libvirt

import (
	"context"

	golibvirt "github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"

	"github.com/vino-bmc/vino-bmc/vm"
)

// ListSavedStates implements [vm.Storage].
func (c *Client) ListSavedStates(ctx context.Context) (states []vm.SavedState, err error) {
	err = c.do(ctx, slowCall, func(l *golibvirt.Libvirt) error {
		snapshots, err := listSnapshots(l)
		if err != nil {
			return err
		}
		saves, err := listManagedSaves(l)
		states = append(snapshots, saves...) //nolint:gocritic // The result is a new list.
		return err
	})
	return states, err
}

func listSnapshots(l *golibvirt.Libvirt) (states []vm.SavedState, _ error) {
	domains, _, err := l.ConnectListAllDomains(1, golibvirt.ConnectListDomainsHasSnapshot)
	if err != nil {
		return nil, err
	}
	for _, d := range domains {
		snapshots, _, err := l.DomainListAllSnapshots(d, 1, 0)
		if err != nil && !hasCode(err, golibvirt.ErrNoDomain) {
			return nil, err
		}
		for _, snapshot := range snapshots {
			xml, err := l.DomainSnapshotGetXMLDesc(snapshot, 0)
			if err == nil {
				states = append(states, vm.SavedState{UUID: uuid.UUID(d.UUID).String(), Domain: d.Name, Snapshot: snapshot.Name, XML: xml})
			} else if !hasCode(err, golibvirt.ErrNoDomain) && !hasCode(err, golibvirt.ErrNoDomainSnapshot) {
				return nil, err
			}
		}
	}
	return states, nil
}

func listManagedSaves(l *golibvirt.Libvirt) (states []vm.SavedState, _ error) {
	domains, _, err := l.ConnectListAllDomains(1, golibvirt.ConnectListDomainsManagedsave)
	if err != nil {
		return nil, err
	}
	for _, d := range domains {
		xml, err := managedSaveXML(l, d)
		switch {
		case err == nil:
			states = append(states, vm.SavedState{UUID: uuid.UUID(d.UUID).String(), Domain: d.Name, XML: xml})
		case hasCode(err, golibvirt.ErrNoDomain), hasCode(err, golibvirt.ErrOperationInvalid): // It has gone since the listing.
		case hasCode(err, golibvirt.ErrOperationFailed): // It is corrupt.
		default:
			return nil, err
		}
	}
	return states, nil
}
