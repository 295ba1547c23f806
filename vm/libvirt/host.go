package libvirt

import (
	"context"

	golibvirt "github.com/digitalocean/go-libvirt"

	"github.com/vino-bmc/vino-bmc/vm"
)

// HostInfo implements [vm.Hypervisor].
func (c *Client) HostInfo(ctx context.Context) (vm.HostInfo, error) {
	e := c.endpoint
	info := vm.HostInfo{Local: e.transport == "unix", Session: e.session(), ImagesDir: e.imagesDir()}
	err := c.do(ctx, slowCall, func(l *golibvirt.Libvirt) error {
		version, err := l.ConnectGetLibVersion()
		if info.Version = int(version); err == nil {
			info.Capabilities, err = l.ConnectGetCapabilities()
		}
		return err
	})
	return info, err
}
