package vm

import (
	"context"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
)

// hostCPUWait is short because the call needs a free worker in libvirtd, which
// hung domains may all have taken.
const hostCPUWait = 5 * time.Second

// learnHostCPU finds the processor that guests without a named model have.
// Until it succeeds, their model is unknown.
func (f *Fleet) learnHostCPU(ctx context.Context) {
	if f.hostCPU.Load() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, hostCPUWait)
	defer cancel()
	host, err := f.hv.HostInfo(ctx)
	var cpu domxml.HostCPU
	if err == nil {
		cpu, err = domxml.ParseHostCPU(host.Capabilities)
	}
	if err != nil {
		f.opts.Logger.Warn("cannot read the host's CPU model", "error", err)
		return
	}
	f.hostCPU.Store(&cpu)
}

func (f *Fleet) knownHostCPU() domxml.HostCPU {
	if cpu := f.hostCPU.Load(); cpu != nil {
		return *cpu
	}
	return domxml.HostCPU{}
}
