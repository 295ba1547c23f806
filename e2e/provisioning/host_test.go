//go:build e2e

// Package provisioning_test runs plan, apply and delete against a real libvirtd.
package provisioning_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
)

// host is one driver of a libvirtd, and a state directory.
type host struct {
	t                          *testing.T
	binary, uri, pools, states string
}

func testDriver(t *testing.T) host {
	d := harness.StartLibvirtd(t)
	return host{t, harness.Binary(t), d.TestURI, d.Dir, t.TempDir()}
}

func qemu(t *testing.T) host {
	d := harness.StartLibvirtd(t)
	return host{t, harness.Binary(t), d.QEMUURI, d.Dir, t.TempDir()}
}

func (h host) flags() []string {
	return []string{"--libvirt-uri", h.uri, "--pool-path", h.pools, "--state-dir", h.states, "--node-name", "node1"}
}

func (h host) command(vino string, args ...string) *exec.Cmd {
	cmd := exec.Command(h.binary, slices.Concat(args, h.flags(), []string{"-f", "-"})...)
	cmd.Stdin = strings.NewReader(vino)
	return cmd
}

func (h host) try(vino string, args ...string) (stdout, stderr string, err error) {
	var report bytes.Buffer
	cmd := h.command(vino, args...)
	cmd.Stderr = &report
	out, err := cmd.Output()
	return string(out), report.String(), err
}

func (h host) run(vino string, args ...string) (stdout, stderr string) {
	h.t.Helper()
	stdout, stderr, err := h.try(vino, args...)
	if err != nil {
		h.t.Fatalf("vino-bmc %s: %v\n%s", args[0], err, stderr)
	}
	return stdout, stderr
}

// apply returns the report of a first run, and checks that a second finds
// nothing to do in the definitions as libvirt has rewritten them.
func (h host) apply(vino string, flags ...string) string {
	h.t.Helper()
	manifests, report := h.run(vino, append([]string{"apply"}, flags...)...)
	again, secondReport := h.run(vino, append([]string{"apply"}, flags...)...)
	contains(h.t, secondReport, "No changes.")
	equal(h.t, "the manifests of a second apply", again, manifests)
	return report
}

func (h host) refused(vino string, words ...string) {
	h.t.Helper()
	manifests, report, err := h.try(vino, "apply")
	if contains(h.t, report, words...); err == nil || manifests != "" {
		h.t.Errorf("the apply ended with %v, and printed %q", err, manifests)
	}
}

func (h host) virsh(args ...string) string {
	h.t.Helper()
	return strings.TrimSpace(harness.Run(h.t, "virsh", append([]string{"-q", "-c", h.uri}, args...)...))
}

// define gives XML to a virsh command that takes a file.
func (h host) define(command, xml string) {
	h.t.Helper()
	file := filepath.Join(h.t.TempDir(), "definition.xml")
	if err := os.WriteFile(file, []byte(xml), 0o600); err != nil {
		h.t.Fatal(err)
	}
	h.virsh(command, file)
}

// list returns the first column of a listing, sorted.
func (h host) list(args ...string) string {
	h.t.Helper()
	var names []string
	for line := range strings.Lines(h.virsh(args...)) {
		names = append(names, strings.Fields(line)[0])
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func (h host) domains() string { return h.list("list", "--all", "--name") }

func (h host) volumes() string {
	h.virsh("pool-refresh", "vino-default")
	return h.list("vol-list", "vino-default")
}

func (h host) leases() string { return readFile(h.t, h.states, "leases.json") }

// has checks a saved definition against pairs of "etree path @attribute" and values.
func (h host) has(domain string, pairs ...string) {
	h.t.Helper()
	root, err := xmldoc.Parse(h.virsh("dumpxml", "--inactive", domain), "domain")
	if err != nil {
		h.t.Fatal(err)
	}
	for pair := range slices.Chunk(pairs, 2) {
		path, attr, _ := strings.Cut(pair[0], " @")
		var values []string
		for _, e := range root.FindElements(path) {
			values = append(values, e.SelectAttrValue(attr, e.Text()))
		}
		equal(h.t, domain+": "+pair[0], strings.Join(values, " "), pair[1])
	}
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// edit replaces pairs of old and new text, each of which must occur.
func edit(text string, pairs ...string) string {
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(text, pair[0]) {
			panic(fmt.Sprintf("%q is not in\n%s", pair[0], text))
		}
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return text
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}
