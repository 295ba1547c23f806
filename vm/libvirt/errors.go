package libvirt

import (
	"errors"
	"regexp"
	"strings"

	golibvirt "github.com/digitalocean/go-libvirt"

	"github.com/vino-bmc/vino-bmc/vm"
)

// daemonError is libvirt's own message, which matches one of vm's errors.
type daemonError struct {
	kind error
	text string
}

func (e *daemonError) Error() string { return e.text }
func (e *daemonError) Unwrap() error { return e.kind }

var errorKinds = map[golibvirt.ErrorNumber]error{
	golibvirt.ErrNoDomain:             vm.ErrNotFound,
	golibvirt.ErrNoNetwork:            vm.ErrNotFound,
	golibvirt.ErrNoStoragePool:        vm.ErrNotFound,
	golibvirt.ErrNoStorageVol:         vm.ErrNotFound,
	golibvirt.ErrOperationInvalid:     vm.ErrConflict,
	golibvirt.ErrDomExist:             vm.ErrConflict,
	golibvirt.ErrNetworkExist:         vm.ErrConflict,
	golibvirt.ErrStorageVolExist:      vm.ErrConflict,
	golibvirt.ErrNoSupport:            vm.ErrUnsupported,
	golibvirt.ErrOperationUnsupported: vm.ErrUnsupported,
	golibvirt.ErrArgumentUnsupported:  vm.ErrUnsupported,
	golibvirt.ErrConfigUnsupported:    vm.ErrUnsupported,
	golibvirt.ErrInvalidArg:           vm.ErrInvalid,
	golibvirt.ErrXMLError:             vm.ErrInvalid,
	golibvirt.ErrXMLDetail:            vm.ErrInvalid,
	golibvirt.ErrOperationTimeout:     vm.ErrUnavailable,
	golibvirt.ErrRPC:                  vm.ErrUnavailable,
}

// errorTexts sorts the errors that libvirt reports under a catch-all code.
var errorTexts = []struct {
	text string
	kind error
}{
	{"No space left on device", vm.ErrNoSpace},
	{"Disk quota exceeded", vm.ErrNoSpace},
	{"already exists", vm.ErrConflict},
	{"exists already", vm.ErrConflict},
	{"already defined", vm.ErrConflict},
	{"already running", vm.ErrConflict},
	{"not running", vm.ErrConflict},
	{"no longer running", vm.ErrConflict},
	{"not paused", vm.ErrConflict},
	{"Active console session", vm.ErrConflict},
	{"Failed to connect socket", vm.ErrUnavailable}, // A modular daemon's peer is down.
}

// qemuKilled matches what a call reports when someone destroys the guest under
// it. A QEMU that fails by itself gives a reason, which then ends the message.
var qemuKilled = regexp.MustCompile(`terminating on signal|Unable to (read from|write to) monitor|` +
	`End of file from qemu monitor|QEMU monitor was closed|monitor must not be NULL|` +
	`Invalid file descriptor while waiting for monitor|Error while processing monitor IO|` +
	`(connect to monitor socket|monitor socket did not show up): No such process|` +
	`(exited while connecting to monitor|unexpectedly closed the monitor( \(vm='.*'\))?)$`)

func translate(err error) error {
	if errors.Is(err, golibvirt.ErrUnsupported) {
		return &daemonError{vm.ErrUnsupported, "libvirt is too old for this operation"}
	}
	reply, ok := errors.AsType[golibvirt.Error](err)
	if !ok {
		return err
	}
	kind := errorKinds[golibvirt.ErrorNumber(reply.Code)]
	for _, known := range errorTexts {
		if kind == nil && strings.Contains(reply.Message, known.text) {
			kind = known.kind
		}
	}
	if kind == nil && qemuKilled.MatchString(reply.Message) {
		kind = vm.ErrConflict
	}
	return &daemonError{kind, "libvirt: " + reply.Message}
}

func hasCode(err error, code golibvirt.ErrorNumber) bool {
	reply, ok := errors.AsType[golibvirt.Error](err)
	return ok && golibvirt.ErrorNumber(reply.Code) == code
}

// hasReply tells that the error came from the daemon, not from the way there.
func hasReply(err error) bool {
	_, ok := errors.AsType[golibvirt.Error](err)
	return ok
}
