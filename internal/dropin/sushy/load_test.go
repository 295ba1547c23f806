package sushy_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/dropin/sushy"
	"github.com/vino-bmc/vino-bmc/redfish"
)

// summary is all that a configuration says outside the Redfish tree.
func summary(c *sushy.Config) string {
	return strings.Join(strings.Fields(fmt.Sprintln(c.Listen, c.CertFile, c.KeyFile, c.Auth.File, c.LibvirtURI, c.Fleet.MediaPool, c.Fake)), " ")
}

func TestSamples(t *testing.T) {
	for name, want := range map[string]string{
		"ci-systemd.conf":    "[::]:9140 /etc/bmc/.htpasswd qemu:///system ci-media false",
		"fake-scale.conf.py": "127.0.0.1:8000 qemu:///system default true",
		"ztp-lab.conf":       "127.0.0.1:9100 qemu:///system default false",
		"metal3-container.conf.py": "127.0.0.1:8000 /root/sushy/bmc.crt /root/sushy/bmc.key /root/sushy/htpasswd " +
			"qemu+ssh://lab@[2001:db8:7::1]/session?socket=/run/user/1001/libvirt/libvirt-sock&keyfile=/root/ssh/lab_key&no_verify=1&no_tty=1 default false",
	} {
		t.Run(name, func(t *testing.T) {
			clean := string(must(os.ReadFile(sample("sushy-configs", name))))
			for _, text := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), strings.TrimSpace(clean), clean + "  "} {
				config := loadText(t, text)
				equal(t, "the configuration", summary(config), want)
				equal(t, "open", config.Auth.Open, config.Auth.File == "")
			}
		})
	}
}

func TestPrecedence(t *testing.T) {
	env := environment{"SUSHY_EMULATOR_CONFIG": file(t, "S_LISTEN_IP = '::1'\nS_LISTEN_PORT = 1\nS_STORAGE_POOL = 'a'\nS_LIBVIRT_URI = 'a:///a'")}
	second := file(t, "S_LISTEN_PORT = 2\nS_STORAGE_POOL = 'b'")
	args := []string{"--storage-pool", "c", "--config", second, "--libvirt-uri", "c:///c"}
	equal(t, "the result", summary(load(t, env, args...)), "[::1]:2 c:///c c false")

	env["SUSHY_EMULATOR_LIBVIRT_URL"] = "old:///name"
	equal(t, "the URI", load(t, env, args...).LibvirtURI, "old:///name")
	env["SUSHY_EMULATOR_LIBVIRT_URI"] = "new:///name"
	equal(t, "the URI", load(t, env, args...).LibvirtURI, "new:///name")

	unread := environment{"SUSHY_EMULATOR_FAKE_DRIVER": "True", "SUSHY_EMULATOR_LISTEN_PORT": "1", "OS_CLOUD": "lab"}
	equal(t, "the result", summary(load(t, unread)), "127.0.0.1:8000 qemu:///system default false")

	if !load(t, nil, "--fake", "--config", file(t, "S_OS_CLOUD = 'lab'")).Fake {
		t.Error("the fake driver does not come before OpenStack")
	}
}

func TestTheImagesAddressIsOnlyADefault(t *testing.T) {
	env := environment{"VINO_BMC_DEFAULT_LISTEN_IP": "::"}
	for text, want := range map[string]string{
		"S_LISTEN_IP='127.0.0.2'":                     "127.0.0.2:8000",
		"\ufeffSUSHY_EMULATOR_LISTEN_IP\t= '::1'\r\n": "[::1]:8000",
		"S_LISTEN_IP = None":                          "127.0.0.1:8000",
		"S_LISTEN_IP = ''":                            "127.0.0.1:8000",
		"'''\nS_LISTEN_IP = '::1'\n'''":               "[::]:8000",
	} {
		equal(t, text, load(t, env, "--config", file(t, text)).Listen, want)
	}
	equal(t, "with a flag", load(t, env, "-i", "::1").Listen, "[::1]:8000")
	env["SUSHY_EMULATOR_CONFIG"] = file(t, "S_LISTEN_IP = '::1'")
	equal(t, "with the variable's file", load(t, env).Listen, "[::1]:8000")
}

func TestFlagSpellings(t *testing.T) {
	for _, line := range []string{
		"--interface :: --port 1 --ssl-certificate c --ssl-key k --storage-pool p --feature-set vmedia --fake --debug",
		"-i :: -p 1 --ssl-certificate=c --ssl-key=k --storage-pool=p --feature-set=vmedia --fake --debug",
		"-i:: -p9 -p1 --ssl-c c --ssl-k=k --st p --fe vmedia --fa --d --config= --libvirt-uri=",
	} {
		config := load(t, nil, strings.Fields(line)...)
		equal(t, line, summary(config), "[::]:1 c k qemu:///system p true")
		equal(t, "debug", config.Debug, true)
		equal(t, "the feature set", config.Redfish.Profile.Features, redfish.FeaturesVirtualMedia)
	}
}

