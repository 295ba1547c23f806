package ramdisk

import (
	"errors"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
)

var errNoScript = errors.New("the server has no script for this machine")

// netboot does what Ironic's boot.ipxe does: it runs the script of the first NIC
// that has one, or else Metal3's script for machines that Ironic does not know.
func (a *agent) netboot() (settings, error) {
	for _, nic := range a.guest.Hardware().NICs {
		found, err := a.fetchScript("pxelinux.cfg/" + strings.ReplaceAll(nic.MAC, ":", "-"))
		if !errors.Is(err, errNoScript) {
			found.BootMAC = nic.MAC
			return found, err
		}
	}
	found, err := a.fetchScript("inspector.ipxe")
	found.BootMAC = a.guest.Boot.Device
	return found, err
}

func (a *agent) fetchScript(name string) (settings, error) {
	base, err := url.Parse(a.service.opts.IPXE)
	if err != nil {
		return settings{}, errors.New("the iPXE URL is malformed")
	}
	if path.Ext(base.Path) == ".ipxe" {
		name = "../" + name
	}
	script, status, err := a.send(request{
		method: http.MethodGet, url: base.JoinPath(name).String(), summary: "iPXE script", trust: a.service.defaultTrust(),
	})
	if status == http.StatusNotFound {
		err = errNoScript
	}
	return parseScript(string(script)), err
}

// parseScript follows an iPXE script's jumps to the kernel that it loads, if any.
func parseScript(script string) settings {
	lines := strings.Split(script, "\n")
	labels := map[string]int{}
	for i, line := range slices.Backward(lines) {
		if label, ok := strings.CutPrefix(strings.TrimSpace(line), ":"); ok {
			labels[label] = i
		}
	}
	// No line is worth running twice, which also ends a loop.
	for i, steps := 0, 0; i < len(lines) && steps < len(lines); i, steps = i+1, steps+1 {
		command, rest, _ := strings.Cut(strings.TrimSpace(lines[i]), " ")
		switch command {
		case "kernel":
			return parseWords(rest)
		case "boot", "sanboot", "chain", "exit", "poweroff", "reboot":
			return settings{}
		case "goto":
			label, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
			target, ok := labels[label]
			if !ok {
				return settings{}
			}
			i = target
		}
	}
	return settings{}
}
