package vm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/vm/internal/images"
)

// Download is an image on its way into a machine.
type Download struct {
	UUID string
	// Slot is "http" for the image of an HTTP boot.
	Slot Slot
	// URL has neither credentials nor a query.
	URL string
	// Total is zero unless the server has stated the length.
	Bytes, Total int64
}

// Downloads returns the downloads that are running, oldest first.
func (f *Fleet) Downloads() (list []Download) {
	running := f.images.Downloads()
	slices.SortFunc(running, func(a, b images.Progress) int {
		return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.Drive, b.Drive))
	})
	for _, p := range running {
		uuid, slot, _ := strings.Cut(p.Drive, "/")
		list = append(list, Download{UUID: uuid, Slot: Slot(slot), URL: p.URL, Bytes: p.Bytes, Total: p.Total})
	}
	return list
}

// driveKey is how the image store tells one drive from all others.
func driveKey(uuid string, slot Slot) string { return uuid + "/" + string(slot) }
