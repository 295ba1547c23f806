package ipmi

import (
	"regexp"
	"strconv"

	"github.com/vino-bmc/vino-bmc/internal/hardware"
	"github.com/vino-bmc/vino-bmc/vm"
)

func init() {
	const selfTestPassed = 0x55
	register(
		command{opcode: 0x0601, name: "Get Device ID", level: user, quiet: true, run: getDeviceID},
		command{opcode: 0x0602, name: "Cold Reset", level: administrator, writes: true, live: true, run: resetBMC},
		command{opcode: 0x0603, name: "Warm Reset", level: administrator, writes: true, live: true, run: resetBMC},
		command{opcode: 0x0604, name: "Get Self Test Results", level: user, run: always(selfTestPassed, 0)},
		command{opcode: 0x0608, name: "Get Device GUID", level: user, run: getGUID},
		command{opcode: 0x0637, name: "Get System GUID", level: user, run: getGUID},
	)
}

var majorMinor = regexp.MustCompile(`(\d+)(?:\.(\d+))?`)

func getDeviceID(r *request) ([]byte, error) {
	const (
		revision = 0x01
		ipmi20   = 0x02
		// A chassis, with a FRU, an event log, sensor records and sensors.
		functions = 0x8F
	)
	var major, minor int
	if parts := majorMinor.FindStringSubmatch(hardware.FirmwareVersion(r.machine, hardware.BMC)); parts != nil {
		major, _ = strconv.Atoi(parts[1]) // What is absent is zero, and what is too large is cut below.
		minor, _ = strconv.Atoi(parts[2])
	}
	major, minor = min(major, 127), min(minor, 99)
	reply := []byte{bmcAddress, revision, byte(major), byte(minor/10<<4 | minor%10), ipmi20, functions}
	reply = append(reply, le.AppendUint32(nil, r.opts.Vendor.ID)[:3]...)
	return append(reply, 0, 0, 0, 0, 0, 0), nil // The product's number, and an auxiliary version.
}

func getGUID(r *request) ([]byte, error) { return r.library.GUID[:], nil }

// resetBMC does what a client can see of a reset: its sessions end, and the power stays.
func resetBMC(r *request) ([]byte, error) {
	if _, err := r.enqueue("reset the manager", r.update(vm.Change{Settings: hardware.ResetSettings(r.machine)})); err != nil {
		return nil, err
	}
	r.session.ending = true
	r.endSessions(r.session)
	return nil, nil
}
