package ipmi

import "github.com/vino-bmc/vino-bmc/internal/hardware"

func init() {
	const alwaysOpenWithoutAlerts = 0x22
	register(
		command{opcode: 0x0641, name: "Get Channel Access", level: user, size: 2, run: onLAN(always(alwaysOpenWithoutAlerts, byte(administrator)))},
		command{opcode: 0x0642, name: "Get Channel Info", level: user, size: 1, run: onLAN(getChannelInfo)},
		command{opcode: 0x0644, name: "Get User Access", level: operator, size: 2, run: onLAN(getUserAccess)},
		command{opcode: 0x0646, name: "Get User Name", level: operator, size: 1, run: getUserName},
		command{opcode: 0x0C02, name: "Get LAN Configuration Parameters", level: operator, size: 2, run: onLAN(getLANParameter)},
	)
}

const (
	lanChannel  = 0x01
	thisChannel = 0x0E

	// The standard gives the first user slot no name.
	anonymousSlot = 1
	accountSlot   = 2
)

// onLAN is for a command that starts with a channel's number. There is only one.
func onLAN(run func(*request) ([]byte, error)) func(*request) ([]byte, error) {
	return func(r *request) ([]byte, error) {
		if channel := r.data[0] & 0x0F; channel != lanChannel && channel != thisChannel {
			return nil, codeInvalidField.because("there is no channel %d", channel)
		}
		return run(r)
	}
}

func getChannelInfo(r *request) ([]byte, error) {
	const ethernet, ipmb, multiSession = 0x04, 0x01, 0x80
	// 7154, or 0x1BF2, is the enterprise number of the IPMI forum.
	return []byte{lanChannel, ethernet, ipmb, multiSession | byte(min(len(r.sessions), maxSessions)), 0xF2, 0x1B, 0, 0, 0}, nil
}

func getUserAccess(r *request) ([]byte, error) {
	const slots, enabled, disabled, mayMessage, noAccess = 2, 0x40, 0x80, 0x10, 0x0F
	// The number of slots, this one's state with the count of enabled ones, and the count of fixed names.
	switch r.data[1] & 0x3F {
	case anonymousSlot:
		return []byte{slots, disabled | 1, slots, noAccess}, nil
	case accountSlot:
		return []byte{slots, enabled | 1, slots, mayMessage | byte(administrator)}, nil
	}
	return nil, codeInvalidField
}

func getUserName(r *request) ([]byte, error) {
	switch r.data[0] & 0x3F {
	case anonymousSlot:
		return padded(""), nil
	case accountSlot:
		return padded(r.account.User), nil
	}
	return nil, codeInvalidField
}

// getLANParameter knows the address that was dialled. The network around it is the host's, and reads as unset.
func getLANParameter(r *request) ([]byte, error) {
	const revision, static = 0x11, 1
	address, authTypes := make([]byte, 4), byte(0)
	copy(address, r.route.local.To4())
	if r.speaks15() {
		authTypes = 0x04 // MD5
	}
	value, ok := map[byte][]byte{
		0:  {0}, // no change is in progress
		1:  {authTypes},
		3:  address,
		4:  {static},
		5:  hardware.ManagerMAC(r.machine),
		6:  make([]byte, 4), // subnet mask
		12: make([]byte, 4), // gateway
	}[r.data[1]]
	if !ok {
		return nil, codeUnknownParameter
	}
	return append([]byte{revision}, value...), nil
}
