package ipmi_test

import (
	"fmt"
	"net"
	"runtime"
	"strings"
	"testing"

	"github.com/bougou/go-ipmi/pkg/client"
	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/vino-bmc/vino-bmc/internal/bmc/ipmi"
	"github.com/vino-bmc/vino-bmc/vm"
)

func TestOnlyTheAccountLogsIn(t *testing.T) {
	l := newLab(t, setup{})
	for _, version := range versions {
		for _, wrong := range []ipmi.Account{{User: "admin", Password: "wrong"}, {User: "other", Password: "secret"}, {User: "admin"}, {}} {
			if _, err := dial(t, l.endpoint.Addr(), version, wrong, types.PrivilegeLevelAdministrator); err == nil {
				t.Errorf("%s: %v logged in", version, wrong)
			}
		}
		// A client that is killed leaves its session behind.
		for range 10 {
			l.login(version).expect(status, off)
		}
	}
}

func TestALongPasswordIsNeverCut(t *testing.T) {
	long := ipmi.Account{User: "admin", Password: "exactly-twenty-bytes"}
	l := newLab(t, setup{account: long})
	_, err := dial(t, l.endpoint.Addr(), client.InterfaceLanplus, long, types.PrivilegeLevelUser)
	check(t, err)
	for _, version := range versions {
		if _, err := dial(t, l.endpoint.Addr(), version, ipmi.Account{User: "admin", Password: long.Password[:16]}, types.PrivilegeLevelUser); err == nil {
			t.Errorf("%s: the start of the password logged in", version)
		}
	}
}

func TestAccountsThatClientsCannotUseAreRefused(t *testing.T) {
	for _, a := range [][2]string{{"", "p"}, {"u", ""}, {strings.Repeat("u", 17), "p"}, {"u", strings.Repeat("p", 21)}, {"u", "p\x00"}} {
		if (ipmi.Account{User: a[0], Password: a[1]}).Check() == nil {
			t.Errorf("%q is accepted", a)
		}
	}
}

func TestPrivileges(t *testing.T) {
	l := newLab(t, setup{})
	for _, version := range versions {
		s, err := dial(t, l.endpoint.Addr(), version, account, types.PrivilegeLevelUser)
		check(t, err)
		s.expect(status, off, powerOn, "D4", "00 08 05 80 04 00 00 00", "D4", "00 04", "D4", clearLog, "D4",
			activateSerial, "D4", "06 44 01 02", "D4", "06 3B 04", "81")
		s, err = dial(t, l.endpoint.Addr(), version, account, types.PrivilegeLevelOperator)
		check(t, err)
		s.expect(powerOff, "00", "06 02", "D4")
		// Nothing changes the account.
		l.login(version).expect("06 47 02 00", "C1", "06 45 02", "C1")
	}
}

func TestNothingRunsWithoutALogin(t *testing.T) {
	l := newLab(t, setup{})
	conn, answer := l.socket(), make([]byte, 100)
	powerOn := "\x20\x00\xE0\x81\x00\x02\x01\x7C"
	for _, header := range []string{"\x00" + "\x00\x00\x00\x00\x00\x00\x00\x00" + "\x08", "\x06\x00" + "\x00\x00\x00\x00\x00\x00\x00\x00" + "\x08\x00"} {
		_, err := conn.Write([]byte("\x06\x00\xFF\x07" + header + powerOn))
		check(t, err)
		n, err := conn.Read(answer)
		if check(t, err); answer[n-2] != 0xD4 {
			t.Errorf("the answer is % X", answer[:n])
		}
	}
	l.wantActions()
}

func TestARepeatRunsOnce(t *testing.T) {
	for _, version := range versions {
		t.Run(string(version), func(t *testing.T) {
			l := newLab(t, setup{})
			tap := l.tap()
			s, err := dial(t, tap.near.LocalAddr().(*net.UDPAddr), version, account, types.PrivilegeLevelAdministrator)
			check(t, err)
			s.expect(powerOn, "00", reset, "00")
			recorded, other := tap.lastPacket(), l.socket()
			for _, between := range []string{reset, status} {
				_, err := other.Write(recorded)
				check(t, err)
				s.ask(between)
			}
			_, err = other.Write(recorded)
			check(t, err)
			s.expect(status, on, reset, "00") // After another command, it is a new request.
			l.wantActions(vm.ActionOn, vm.ActionForceRestart, vm.ActionForceRestart)
		})
	}
}

func TestAWildcardAnswersFromTheDialledAddress(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has more than one loopback address")
	}
	for _, address := range []string{"0.0.0.0:0", "[::]:0"} {
		t.Run(address, func(t *testing.T) {
			l := newLab(t, setup{address: address})
			s, err := dial(t, &net.UDPAddr{IP: net.IPv4(127, 0, 0, 9), Port: l.endpoint.Addr().Port}, client.InterfaceLanplus, account, types.PrivilegeLevelOperator)
			check(t, err)
			s.expect("0C 02 01 03 00 00", "00 11 7F 00 00 09")
		})
	}
}

func TestAResetEndsTheSessions(t *testing.T) {
	l := newLab(t, setup{})
	const warmReset, channelInfo, oneSession = "06 03", "06 42 01", "00 01 04 01 81 F2 1B 00 00 00"
	for _, version := range versions {
		l.login(version)
		s := l.login(version)
		s.expect(warmReset, "00")
		check(t, s.Close(t.Context()))
		l.login(version).expect(channelInfo, oneSession)
	}
}

func TestIdleSessionsEnd(t *testing.T) {
	l := newLab(t, setup{})
	const channelInfo, sessions = "06 42 01", "00 01 04 01 8%d F2 1B 00 00 00"
	var inUse []session
	for _, version := range versions {
		l.login(version)
		inUse = append(inUse, l.login(version))
	}
	l.seconds.Store(59)
	for _, s := range inUse {
		s.expect(channelInfo, fmt.Sprintf(sessions, 4))
	}
	l.seconds.Store(61)
	eventually(t, "the idle sessions to end", func() bool { return inUse[0].ask(channelInfo) == fmt.Sprintf(sessions, 2) })
	inUse[1].expect(status, off)
}
