//go:build e2e

// Package install_test installs vino-bmc outside the checkout, as its users do.
package install_test

import (
	"debug/elf"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, elem ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(elem...))
	check(t, err)
	return string(data)
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%.2000s", part, text)
		}
	}
}

// runLab runs the README's lab in dir, for a user with an empty home.
func runLab(t *testing.T, binary, dir string) {
	t.Helper()
	home := t.TempDir()
	cmd := exec.Command(binary, "serve", "--simulate", "-f", "examples/lab.yaml")
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + home, "VINO_BMC_LISTEN=127.0.0.1:0"}
	server := harness.Start(t, cmd)

	client := redfishtest.Client{T: t, URL: server.URL, User: "admin", Password: "change-me"}
	systems := client.Get("/redfish/v1/Systems").Members()
	if len(systems) != 3 {
		t.Fatalf("the lab has the systems %v, want three", systems)
	}
	client.Post(systems[0]+"/Actions/ComputerSystem.Reset", `{"ResetType": "On"}`)
	client.Get(systems[0]).Has("PowerState", "On")
	contains(t, read(t, home, ".local/state/vino-bmc/simulated/manifests.yaml"), "kind: BareMetalHost")

	page, err := redfishtest.Plain.Get(server.URL + "/ui/")
	check(t, err)
	if page.Body.Close(); page.StatusCode != http.StatusOK {
		t.Errorf("the dashboard answers %s", page.Status)
	}
	if status := server.Stop(syscall.SIGTERM); status != 0 {
		t.Errorf("it exited with status %d", status)
	}
}

// TestFromAClone installs what is committed.
func TestFromAClone(t *testing.T) {
	clone, bin := t.TempDir(), t.TempDir()
	harness.Run(t, "git", "clone", "--quiet", "file://"+harness.Path(), clone)
	// With -trimpath, the build cache serves a copy in another place.
	harness.Run(t, "env", "-C", clone, "GOBIN="+bin, "CGO_ENABLED=0", "GOFLAGS=-trimpath", "go", "install", "./cmd/vino-bmc")

	binary := filepath.Join(bin, "vino-bmc")
	contains(t, harness.Run(t, binary, "version"), "commit "+harness.Run(t, "git", "-C", clone, "rev-parse", "HEAD")[:12])
	runLab(t, binary, clone)
}

func TestFromTheDebianPackage(t *testing.T) {
	dist, root := t.TempDir(), t.TempDir()
	harness.Run(t, "env", "DIST="+dist, "TARGETS=linux/"+runtime.GOARCH, "VERSION=v1.2.3-rc1", harness.Path("packaging", "dist"))
	harness.Run(t, "env", "-C", dist, "sha256sum", "--check", "SHA256SUMS")
	mustBeStatic(t, filepath.Join(dist, "vino-bmc-linux-"+runtime.GOARCH))

	check(t, os.MkdirAll(filepath.Join(root, "var/lib/dpkg"), 0o755))
	dpkg := func(args ...string) {
		t.Helper()
		harness.Run(t, "env", append([]string{"PATH=" + os.Getenv("PATH") + ":/usr/sbin:/sbin",
			"dpkg", "--root", root, "--log", filepath.Join(dist, "log"), "--force-not-root", "--force-script-chrootless"}, args...)...)
	}
	dpkg("--install", filepath.Join(dist, "vino-bmc_1.2.3~rc1_"+runtime.GOARCH+".deb"))

	binary := filepath.Join(root, "usr/bin/vino-bmc")
	contains(t, harness.Run(t, binary, "version"), "vino-bmc v1.2.3-rc1 (")
	contains(t, harness.Run(t, filepath.Join(root, "usr/bin/sushy-emulator"), "--help"), "--ssl-certificate")
	contains(t, harness.Run(t, filepath.Join(root, "usr/bin/vbmc"), "add", "--help"), "--libvirt-sasl-username")
	contains(t, harness.Run(t, filepath.Join(root, "usr/bin/vbmcd"), "--help"), "--foreground")
	runLab(t, binary, filepath.Join(root, "usr/share/doc/vino-bmc"))

	t.Run("completions", func(t *testing.T) {
		share := filepath.Join(root, "usr/share")
		contains(t, harness.Run(t, "bash", "-c", `. "$0" && complete -p vino-bmc`, share+"/bash-completion/completions/vino-bmc"), "vino-bmc")
		contains(t, read(t, share, "zsh/vendor-completions/_vino-bmc"), "#compdef vino-bmc")
		contains(t, read(t, share, "fish/vendor_completions.d/vino-bmc.fish"), "complete -c vino-bmc")
	})
	t.Run("service", func(t *testing.T) { checkService(t, root) })

	dpkg("--purge", "vino-bmc")
	for _, path := range []string{"usr", "lib", "etc"} {
		if _, err := os.Stat(filepath.Join(root, path)); err == nil {
			t.Errorf("the purge left /%s behind", path)
		}
	}
}

func mustBeStatic(t *testing.T, path string) {
	binary, err := elf.Open(path)
	check(t, err)
	defer binary.Close()
	if slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Errorf("%s needs a dynamic linker", path)
	}
}

// checkService has systemd judge the files, and runs the unit's command without systemd.
func checkService(t *testing.T, root string) {
	unit := filepath.Join(root, "lib/systemd/system/vino-bmc.service")
	// Its scale goes from 0 to 100, and a unit without hardening has 96.
	report, err := exec.Command("systemd-analyze", "security", "--offline=true", "--threshold=20", unit).CombinedOutput()
	if err != nil || strings.Contains(string(report), "ignoring") {
		t.Errorf("systemd-analyze: %v\n%s", err, report)
	}
	users, err := exec.Command("systemd-sysusers", "--root", root, "--dry-run").CombinedOutput()
	check(t, err)
	contains(t, string(users), "user 'vino-bmc'", "group 'libvirt'")

	hash, err := bcrypt.GenerateFromPassword([]byte("secret"), bcrypt.MinCost)
	check(t, err)
	htpasswd := filepath.Join(root, "etc/vino-bmc/htpasswd")
	check(t, os.WriteFile(htpasswd, append([]byte("admin:"), hash...), 0o600))
	defer os.Remove(htpasswd)

	var command []string
	env := []string{"VINO_BMC_SIMULATE=1", "VINO_BMC_LISTEN=127.0.0.1:0"}
	inRoot := strings.NewReplacer("=/", "="+root+"/", " /", " "+root+"/")
	for line := range strings.Lines(inRoot.Replace(read(t, unit) + read(t, root, "etc/default/vino-bmc"))) {
		if value, ok := strings.CutPrefix(line, "ExecStart="); ok {
			command = strings.Fields(value)
		} else if strings.HasPrefix(line, "VINO_BMC_") {
			env = append(env, strings.TrimSpace(line))
		}
	}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = env
	server := harness.Start(t, cmd)
	redfishtest.Client{T: t, URL: server.URL}.Do(http.MethodGet, "/redfish/v1/Systems/sim-0", "").Want(http.StatusUnauthorized)
	redfishtest.Client{T: t, URL: server.URL, User: "admin", Password: "secret"}.Get("/redfish/v1/Systems/sim-0")
}
