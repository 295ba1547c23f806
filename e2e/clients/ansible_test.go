//go:build e2e

package clients_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

// TestAnsiblePlaybook installs as public roles do, which join URIs with a slash too many.
func TestAnsiblePlaybook(t *testing.T) {
	l := newLab(t, "1")
	cmd := exec.Command("ansible-playbook", "-i", "localhost,", "testdata/install.yaml",
		"-e", "bmc="+l.address.Host+" user="+user+" password="+password+" image="+l.image)
	cmd.Env = append(os.Environ(), "HOME="+t.TempDir(), "LC_ALL=C.UTF-8")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	l.Get(cd).Has("Image", l.image)
	l.Get(system).Has("PowerState", "On", target, "Cd", enabled, "Disabled")
}

// module runs a command of a Redfish module as Ansible does, less the second
// that a playbook spends on packing it. more holds further arguments, in JSON.
func (l lab) module(name, category, command, more string) (output string, ok bool) {
	l.T.Helper()
	args := map[string]any{"baseuri": l.address.Host, "username": user, "password": password, "category": category, "command": command, "timeout": 120}
	if err := json.Unmarshal([]byte("{"+more+"}"), &args); err != nil {
		l.T.Fatal(err)
	}
	input, _ := json.Marshal(map[string]any{"ANSIBLE_MODULE_ARGS": args}) // It came from JSON.
	cmd := exec.Command("/usr/bin/python3", "-m", "ansible_collections.community.general.plugins.modules.redfish_"+name)
	cmd.Stdin = strings.NewReader(string(input))
	out, err := cmd.CombinedOutput()
	// redfish_info succeeds even if it found nothing, and says so inside.
	return string(out), err == nil && !strings.Contains(string(out), `"ret": false`)
}

func TestAnsibleReads(t *testing.T) {
	l := newLab(t, "1")
	l.Post(system+"/Actions/ComputerSystem.Reset", `{"ResetType":"On"}`)
	l.Do("POST", system+"/Storage/1/Volumes", `{"Name":"data","RAIDType":"RAID0","CapacityBytes":1048576}`).Want(201)
	l.Do("POST", root+"/SessionService/Sessions", `{"UserName":"`+user+`","Password":"`+password+`"}`).Want(201)
	for _, c := range [][3]string{ // a category, a command, and a part of its answer
		{"Systems", "GetSystemInventory", `"PowerState": "On"`},
		{"Systems", "GetCpuInventory", `"TotalCores"`},
		{"Systems", "GetMemoryInventory", `"CapacityMiB": 4096`},
		{"Systems", "GetNicInventory", "52:54:00:00:00:00"},
		{"Systems", "GetHealthReport", `"Health": "OK"`},
		{"Systems", "GetStorageControllerInventory", `"Status"`},
		{"Systems", "GetDiskInventory", `"CapacityBytes"`},
		{"Systems", "GetVolumeInventory", `"RAID0"`},
		{"Systems", "GetBiosAttributes", `"ProcTurboMode"`},
		{"Systems", "GetBootOrder", `"vda"`},
		{"Systems", "GetBootOverride", `"entries"`},
		{"Systems", "GetVirtualMedia", `"DVD"`},
		{"Chassis", "GetFanInventory", `"RPM"`},
		{"Chassis", "GetPsuInventory", `"AC"`},
		{"Chassis", "GetChassisPower", `"PowerConsumedWatts": 180`},
		{"Chassis", "GetChassisThermals", `"ReadingCelsius": 48`},
		{"Chassis", "GetChassisInventory", `"RackMount"`},
		{"Chassis", "GetHealthReport", `"Health": "OK"`},
		{"Accounts", "ListUsers", `"Administrator"`},
		{"Sessions", "GetSessions", `"UserName"`},
		{"Update", "GetFirmwareInventory", `"1.0.0"`},
		{"Update", "GetFirmwareUpdateCapabilities", `"HTTPS"`},
		{"Update", "GetSoftwareInventory", `"vino-bmc"`},
		{"Manager", "GetManagerNicInventory", `"Address": "127.0.0.1"`},
		{"Manager", "GetVirtualMedia", `"DVD"`},
		{"Manager", "GetLogs", "sim-0 is on."},
		{"Manager", "GetNetworkProtocols", l.address.Port()},
		{"Manager", "GetHealthReport", `"Health": "OK"`},
		{"Manager", "GetManagerInventory", `"BMC"`},
		{"Systems", "GetPsuInventory", `"redfish_facts"`},
	} {
		if out, ok := l.module("info", c[0], c[1], ""); !ok || !strings.Contains(out, c[2]) {
			t.Errorf("%s %s: want %s in %s", c[0], c[1], c[2], out)
		}
	}
}