func TestBadFlags(t *testing.T) {
	for line, want := range map[string]string{
		"--f":                         "--f could be --feature-set or --fake",
		"--bogus":                     "unknown flag: --bogus",
		"conf.py":                     `unexpected argument "conf.py"`,
		"--port":                      "needs an argument",
		"--config --debug":            "--config needs a value",
		"--port http":                 "--port: SUSHY_EMULATOR_LISTEN_PORT must be a whole number from 0 to 65535",
		"--feature-set most":          "not one of full, vmedia, minimum",
		"--fake --libvirt-uri x:///y": "--libvirt-uri and --fake exclude each other",
	} {
		if _, err := sushy.Load(strings.Fields(line), environment{}.get); !errors.Is(err, sushy.ErrUsage) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a usage error with %q", line, err, want)
		}
	}
}

func TestPythonLiterals(t *testing.T) {
	for text, want := range map[string]string{
		`S_STORAGE_POOL = U'a' "b" r'\n' # c = (`:                                                                          `ab\n`,
		`S_STORAGE_POOL = 'caf\u00e9 \x41 1_0 [ #'`:                                                                        "café A 1_0 [ #",
		"S_STORAGE_POOL = '''it's\n(1_0'''":                                                                                "it's\n(1_0",
		"S_STORAGE_POOL = \\\n  ('a'\n  'b')":                                                                              "ab",
		"'''A docstring.'''\nS_STORAGE_POOL = X = b'a'; Y = 1":                                                             "a",
		"S_STORAGE_POOL = 'a'\nS_STORAGE_POOL = 'b'":                                                                       "b",
		"# -*- coding: latin-1 -*- \xe9\nS_STORAGE_POOL = 'a'":                                                             "a",
		"X = [-1, +2.5, 1e9, 0x1F, 0o7, 1_000, 2j, 99999999999999999999999, {1, 2}, (), {(1, 'a'): None},]":                "default",
		"from __future__ import annotations\nimport os.path as p, sys\nfrom a import (b,\n C)\npass\nS_STORAGE_POOL = 'a'": "a",
		"": "default",
	} {
		equal(t, text, loadText(t, text).Fleet.MediaPool, want)
	}
	for _, port := range []string{"8_001", "+8001", "0x1f41", "'8001'", "8001.0"} {
		equal(t, port, loadText(t, "S_LISTEN_PORT = "+port).Listen, "127.0.0.1:8001")
	}
}

