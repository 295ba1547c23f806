//go:build e2e

package clients_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

func TestFenceRedfish(t *testing.T) {
	l := newLab(t, "2")
	const other = root + "/Systems/sim-1"
	fence := func(action string) (status int) {
		cmd := exec.Command("/usr/sbin/fence_redfish", "--ip", l.address.Hostname(), "--ipport", l.address.Port(), "--ssl-insecure",
			"--username", user, "--password", password, "--systems-uri", other, "--action", action)
		out, err := cmd.CombinedOutput()
		t.Logf("%s: %v %s", action, err, out)
		return cmd.ProcessState.ExitCode()
	}
	const statusOff = 2
	for _, step := range []struct {
		action string
		status int
		power  string
	}{{"status", statusOff, "Off"}, {"on", 0, "On"}, {"status", 0, "On"}, {"monitor", 0, "On"}, {"reboot", 0, "On"}, {"diag", 0, "On"}, {"off", 0, "Off"}} {
		if status := fence(step.action); status != step.status {
			t.Errorf("%s ended with %d, want %d", step.action, status, step.status)
		}
		l.Get(other).Has("PowerState", step.power)
	}
	l.Get(entries).Has("Members", "[]")
}

func TestRedfishtool(t *testing.T) {
	l := newLab(t, "1")
	for _, c := range []struct {
		args, prints string
		effect       effect
	}{
		{"versions", "/redfish/v1/", nil},
		{"root", "RedfishVersion", nil},
		{"Systems list", "/Systems/", nil},
		{"Systems -1 get", "PowerRestorePolicy", nil},
		{`Systems -1 patch {"PowerRestorePolicy":"AlwaysOn"}`, "", effect{system, "PowerRestorePolicy", "AlwaysOn"}},
		{"Systems -1 reset On", "", effect{system, "PowerState", "On"}},
		{"Systems -1 setAssetTag a", "", effect{system, "AssetTag", "a"}},
		{"Systems -1 setIndicatorLed Lit", "", effect{system, "IndicatorLED", "Lit"}},
		{"Systems -1 setBootOverride Once BiosSetup", "", effect{system, target, "BiosSetup"}},
		{"Systems -1 Processors list", "CPU0", nil},
		{"Systems -1 Inventory", "CPU0", nil},
		{"Systems -1 EthernetInterfaces list", "52:54:00", nil},
		{"Systems -1 SimpleStorage list", "virtio", nil},
		{"Systems -1 Logs list", "EventLog", nil},
		{"Chassis list", "/Chassis/", nil},
		{"Chassis -1 setAssetTag b", "", effect{chassis, "AssetTag", "b"}},
		{"Chassis -1 setIndicatorLed Lit", "", effect{chassis, "IndicatorLED", "Lit"}},
		{"Chassis -1 Power", "PowerSupplies", nil},
		{"Chassis -1 Thermal", "Fans", nil},
		{"Chassis -1 getPowerReading consumed", "180", nil},
		{"Chassis -1 setPowerLimit 300 LogEventOnly 50", "", effect{chassis + "/Power", "PowerControl/0/PowerLimit/LimitInWatts", "300"}},
		{"Chassis -1 Logs list", "EventLog", nil},
		{"Managers list", "/Managers/", nil},
		{"Managers -1 reset GracefulRestart", "", nil},
		{"Managers -1 setDateTime 2030-01-01T00:00:00+01:00", "", effect{manager, "DateTimeLocalOffset", "+01:00"}},
		{"Managers -1 setTimeOffset offset=+02:00", "", effect{manager, "DateTimeLocalOffset", "+02:00"}},
		{"Managers -1 NetworkProtocol", "NTP", nil},
		{"Managers -1 EthernetInterfaces list", "Management interface", nil},
		{"Managers -1 SerialInterfaces list", "Serial console", nil},
		{"Managers -1 Logs list", "EventLog", nil},
		{`AccountService patch {"AccountLockoutThreshold":0}`, "", nil},
		{"AccountService Roles list", "Operator", nil},
		{"AccountService adduser ann first-password Operator", "", effect{added, "UserName", "ann"}},
		{"AccountService setpassword ann second-password", "", nil},
		{"AccountService useradmin ann disable", "", effect{added, "Enabled", "false"}},
		{"AccountService setusername 1 bea", "", effect{added, "UserName", "bea"}},
		{"AccountService Accounts list", "bea", nil},
		{"AccountService deleteuser bea", "", effect{root + "/AccountService/Accounts", "Members@odata.count", "1"}},
		{"SessionService setSessionTimeout 900", "", effect{root + "/SessionService", "SessionTimeout", "900"}},
		{"SessionService login", "X-Auth-Token", nil},
		{"SessionService Sessions list", user, nil},
	} {
		t.Run(c.args, func(t *testing.T) {
			args := append([]string{"-r", l.address.Host, "-S", "Always", "-T", "120", "-u", user, "-p", password}, strings.Fields(c.args)...)
			if out := harness.Run(t, "redfishtool", args...); !strings.Contains(out, c.prints) {
				t.Errorf("want %s in %s", c.prints, out)
			}
			l := l
			l.T = t
			l.shows(c.effect)
		})
	}
}
