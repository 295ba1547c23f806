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

func TestRefusalsUnderCatchAllCodes(t *testing.T) {
	for message, want := range map[string]error{
		"internal error: No free USB ports":                                              vm.ErrInvalid,
		"internal error: No more available PCI slots":                                    vm.ErrInvalid,
		"Cannot access storage file '/disk.qcow2': No such file or directory":            vm.ErrInvalid,
		"Cannot access storage file '/disk.qcow2' (as uid:64055): Permission denied":     vm.ErrInvalid,
		"Cannot get interface MTU on 'br9': No such device":                              vm.ErrInvalid,
		"internal error: Failed to reserve port 5900":                                    vm.ErrInvalid,
		"internal error: QEMU unexpectedly closed the monitor (vm='a'): no guest memory": vm.ErrInvalid,
		"cannot write to '/a.xml.new': No space left on device":                          vm.ErrNoSpace,
		"Failed to connect socket to '/virtstoraged-sock': No such file or directory":    vm.ErrUnavailable,
		"internal error: client socket is closed":                                        vm.ErrUnavailable,
		"Cannot recv data: Connection reset by peer":                                     vm.ErrUnavailable,
	} {
		if err := translate(golibvirt.Error{Code: uint32(golibvirt.ErrInternalError), Message: message}); !errors.Is(err, want) {
			t.Errorf("%s: want %v", message, want)
		}
	}
	if err := translate(golibvirt.Error{Code: uint32(golibvirt.ErrSystemError), Message: "Input/output error"}); errors.Unwrap(err) != nil {
		t.Errorf("a failure of the host became %v", errors.Unwrap(err))
	}
}
