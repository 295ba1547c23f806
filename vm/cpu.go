package vm

import (
	"context"

	"github.com/vino-bmc/vino-bmc/vm/internal/domxml"
)

// readHostCPU finds the processor that guests without a named model have.
func readHostCPU(ctx context.Context, hv Hypervisor) (domxml.HostCPU, error) {
	host, err := hv.HostInfo(ctx)
	if err != nil {
		return domxml.HostCPU{}, err
	}
	return domxml.ParseHostCPU(host.Capabilities)
}
