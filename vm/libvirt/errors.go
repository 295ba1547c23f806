package libvirt

import (
	"errors"
	"fmt"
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

var (
	// errPeerLost is the loss of a daemon that ours passes calls on to, such as
	// virtstoraged. With errPeerWasLost, the call never reached it.
	errPeerLost    = fmt.Errorf("%w: a daemon was lost", vm.ErrUnavailable)
	errPeerWasLost = fmt.Errorf("%w before the call", errPeerLost)
)

// errorKinds has ErrInvalid for what fails until someone changes the domain or the host.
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
	golibvirt.ErrXMLInvalidSchema:     vm.ErrInvalid,
	golibvirt.ErrOverflow:             vm.ErrInvalid,
	golibvirt.ErrNoSecret:             vm.ErrInvalid,
	golibvirt.ErrNoNwfilter:           vm.ErrInvalid,
	golibvirt.ErrNoNodeDevice:         vm.ErrInvalid,
	golibvirt.ErrNoInterface:          vm.ErrInvalid,
	golibvirt.ErrCPUIncompatible:      vm.ErrInvalid,
	golibvirt.ErrHookScriptFailed:     vm.ErrInvalid,
	golibvirt.ErrOperationDenied:      vm.ErrInvalid,
	golibvirt.ErrAccessDenied:         vm.ErrInvalid,
	golibvirt.ErrResourceBusy:         vm.ErrConflict,
	golibvirt.ErrOperationTimeout:     vm.ErrUnavailable,
	golibvirt.ErrRPC:                  errPeerLost,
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
	{"client socket is closed", errPeerWasLost},
	{"Cannot write data", errPeerWasLost},
	{"Cannot recv data", errPeerLost},
	{"End of file while reading data", errPeerLost},
	{"keepalive timeout", errPeerLost},
}

// missingDevices rewords what libvirt says of a domain that lacks a device.
var missingDevices = map[string]string{
	"cannot find character device": "the machine has no serial port",
	"is not using a PTY":           "the machine's first serial port is not of type pty",
	"no screens to take":           "the machine has no video device",
}

// qemuKilled matches what a call reports when someone destroys the guest under
// it. A QEMU that fails by itself gives a reason, which then ends the message.
var qemuKilled = regexp.MustCompile(`terminating on signal|Unable to (read from|write to) monitor|` +
	`End of file from qemu monitor|QEMU monitor was closed|monitor must not be NULL|` +
	`Invalid file descriptor while waiting for monitor|Error while processing monitor IO|` +
	`(connect to monitor socket|monitor socket did not show up): No such process|` +
	`(exited while connecting to monitor|unexpectedly closed the monitor( \(vm='.*'\))?)$`)

// lasting matches the refusals, under a catch-all code, that a retry cannot cure:
// something is missing, forbidden or used up, or QEMU gives a reason not to run.
var lasting = regexp.MustCompile(`(?i)no such (file|device)|not a directory|is a directory|does not exist|` +
	`(cannot|unable to|failed to|could not) (find|access|reserve)|` +
	`permission denied|operation not permitted|read-only file system|` +
	`no free |no more available|not enough |bridge helper|cannot allocate memory|in use|` +
	`not supported|unsupported|exited while connecting to monitor: |unexpectedly closed the monitor|` +
	`unable to execute QEMU command '(device_add|blockdev-add)'`)

func translate(err error) error {
	if errors.Is(err, golibvirt.ErrUnsupported) {
		return &daemonError{vm.ErrUnsupported, "libvirt is too old for this operation"}
	}
	reply, ok := errors.AsType[golibvirt.Error](err)
	if !ok {
		return err
	}
	for text, plain := range missingDevices {
		if strings.Contains(reply.Message, text) {
			return &daemonError{vm.ErrUnsupported, plain}
		}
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
	if kind == nil && lasting.MatchString(reply.Message) {
		kind = vm.ErrInvalid
	}
	return &daemonError{kind, "libvirt: " + reply.Message}
}

func hasCode(err error, code golibvirt.ErrorNumber) bool {
	reply, ok := errors.AsType[golibvirt.Error](err)
	return ok && golibvirt.ErrorNumber(reply.Code) == code
}

// hasReply tells that the daemon answered with this error, as opposed to a failure of
// the connection.
func hasReply(err error) bool {
	_, ok := errors.AsType[golibvirt.Error](err)
	return ok
}
