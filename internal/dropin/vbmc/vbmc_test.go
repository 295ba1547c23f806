package vbmc_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bougou/go-ipmi/pkg/client"

	"github.com/vino-bmc/vino-bmc/internal/dropin/vbmc"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

// lab is a daemon whose libvirt is simulated. The URI "silent" never answers.
type lab struct {
	vbmc.Settings
	t    *testing.T
	host *sim.Host
	stop func()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newLab(t *testing.T) *lab {
	t.Parallel()
	dir := t.TempDir()
	l := &lab{t: t, host: sim.New(sim.Options{Machines: 3})}
	l.ConfigDir, l.PIDFile = filepath.Join(dir, "conf"), filepath.Join(dir, "pid")
	return l
}

func (l *lab) options(ready func()) vbmc.Options {
	return vbmc.Options{Settings: l.Settings, Ready: ready, Connect: func(ctx context.Context, uri string) (vm.Hypervisor, error) {
		if uri == "silent" {
			<-ctx.Done()
		}
		return l.host, ctx.Err()
	}}
}

func (l *lab) start() *lab {
	l.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	ready, ended := make(chan struct{}), make(chan error, 1)
	go func() { ended <- vbmc.Serve(ctx, l.options(func() { close(ready) })) }()
	select {
	case err := <-ended:
		l.t.Fatal(err)
	case <-ready:
	}
	l.stop = sync.OnceFunc(func() {
		cancel()
		check(l.t, <-ended)
	})
	l.t.Cleanup(l.stop)
	return l
}

func (l *lab) send(verb string, names ...string) (vbmc.Table, error) {
	return vbmc.Send(l.t.Context(), l.Settings, vbmc.Request{Verb: verb, Names: names})
}

// run returns a command's rows, as -f value prints them.
func (l *lab) run(verb string, names ...string) string {
	l.t.Helper()
	table, err := l.send(verb, names...)
	check(l.t, err)
	text, err := table.Text(vbmc.Style{Format: "value"})
	check(l.t, err)
	return text
}

func (l *lab) add(domain string, port int, edit func(*vbmc.Config)) error {
	c := vbmc.Defaults
	if c.Domain, c.Address, c.Port = domain, "127.0.0.1", port; edit != nil {
		edit(&c)
	}
	_, err := vbmc.Send(l.t.Context(), l.Settings, vbmc.Request{Verb: "add", Config: c})
	return err
}

func (l *lab) write(name, text string) string {
	path := filepath.Join(l.ConfigDir, name, "config")
	check(l.t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(l.t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func (l *lab) awaitListed(row string) {
	l.t.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(l.run("list"), row); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			l.t.Fatalf("no %q in:\n%s", row, l.run("list"))
		}
	}
}

func takePort(t *testing.T) (port int, free func() error) {
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	return conn.LocalAddr().(*net.UDPAddr).Port, conn.Close
}

func freePort(t *testing.T) int {
	port, free := takePort(t)
	check(t, free())
	return port
}

func answersPing(t *testing.T, port int) bool {
	conn, err := net.Dial("udp", "127.0.0.1:"+strconv.Itoa(port))
	check(t, err)
	defer conn.Close()
	check(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err = conn.Write([]byte("\x06\x00\xFF\x06\x00\x00\x11\xBE\x80\x07\x00\x00"))
	check(t, err)
	_, err = conn.Read(make([]byte, 64))
	return err == nil
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("the error is %v, want %q", err, text)
	}
}

func wantPrivate(t *testing.T, path string) {
	t.Helper()
	info, err := os.Stat(path)
	if check(t, err); info.Mode()&0o077 != 0 {
		t.Errorf("%s has the mode %v", path, info.Mode())
	}
}

func TestLifeOfABMC(t *testing.T) {
	l := newLab(t).start()
	ports := []int{freePort(t), freePort(t)}
	for i, port := range ports {
		check(t, l.add(fmt.Sprint("sim-", i), port, nil))
	}
	wantPrivate(t, filepath.Join(l.ConfigDir, "sim-0", "config"))
	wantPrivate(t, filepath.Join(l.ConfigDir, ".vbmcd.sock"))
	want := func(statuses ...string) {
		t.Helper()
		for i, status := range statuses {
			if list := l.run("list"); !strings.Contains(list, fmt.Sprintf("sim-%d %s 127.0.0.1 %d\n", i, status, ports[i])) {
				t.Errorf("sim-%d is not %s in:\n%s", i, status, list)
			}
			if answersPing(t, ports[i]) != (status == "running") {
				t.Errorf("the port of sim-%d is not %s", i, status)
			}
		}
	}
	want("down", "down")
	l.run("start", "sim-0")
	l.run("start", "sim-0", "sim-1")
	want("running", "running")
	l.run("stop", "sim-1")
	l.stop()
	l.start().awaitListed("sim-0 running")
	want("running", "down")
	wantShown := fmt.Sprintf("active True\naddress 127.0.0.1\ndomain_name sim-0\nlibvirt_sasl_password ***\nlibvirt_sasl_username None\n"+
		"libvirt_uri qemu:///system\npassword ***\nport %d\nstatus running\nusername admin\n", ports[0])
	if shown := l.run("show", "sim-0"); shown != wantShown {
		t.Errorf("show prints:\n%s", shown)
	}
	l.run("delete", "sim-0", "sim-1")
	if _, err := os.Stat(filepath.Join(l.ConfigDir, "sim-0")); !errors.Is(err, os.ErrNotExist) || answersPing(t, ports[0]) || l.run("list") != "" {
		t.Error("something is left of a deleted BMC")
	}
}

func TestRefusals(t *testing.T) {
	l := newLab(t).start()
	check(t, l.add("sim-0", 6230, nil))
	wantError(t, l.add("sim-0", 6231, nil), "already exists")
	wantError(t, l.add("absent", 6231, nil), "No domain with matching name absent was found")
	wantError(t, l.add("sim-1", 70000, nil), "port 70000")
	wantError(t, l.add("sim-1", 6231, func(c *vbmc.Config) { c.Password = strings.Repeat("p", 21) }), "1 to 20 bytes")
	wantError(t, l.add("sim-1", 6231, func(c *vbmc.Config) { c.Password = "p\nactive = True" }), "control character")
	wantError(t, l.add("sim-1", 6231, func(c *vbmc.Config) { c.SASLUser = "u" }), "SASL")
	outside := l.write("..", "[VirtualBMC]\nport = 1")
	for _, verb := range []string{"start", "stop", "show", "delete"} {
		for _, name := range []string{"sim-1", "..", ".", "", "sim-0/.."} {
			_, err := l.send(verb, name)
			wantError(t, err, "No domain with matching name")
		}
	}
	if _, err := os.Stat(outside); err != nil || l.run("list") != "sim-0 down 127.0.0.1 6230\n" {
		t.Errorf("a refused command changed something: %v\n%s", err, l.run("list"))
	}
	wantError(t, vbmc.Serve(t.Context(), l.options(nil)), "still running")
}

func TestABusyPortIsReportedAndTriedAgain(t *testing.T) {
	l := newLab(t).start()
	busy, free := takePort(t)
	check(t, l.add("sim-0", busy, nil))
	check(t, l.add("sim-1", freePort(t), nil))
	_, err := l.send("start", "sim-0", "sim-1")
	wantError(t, err, "address already in use")
	l.awaitListed("sim-0 error")
	l.awaitListed("sim-1 running")
	check(t, free())
	l.awaitListed("sim-0 running")
}

func TestASlowGuestHoldsUpNoOtherMachine(t *testing.T) {
	l := newLab(t)
	starts := make(chan struct{})
	l.host = sim.New(sim.Options{Machines: 2, BeforeCall: func(method string) error {
		if method == "StartDomain" {
			<-starts
		}
		return nil
	}})
	l.start()
	port := freePort(t)
	check(t, l.add("sim-0", port, nil))
	l.run("start", "sim-0")
	c, err := client.NewClient("127.0.0.1", port, vbmc.Defaults.User, vbmc.Defaults.Password)
	check(t, err)
	check(t, c.WithTimeout(time.Minute).Connect(t.Context()))
	_, err = c.RawCommand(t.Context(), 0, 2, []byte{1}, "power on")
	check(t, err)

	stopped := make(chan error)
	go func() {
		_, err := l.send("stop", "sim-0")
		stopped <- err
	}()
	for !strings.Contains(l.run("show", "sim-0"), "active False") {
		time.Sleep(time.Millisecond)
	}
	check(t, l.add("sim-1", freePort(t), nil))
	l.run("start", "sim-1")
	close(starts)
	check(t, <-stopped)
	if boot, err := l.host.LastBoot("sim-0"); err != nil || boot.Count != 1 {
		t.Errorf("the start that was acknowledged ended as %+v, %v", boot, err)
	}
}

func TestTheDefaultPasswordOpensNoConsole(t *testing.T) {
	l := newLab(t).start()
	activateConsole := func(domain, password string) error {
		port := freePort(t)
		check(t, l.add(domain, port, func(c *vbmc.Config) { c.Password = password }))
		l.run("start", domain)
		c, err := client.NewClient("127.0.0.1", port, vbmc.Defaults.User, password)
		check(t, err)
		check(t, c.WithTimeout(time.Minute).Connect(t.Context()))
		_, err = c.RawCommand(t.Context(), 6, 0x48, []byte{1, 1, 0xC0, 0, 0, 0}, "sol activate")
		return err
	}
	wantError(t, activateConsole("sim-0", vbmc.Defaults.Password), "0x81")
	check(t, activateConsole("sim-1", "chosen"))
}

func TestFilesThatInstallersWrite(t *testing.T) {
	l := newLab(t)
	l.ShowPasswords = true
	config := func(uri string, port int) string {
		return fmt.Sprintf("\uFEFF# By hand\r\n[VirtualBMC]\r\nUserName: admin\r\npassword = \"1%%%% #x\"\r\nlibvirt_uri = %s\r\naddress = 127.0.0.1\r\nactive = True\r\nport = %d\r\n", uri, port)
	}
	l.write("damaged", "password = secret")
	l.write("sim-1", config("silent", freePort(t)))
	l.start()
	port := freePort(t)
	path := l.write("sim-0", config("qemu:///system", port))
	l.awaitListed("sim-0 running")
	l.awaitListed("sim-1 error")
	l.awaitListed("damaged error")
	wantPrivate(t, path)
	_, err := l.send("show", "damaged")
	wantError(t, err, "line 1 comes before any [section]")

	l.run("stop", "sim-0")
	if shown := l.run("show", "sim-0"); !strings.Contains(shown, "password \"1% #x\"\n") {
		t.Errorf("the password did not survive:\n%s", shown)
	}
}

func TestAPIDFileCountsOnlyForAnotherProcess(t *testing.T) {
	l := newLab(t)
	check(t, os.WriteFile(l.PIDFile, []byte(strconv.Itoa(os.Getppid())+"\n"), 0o600))
	wantError(t, vbmc.Serve(t.Context(), l.options(nil)), "still running")

	threads, _ := filepath.Glob("/proc/self/task/*") // Only Linux has them.
	for _, thread := range threads[:min(2, len(threads))] {
		check(t, os.WriteFile(l.PIDFile, []byte(filepath.Base(thread)), 0o600))
		l.start().stop()
	}
}

func TestSettings(t *testing.T) {
	home := t.TempDir()
	env := map[string]string{"HOME": home, "VIRTUALBMC_CONFIG": filepath.Join(home, "named.conf")}
	load := func(path, text string) (vbmc.Settings, error) {
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check(t, os.WriteFile(path, []byte(text), 0o600))
		return vbmc.LoadSettings(func(name string) string { return env[name] })
	}
	got, err := load(home+"/.vbmc/virtualbmc.conf", "[log]\ndebug = True\n[ipmi]\nsession_timout = 20\n")
	if want := (vbmc.Settings{ConfigDir: home + "/.vbmc", PIDFile: home + "/.vbmc/master.pid", DaemonWait: 5 * time.Second, Debug: true}); err != nil || got != want {
		t.Errorf("got %+v, %v", got, err)
	}
	got, err = load(home+"/named.conf", "[default]\nconfig_dir=/c\npid_file=~/p\nshow_passwords=true\nserver_response_timeout=1\n[log]\nlogfile=/l")
	if want := (vbmc.Settings{ConfigDir: "/c", PIDFile: home + "/p", ShowPasswords: true, DaemonWait: time.Millisecond, LogFile: "/l"}); err != nil || got != want {
		t.Errorf("got %+v, %v", got, err)
	}
	_, err = load(home+"/named.conf", "[log]\ndebug = loud")
	wantError(t, err, `named.conf: debug is "loud"`)
}
