package lab

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/vino-bmc/vino-bmc/internal/statefile"
	"github.com/vino-bmc/vino-bmc/internal/vino/plan"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

const (
	stateFile    = "leases.json"
	lockFile     = "leases.lock"
	stateVersion = 1
)

// state is the lease file. All labs share it, as they may share a subnet.
type state struct {
	Version int         `json:"version"`
	Pools   []v1.IPPool `json:"pools,omitempty"`
	Labs    []*record   `json:"labs,omitempty"`

	path   string
	stored []byte
}

// record lists what holds leases for a lab on a node.
type record struct {
	Vino v1.NamespacedName `json:"vino"`
	Node string            `json:"node"`
	BMHs []string          `json:"bmhs,omitempty"`
	// Subnets are those in which the node's bridge has a lease.
	Subnets []netip.Prefix `json:"subnets,omitempty"`
	// BMCs has the ports of the machines' own endpoints, and Key makes their passwords.
	BMCs []v1.MachineBMC `json:"bmcs,omitempty"`
	Key  plan.Key        `json:"key,omitempty"`
}

func readState(dir string) (*state, error) {
	s := &state{path: filepath.Join(dir, stateFile)}
	var err error
	if s.stored, err = os.ReadFile(s.path); errors.Is(err, fs.ErrNotExist) {
		s.Version = stateVersion
		return s, nil
	} else if err != nil {
		return nil, err
	}
	err = statefile.Decode(s.path, s.stored, stateVersion, s)
	if errors.Is(err, statefile.ErrDamaged) || slices.Contains(s.Labs, nil) {
		return nil, fmt.Errorf("%s is damaged; restore it, or remove it to have the leases read from the host's domains", s.path)
	}
	return s, err
}

// record returns the record of a lab, which is blank for a new one.
func (s *state) record(vino v1.NamespacedName, node string) *record {
	i := slices.IndexFunc(s.Labs, func(r *record) bool { return r.Vino == vino && r.Node == node })
	if i < 0 {
		i, s.Labs = len(s.Labs), append(s.Labs, &record{Vino: vino, Node: node})
	}
	return s.Labs[i]
}

// save replaces the file in one step, if anything has changed.
func (s *state) save() error {
	out := *s
	out.Labs = slices.DeleteFunc(slices.Clone(s.Labs), func(r *record) bool { return len(r.BMHs)+len(r.Subnets) == 0 })
	data, err := json.MarshalIndent(out, "", "  ")
	if data = append(data, '\n'); err != nil || bytes.Equal(data, s.stored) {
		return err
	}
	if err := statefile.WriteFile(s.path, data); err != nil {
		return fmt.Errorf("saving the leases: %w", err)
	}
	s.stored = data
	return nil
}

// lock makes runs that share a state directory take turns. The system releases
// the lock of a process that dies.
func lock(ctx context.Context, dir string, waiting func()) (unlock func(), err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file := flock.New(filepath.Join(dir, lockFile), flock.SetPermissions(0o644))
	locked, err := file.TryLock()
	if err == nil && !locked {
		if waiting != nil {
			waiting()
		}
		_, err = file.TryLockContext(ctx, 50*time.Millisecond)
	}
	if err == nil {
		err = statefile.Share(file.Path())
	}
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("locking %s: %w", file.Path(), err)
	}
	return func() { file.Close() }, nil
}