// ansibleWrite is a command, its further arguments and what it must do.
type ansibleWrite struct {
	module, category, command, more string
	effect                          effect
}

func (l lab) writes(list []ansibleWrite) {
	l.T.Helper()
	for _, w := range list {
		if out, ok := l.module(w.module, w.category, w.command, w.more); !ok {
			l.T.Errorf("%s %s: %s", w.category, w.command, out)
		}
		l.shows(w.effect)
	}
}

func TestAnsibleChangesASystem(t *testing.T) {
	l := newLab(t, "1")
	const settings, turbo = system + "/Bios/Settings", `"bios_attributes": {"ProcTurboMode": "Disabled"}`
	on, off := effect{system, "PowerState", "On"}, effect{system, "PowerState", "Off"}
	media := `"virtual_media": {"image_url": "` + l.image + `", "media_types": ["CD"]}`
	l.writes([]ansibleWrite{
		{"config", "Systems", "SetBiosAttributes", turbo, effect{settings, "Attributes/ProcTurboMode", "Disabled"}},
		{"command", "Systems", "PowerOn", "", on},
		{"command", "Systems", "VerifyBiosAttributes", turbo, nil},
		{"config", "Systems", "SetBiosDefaultSettings", "", effect{settings, "Attributes/ProcTurboMode", "Enabled"}},
		{"command", "Systems", "PowerForceRestart", "", on},
		{"command", "Systems", "PowerGracefulRestart", "", on},
		{"command", "Systems", "PowerForceOff", "", off},
		{"command", "Systems", "PowerReboot", "", on},
		{"command", "Systems", "PowerGracefulShutdown", "", off},
		{"command", "Systems", "SetOneTimeBoot", `"bootdevice": "BiosSetup"`, effect{system, target, "BiosSetup", enabled, "Once"}},
		{"command", "Systems", "SetOneTimeBoot", `"bootdevice": "UefiBootNext", "boot_next": "sda"`, effect{system, target, "UefiBootNext", "Boot/BootNext", "sda"}},
		{"command", "Systems", "EnableContinuousBootOverride", `"bootdevice": "Pxe"`, effect{system, target, "Pxe", enabled, "Continuous"}},
		{"command", "Systems", "DisableBootOverride", "", effect{system, enabled, "Disabled"}},
		{"config", "Systems", "SetBootOrder", `"boot_order": ["vda"]`, effect{system, "Boot/BootOrder", `["vda"]`}},
		{"config", "Systems", "SetBootOrder", `"boot_order": ["sda", "vda"]`, effect{system, "Boot/BootOrder", `["sda","vda"]`}},
		{"config", "Systems", "SetDefaultBootOrder", "", effect{system, "Boot/BootOrder", `["vda"]`}},
		{"config", "Systems", "EnableSecureBoot", "", effect{system + "/SecureBoot", "SecureBootEnable", "true"}},
		{"command", "Systems", "IndicatorLedOn", "", effect{system, "IndicatorLED", "Lit"}},
		{"command", "Systems", "IndicatorLedBlink", "", effect{system, "IndicatorLED", "Blinking"}},
		{"command", "Systems", "IndicatorLedOff", "", effect{system, "IndicatorLED", "Off"}},
		{"command", "Chassis", "IndicatorLedOn", "", effect{chassis, "IndicatorLED", "Lit"}},
		{"command", "Chassis", "IndicatorLedBlink", "", effect{chassis, "IndicatorLED", "Blinking"}},
		{"command", "Chassis", "IndicatorLedOff", "", effect{chassis, "IndicatorLED", "Off"}},
		{"command", "Systems", "VirtualMediaInsert", media, effect{cd, "Image", l.image}},
		{"command", "Systems", "VirtualMediaEject", media, effect{cd, "Inserted", "false"}},
		{"command", "Manager", "VirtualMediaInsert", media, effect{cd, "Image", l.image}},
		{"command", "Manager", "VirtualMediaEject", media, effect{cd, "Inserted", "false"}},
		{"command", "Manager", "ClearLogs", "", effect{entries, "Members", "[]"}},
	})
}

