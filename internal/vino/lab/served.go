package lab

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"

	"github.com/vino-bmc/vino-bmc/internal/statefile"
	"github.com/vino-bmc/vino-bmc/internal/vino/plan"
	"github.com/vino-bmc/vino-bmc/ipam"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// ManifestsFile is the file of the state directory that has the manifests of the [Served] lab.
const ManifestsFile = "manifests.yaml"

const (
	servedFile    = "lab.json"
	servedVersion = 1
)

// Served is what a server needs of the state directory's lab, as it was last
// applied. With it, the server outlasts a bad edit of the lab's files, and
// learns of a run in another process.
type Served struct {
	Version  int               `json:"version"`
	Vino     v1.NamespacedName `json:"vino"`
	Username string            `json:"username"`
	Password string            `json:"password"`
	// BMC is what the Vino asks for, and URL what the manifests say.
	BMC v1.BMC `json:"bmc"`
	URL string `json:"url"`
	// BMCs and Key are as in [Result].
	BMCs []v1.MachineBMC `json:"bmcs,omitempty"`
	Key  plan.Key        `json:"key,omitempty"`
}

// ReadServed returns nil if the state directory has no lab. A damaged file
// counts as none, since the next run writes it anew.
func ReadServed(stateDir string) (*Served, error) {
	var served *Served
	err := statefile.Load(filepath.Join(stateDir, servedFile), servedVersion, &served)
	if errors.Is(err, statefile.ErrDamaged) {
		return nil, nil
	}
	return served, err
}

// recoverBMCs takes the endpoints and the key that the server has, if the lease file has lost them.
func (r *run) recoverBMCs(namespace string) error {
	served, err := ReadServed(r.StateDir)
	if served == nil || served.Vino != r.vino || r.record.BMCs != nil {
		return err
	}
	r.record.BMCs, r.record.Key = served.BMCs, cmp.Or(r.record.Key, served.Key)
	for _, b := range served.BMCs {
		if address, err := netip.ParsePrefix(b.Address); err == nil {
			r.leases.Recover(ipam.Lease{Key: ipam.Key{Subnet: address.Masked(), Owner: plan.BMCOwner(b.BMH)}, Addr: address.Addr()}, namespace)
		}
	}
	return nil
}

// updateServed records a finished run, unless the state directory is another lab's.
func (r *run) updateServed(before *Served) error {
	manifests, served := filepath.Join(r.StateDir, ManifestsFile), filepath.Join(r.StateDir, servedFile)
	same := before != nil && before.Vino == r.vino
	switch {
	case r.lab == nil && same:
		return errors.Join(removeIfThere(manifests), removeIfThere(served))
	case r.lab == nil, before != nil && !same && r.KeepServed:
		return nil
	}
	data, err := json.MarshalIndent(Served{
		Version: servedVersion, Vino: r.vino, Username: r.lab.Username, Password: r.lab.Password, BMC: r.lab.BMC, URL: r.URL,
		BMCs: r.result.BMCs, Key: r.result.Key,
	}, "", "  ")
	if err != nil {
		return err
	}
	if err := writeIfChanged(served, append(data, '\n')); err != nil {
		return err
	}
	return writeIfChanged(manifests, r.result.Manifests)
}

func writeIfChanged(path string, data []byte) error {
	if stored, err := os.ReadFile(path); err == nil && bytes.Equal(stored, data) {
		return nil
	}
	return statefile.WriteFile(path, data)
}

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
