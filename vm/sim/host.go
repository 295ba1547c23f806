// Package sim is a hypervisor in memory, for tests, demonstrations and scale
// runs. It keeps saved and live definitions, raises events and refuses bad
// definitions as libvirt does. Its guests note what they would have booted, reboot
// or power off when told to, and run nothing but the [Software] that is installed.
package sim

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/vm"
)

// Options configure a [Host]. The zero value is an empty host.
type Options struct {
	// Machines is the number of domains to start with: sim-0, sim-1 and so on.
	Machines int
	// Manufacturer, if set, and Product are in their SMBIOS strings.
	Manufacturer, Product string
	// Capabilities replaces the capabilities document of a large x86 KVM host.
	Capabilities string
	// Firmware replaces the support for UEFI and secure boot.
	Firmware *vm.FirmwareSupport
	// PoolBytes is the capacity of each pool. The default is 1 PiB.
	PoolBytes int64
	// BeforeCall is called with the method's name before each call of
	// [vm.Hypervisor]. If it returns an error, the call fails with it.
	BeforeCall func(method string) error
}

// Host is a simulated libvirt host. It is safe for concurrent use.
type Host struct {
	opts Options
	cpu  func() domxml.HostCPU

	mu       sync.Mutex
	down     bool
	lastRun  int
	domains  map[string]*domain
	names    map[string]*domain
	pools    map[string]*pool
	folders  map[string]*pool // what removed pools left behind, by path
	networks map[string]*network
	watchers map[*watcher]struct{}
	// variables has, by path, the number of boots that each store of UEFI variables has seen.
	variables map[string]int
	// written has, by a disk's path, what [Guest.WriteDisk] left there.
	written  map[string]string
	software Software
	// touched tells [Host.Keep] that there may be something new to save.
	touched chan struct{}
	kept    atomic.Bool
}

var _ vm.Hypervisor = (*Host)(nil)

// New returns a host whose machines are all off.
func New(opts Options) *Host {
	opts.PoolBytes = cmp.Or(opts.PoolBytes, 1<<50)
	h := &Host{
		opts:     opts,
		cpu:      hostCPU(opts.Capabilities),
		domains:  map[string]*domain{},
		names:    map[string]*domain{},
		pools:    map[string]*pool{},
		folders:  map[string]*pool{},
		networks: map[string]*network{},
		watchers: map[*watcher]struct{}{},

		variables: map[string]int{},
		written:   map[string]string{},
		touched:   make(chan struct{}, 1),
	}
	for i := range opts.Machines {
		d := readyMachine(i, opts)
		h.domains[d.uuid], h.names[d.name] = d, d
	}
	return h
}

// SetReachable stops or starts the simulated daemon. While it is stopped, calls
// fail with [vm.ErrUnavailable] and guests run on.
func (h *Host) SetReachable(reachable bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.down = !reachable; h.down {
		for w := range h.watchers {
			w.cancel()
		}
	}
}

// call runs one hypervisor call under the host's lock.
func call[T any](ctx context.Context, h *Host, method string, fn func() (T, error)) (T, error) {
	var zero T
	if err := ctx.Err(); err != nil {
		return zero, err
	}
	if h.opts.BeforeCall != nil {
		if err := h.opts.BeforeCall(method); err != nil {
			return zero, err
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.down {
		return zero, fmt.Errorf("%w: the simulated daemon is stopped", vm.ErrUnavailable)
	}
	h.touch()
	return fn()
}

// do is call for methods without a result.
func do(ctx context.Context, h *Host, method string, fn func() error) error {
	_, err := call(ctx, h, method, func() (struct{}, error) { return struct{}{}, fn() })
	return err
}

// HostInfo implements [vm.Hypervisor].
func (h *Host) HostInfo(ctx context.Context) (vm.HostInfo, error) {
	return call(ctx, h, "HostInfo", func() (vm.HostInfo, error) {
		return vm.HostInfo{Capabilities: cmp.Or(h.opts.Capabilities, largeHost()), Version: libvirtVersion, ImagesDir: imagesDir}, nil
	})
}

// Close implements [vm.Hypervisor]. The host stays usable, as a daemon would.
func (h *Host) Close() error { return nil }