func TestAnsibleChangesTheBMC(t *testing.T) {
	l := newLab(t, "1")
	const ann, sessions = `"account_username": "ann"`, root + "/SessionService/Sessions"
	l.writes([]ansibleWrite{
		{"command", "Accounts", "AddUser", ann + `, "account_password": "first password", "roleid": "Operator"`, effect{added, "UserName", "ann"}},
		{"command", "Accounts", "DisableUser", ann, effect{added, "Enabled", "false"}},
		{"command", "Accounts", "EnableUser", ann, effect{added, "Enabled", "true"}},
		{"command", "Accounts", "UpdateUserRole", ann + `, "roleid": "ReadOnly"`, effect{added, "RoleId", "ReadOnly"}},
		{"command", "Accounts", "UpdateUserPassword", ann + `, "account_password": "second password"`, nil},
		{"command", "Sessions", "CreateSession", `"username": "ann", "password": "second password"`, effect{sessions, "Members@odata.count", "1"}},
		{"command", "Sessions", "ClearSessions", "", effect{sessions, "Members", "[]"}},
		{"command", "Accounts", "UpdateUserName", ann + `, "account_updatename": "bea"`, effect{added, "UserName", "bea"}},
		{"command", "Accounts", "DeleteUser", `"account_username": "bea"`, effect{root + "/AccountService/Accounts", "Members@odata.count", "1"}},
		{"command", "Accounts", "UpdateAccountServiceProperties", `"account_properties": {"AccountLockoutThreshold": 0}`, nil},
		{"config", "Sessions", "SetSessionService", `"sessions_config": {"SessionTimeout": 900}`, effect{root + "/SessionService", "SessionTimeout", "900"}},
		{"config", "Manager", "SetNetworkProtocols", `"network_protocols": {"NTP": {"ProtocolEnabled": true}}`, effect{manager + "/NetworkProtocol", "NTP/ProtocolEnabled", "true"}},
		{"config", "Manager", "SetManagerNic", `"nic_config": {"HostName": "bmc-0"}`, effect{manager + "/EthernetInterfaces/1", "HostName", "bmc-0"}},
		{"command", "Manager", "GracefulRestart", "", nil},
		{"command", "Manager", "PowerGracefulRestart", "", nil},
		{"command", "Manager", "PowerForceRestart", "", nil},
		{"command", "Manager", "PowerReboot", "", nil},
		{"command", "Manager", "PowerOn", "", nil},
		{"command", "Update", "SimpleUpdate", `"update_image_uri": "` + l.image + `", "update_targets": ["` + manager + `"]`, nil},
	})
	harness.Eventually(t, "the update", func() bool { return l.Get(manager).Text("FirmwareVersion") == "1.1.0" })
	task := `"update_handle": "` + l.Get(root + "/TaskService/Tasks").Members()[0] + `"`
	session := l.Do("POST", sessions, `{"UserName":"`+user+`","Password":"`+password+`"}`).Want(201).Header.Get("Location")
	l.writes([]ansibleWrite{
		{"info", "Update", "GetUpdateStatus", task, nil},
		{"command", "Update", "PerformRequestedOperations", task, nil},
		{"command", "Sessions", "DeleteSession", `"session_uri": "` + session + `"`, effect{sessions, "Members", "[]"}},
	})
}