func TestRefusedFiles(t *testing.T) {
	const (
		code = "line 2: only NAME = literal is accepted"
		fake = "S_FAKE_DRIVER = True\nS_FAKE_SYSTEMS = "
		item = "'uuid': '7c1d2e90-55aa-4b10-9c3e-0000000000f0', 'name': 'a'"
	)
	for text, want := range map[string]string{
		"import os; X = os.sep":                            code,
		"from lab import *":                                "line 2: settings cannot be imported",
		"from lab import SUSHY_EMULATOR_AUTH_FILE":         "line 2: settings cannot be imported",
		"from lab import a, b as SUSHY_EMULATOR_AUTH_FILE": "line 2: settings cannot be imported",
		"X = os.environ['secret']":                         code,
		"x = open('secret')":                               code,
		"if True:\n  X = 1":                                code,
		"X = 'a' + 'secret'":                               code,
		"X = --1":                                          code,
		"X += 1":                                           code,
		"X, Y = 1, 2":                                      code,
		"X['a'] = 1":                                       code,
		"X = [\n  1,\n  [y for y in []]]":                  "line 4: only NAME = literal",
		"X = secret":                                       "line 2: a name is not a literal",
		"X = true":                                         "line 2: Python has no true; write True",
		"X = \nY = 1":                                      "line 2: this is not NAME = a Python literal; the value is missing",
		"\x1b[0mX = 1":                                     "line 2: there is a control character",
		"X = f'{secret}'":                                  "line 2: this is not NAME = a Python literal",
		"X = 'secret\nY = 1":                               "line 2: this is not NAME",
		"X = 127.0.0.1":                                    "line 2: this is not NAME = a Python literal; text needs quotes",
		"X = “secret”":                                     "line 2: this is not NAME = a Python literal; check for typographic quotes",
		"  X = 1":                                          "line 2: this is not NAME = a Python literal; a setting must not be indented",
		"X = {\n'a': 1,\nY = 2":                            "line 2: '{' is never closed",
		"X = " + strings.Repeat("[", 100_000):              "line 2: brackets are nested more than 50 deep",
		"#" + strings.Repeat(" ", 8<<20):                   "larger than the limit",

		"S_OS_CLOUD = 'lab'":                              "line 2: SUSHY_EMULATOR_OS_CLOUD selects the OpenStack back end",
		"S_IRONIC_CLOUD = 'lab'":                          "line 2: SUSHY_EMULATOR_IRONIC_CLOUD selects the Ironic back end",
		"S_LISTEN_PORT = -1":                              "line 2: SUSHY_EMULATOR_LISTEN_PORT must be a whole number",
		"S_AUTH_FILE = True":                              "line 2: SUSHY_EMULATOR_AUTH_FILE must be a string",
		"S_FEATURE_SET = 'most'":                          `is "most", which is not one of full, vmedia, minimum`,
		"S_VIRTUAL_MEDIA_IP_FAMILY = 5":                   "not one of 4, 6",
		"S_ALLOWED_INSTANCES = 'a'":                       "must be a list",
		"S_CHASSIS = [\n{'Id': 'a'}]":                     `line 3: SUSHY_EMULATOR_CHASSIS[0] lacks "UUID"`,
		"S_INDICATOR_LEDS = {'a': 'Red'}":                 "not one of Lit, Off, Blinking",
		"S_DRIVES = {'a': []}":                            "a key of SUSHY_EMULATOR_DRIVES must be a pair",
		fake + "[{'uuid': 'a', 'name': 'a'}]":             `line 3: SUSHY_EMULATOR_FAKE_SYSTEMS[0][uuid] is "a", which is not a UUID`,
		fake + "[{" + item + "}, {" + item + "}]":         "[1] has the uuid or the name of an earlier system",
		fake + "[{" + item + ", 'nics': [{'mac': 'x'}]}]": "not a MAC address",
	} {
		_, err := sushy.Load([]string{"--config", file(t, "OK = 1\n"+text)}, environment{}.get)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}

func TestWarnings(t *testing.T) {
	for text, want := range map[string]string{
		"S_OS_VMEDIA_DELAY_EJECT = True\nFAKE_IPA_API_URL = ''\nhelper = 1": "",
		"S_AUTH_FILE = None":                                      "authentication is off",
		"S_LISTEN_PROT = 1":                                       "line 2: SUSHY_EMULATOR_LISTEN_PROT has no effect",
		"sushy_emulator_listen_port = 1":                          "keys are in upper case",
		"S_SSL_CERT = 'a'":                                        "no effect without SUSHY_EMULATOR_SSL_KEY",
		"S_IGNORE_BOOT_DEVICE = 'False'":                          "counts as True",
		"S_BOOT_LOADER_MAP = {'Legacy': {'x86_64': '/bios.bin'}}": "only UEFI takes a loader",
	} {
		config := loadText(t, "S_AUTH_FILE = 'users'\n"+text)
		if got := strings.Join(config.Warnings, "\n"); !strings.Contains(got, want) || len(config.Warnings) != min(len(want), 1) {
			t.Errorf("%s: warned %q, want %q", text, got, want)
		}
		equal(t, "the certificate", config.CertFile, "")
	}
	equal(t, "a warning of an empty file", strings.HasSuffix(loadText(t, "").Warnings[0], "sets nothing"), true)
}

func TestStateDir(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	named := filepath.Join(t.TempDir(), "new")
	text := fmt.Sprintf("S_STATE_DIR = %q\n", named)
	equal(t, "the directory", must(loadText(t, text+"S_NO_MEMOIZE = True").StateDir()), "")
	equal(t, "the directory", must(loadText(t, text).StateDir()), named)
	must(os.Stat(named))

	home, xdg := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_STATE_HOME", xdg)
	equal(t, "the default", must(load(t, nil).StateDir()), xdg+"/vino-bmc/sushy-emulator")
	t.Setenv("XDG_STATE_HOME", "")
	equal(t, "the default", must(load(t, nil).StateDir()), home+"/.local/state/vino-bmc/sushy-emulator")

	t.Setenv("HOME", os.DevNull)
	dir := must(load(t, nil).StateDir())
	equal(t, "the default's parent", filepath.Dir(dir), os.TempDir())
	check(t, os.Chmod(dir, 0o777))
	if _, err := load(t, nil).StateDir(); err == nil {
		t.Error("a directory that others can write to was accepted")
	}
}

func FuzzLoad(f *testing.F) {
	for _, path := range must(filepath.Glob(sample("sushy-configs", "*"))) {
		f.Add(must(os.ReadFile(path)))
	}
	f.Add([]byte("X = (1_0, '''a''', -2j, {1}, b'\\x00')\nimport os"))
	path, located := filepath.Join(f.TempDir(), "conf.py"), regexp.MustCompile(`conf\.py: line [1-9]`)
	f.Fuzz(func(t *testing.T, text []byte) {
		check(t, os.WriteFile(path, text, 0o600))
		if _, err := sushy.Load([]string{"--config", path}, environment{}.get); err != nil && !located.MatchString(err.Error()) {
			t.Errorf("the error names no line: %v", err)
		}
	})
}
