package libvirt

import (
	"errors"
	"testing"

	golibvirt "github.com/digitalocean/go-libvirt"

	"github.com/vino-bmc/vino-bmc/vm"
)

func TestOnlyAKilledQEMUIsAConflict(t *testing.T) {
	for message, want := range map[string]bool{
		"internal error: process exited while connecting to monitor":                                   true,
		"internal error: QEMU unexpectedly closed the monitor (vm='node')":                             true,
		"internal error: qemu unexpectedly closed the monitor: qemu: terminating on signal 15":         true,
		"internal error: End of file from qemu monitor (vm='node')":                                    true,
		"operation failed: QEMU monitor was closed":                                                    true,
		"Unable to read from monitor: Connection reset by peer":                                        true,
		"internal error: process exited while connecting to monitor: Could not open 'disk.raw'":        false,
		"internal error: QEMU unexpectedly closed the monitor (vm='node'): cannot set up guest memory": false,
	} {
		err := translate(golibvirt.Error{Code: uint32(golibvirt.ErrInternalError), Message: message})
		if errors.Is(err, vm.ErrConflict) != want {
			t.Errorf("%s: want a conflict: %t", message, want)
		}
	}
}
