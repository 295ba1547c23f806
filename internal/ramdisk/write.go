package ramdisk

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/google/uuid"

	"github.com/vino-bmc/vino-bmc/internal/egress"
)

// imageInfo is write_image's description of its image.
type imageInfo struct {
	URLs []string `json:"urls"`
	// A checksum is in hexadecimal, or the URL of a file that has it.
	HashAlgorithm string `json:"os_hash_algo"`
	HashValue     string `json:"os_hash_value"`
	Checksum      string `json:"checksum"`
	User          string `json:"image_server_user"`
	Password      string `json:"image_server_password"`
	// Authorization is the header for an OCI registry.
	Authorization []byte `json:"image_request_authorization"`
	// ID is the end of the URL that the user gave, even if Ironic serves a copy.
	ID string `json:"id"`

	// These are for the image of a partition, rather than of a whole disk.
	Type         string      `json:"image_type"`
	RootMiB      json.Number `json:"root_mb"`
	SwapMiB      json.Number `json:"swap_mb"`
	EphemeralMiB json.Number `json:"ephemeral_mb"`
}

// origin is what one image's URLs have in common for all machines. They differ if
// each is signed, or if Ironic serves a copy under each node's UUID.
func (i imageInfo) origin(url string) string {
	folder, name := path.Split(egress.Redact(url))
	madeUp := uuid.Validate(name) == nil || strings.HasPrefix(name, "sha256:")
	if madeUp && i.ID != "" && !strings.ContainsAny(i.ID, "?&=%") { // A query may be a signature.
		name = i.ID
	}
	return folder + name
}

type partitionUUIDs struct {
	Root string `json:"root uuid,omitempty"`
	EFI  string `json:"efi system partition uuid,omitempty"`
}

func (a *agent) partitionUUIDs() any {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.partitions
}

// writeImage makes the checks that Ironic leaves to the agent, and notes the image on the disk.
func (a *agent) writeImage(o order) (any, error) {
	info := o.Params.Step.Args.Image
	if len(info.URLs) == 0 {
		return nil, errors.New("image_info has no URL")
	}
	root, err := a.rootDevice(o.Params.Node)
	if err != nil {
		return nil, err
	}
	size, err := a.service.images.verify(a.ctx, info, a.currentSettings().trust)
	if err != nil {
		return nil, err
	}
	var partitions partitionUUIDs
	if info.Type == "partition" {
		rootBytes := mebibytes(info.RootMiB)
		if size > rootBytes {
			return nil, fmt.Errorf("the image needs %d bytes, and the root partition has only %d", size, rootBytes)
		}
		size = rootBytes + mebibytes(info.SwapMiB) + mebibytes(info.EphemeralMiB)
		if partitions.Root = uuid.NewString(); a.guest.Boot.UEFI {
			partitions.EFI = strings.ToUpper(uuid.NewString()[9:18]) // FAT has only a short serial number.
		}
	}
	if size > root.Size {
		return nil, fmt.Errorf("the image needs %d bytes, and %s has only %d", size, root.Name, root.Size)
	}
	a.update(func() { a.partitions = partitions })
	a.install(root, path.Base(info.origin(info.URLs[0])))
	return nil, nil
}

func mebibytes(n json.Number) int64 {
	const most = 1 << 40 // Three such sizes still add up without overflow.
	value, _ := n.Float64()
	return int64(min(max(value, 0), most)) << 20
}
