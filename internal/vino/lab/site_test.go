package lab_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/beevik/etree"
	"github.com/google/go-cmp/cmp"

	"github.com/vino-bmc/vino-bmc/internal/vino/lab"
	"github.com/vino-bmc/vino-bmc/internal/vino/provision"
	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

// basic is the Vino that most tests start from. Its last role is open-ended, so
// that a test can append fields to it.
const basic = `apiVersion: airship.airshipit.org/v1
kind: Vino
metadata:
  name: lab
spec:
  bmcCredentials: {username: admin, password: hunter2}
  networks:
    - name: pxe
      subnet: 192.168.2.0/24
      allocationStart: 192.168.2.10
      allocationStop: 192.168.2.19
  nodes:
    - name: worker
      count: 2
      networkInterfaces:
        - {name: eth0, network: pxe}
`

const home = "/var/lib/libvirt/images/vino-default/"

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

func indent(spaces int, lines []string) (text string) {
	for _, line := range lines {
		text += strings.Repeat(" ", spaces) + line + "\n"
	}
	return text
}

func withSpec(text string, fields ...string) string {
	return edit(text, "  networks:\n", indent(2, fields)+"  networks:\n")
}

func withNetwork(text string, fields ...string) string {
	return edit(text, "  nodes:\n", indent(6, fields)+"  nodes:\n")
}

func withRole(text string, fields ...string) string { return text + indent(6, fields) }

// object returns a further document: a Secret or ConfigMap with one key.
func object(kind, name, key, value string) string {
	field := map[string]string{"Secret": "stringData", "ConfigMap": "data"}[kind]
	return fmt.Sprintf("---\napiVersion: v1\nkind: %s\nmetadata: {name: %s}\n%s: {%s: %q}\n", kind, name, field, key, value)
}

func source(text string) lab.Source {
	return lab.Source{Paths: []string{"-"}, Stdin: strings.NewReader(text), Node: "node1"}
}

func load(text string) *lab.Lab { return must(lab.Load(source(text))) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t testing.TB, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("%q is missing from:\n%v", part, got)
		}
	}
}

func readFile(path ...string) string { return string(must(os.ReadFile(filepath.Join(path...)))) }

// site is a simulated host with a state directory.
type site struct {
	*sim.Host
	t       testing.TB
	dir     string
	options provision.Options

	mu sync.Mutex
	// before sees each hypervisor call of a run, and may fail it.
	before func(method string) error
}

func newSite(t testing.TB) *site { return hostWith(t, "x86_64", "kvm") }

// hostWith has two NUMA nodes, each with four CPUs and two pages of 1 GiB.
func hostWith(t testing.TB, arch, domainType string) *site {
	var cells strings.Builder
	for id := range 2 {
		fmt.Fprintf(&cells, `<cell id="%d"><memory unit="KiB">8388608</memory><pages unit="KiB" size="1048576">2</pages>`+
			`<cpus><cpu id="%d"/><cpu id="%d"/><cpu id="%d"/><cpu id="%d"/></cpus></cell>`, id, 4*id, 4*id+1, 4*id+2, 4*id+3)
	}
	return newSiteWith(t, sim.Options{Capabilities: fmt.Sprintf(
		`<capabilities><host><cpu><arch>%s</arch></cpu><topology><cells>%s</cells></topology></host>`+
			`<guest><os_type>hvm</os_type><arch name="%[1]s"><domain type="%[3]s"/></arch></guest></capabilities>`, arch, &cells, domainType)})
}

func newSiteWith(t testing.TB, opts sim.Options) *site {
	s := &site{t: t, dir: t.TempDir()}
	opts.BeforeCall = func(method string) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.before == nil {
			return nil
		}
		return s.before(method)
	}
	s.Host = sim.New(opts)
	return s
}

func (s *site) during(before func(method string) error, run func()) {
	set := func(hook func(string) error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.before = hook
	}
	set(before)
	defer set(nil)
	run()
}

// silent raises no events, so that a run makes the same calls every time.
type silent struct{ vm.Hypervisor }

func (silent) Watch(ctx context.Context) (<-chan vm.DomainEvent, error) {
	events := make(chan vm.DomainEvent)
	context.AfterFunc(ctx, func() { close(events) })
	return events, nil
}

// run is one command: like a process, it has a fleet of its own.
func (s *site) run(command func(context.Context, lab.Host) (*lab.Result, error)) (*lab.Result, error) {
	fleet, err := vm.Open(s.t.Context(), silent{s.Host}, vm.Options{Passive: true})
	if err != nil {
		return nil, err
	}
	defer fleet.Close()
	return command(s.t.Context(), lab.Host{
		Provisioner: provision.New(s.Host, fleet, s.options), StateDir: s.dir, BMCHost: "192.0.2.1",
		Labels: map[string]string{"topology.kubernetes.io/zone": "west"},
	})
}

func (s *site) tryApply(text string) (*lab.Result, error) {
	l, err := lab.Load(source(text))
	if err != nil {
		return nil, err
	}
	return s.run(l.Apply)
}

func (s *site) tryDelete(text string) (*lab.Result, error) {
	return s.run(func(ctx context.Context, host lab.Host) (*lab.Result, error) {
		return lab.Delete(ctx, must(lab.Identify(source(text))), "node1", host)
	})
}

var reads = regexp.MustCompile(`^(List|Lookup|DomainXML|HostInfo|Firmware)`)

// untouched checks that run writes neither to the hypervisor nor to the lease file.
func (s *site) untouched(what string, run func()) {
	s.t.Helper()
	var writes []string
	before, _ := os.Stat(s.leaseFile())
	text, _ := os.ReadFile(s.leaseFile())
	s.during(func(method string) error {
		if !reads.MatchString(method) {
			writes = append(writes, method)
		}
		return nil
	}, run)
	if after, _ := os.Stat(s.leaseFile()); after != nil && !os.SameFile(before, after) {
		writes = append(writes, "the lease file\n"+cmp.Diff(string(text), readFile(s.leaseFile())))
	}
	if len(writes) > 0 {
		s.t.Errorf("%s wrote: %v", what, writes)
	}
}

// apply also holds every test to two promises: a plan writes nothing and lists
// the same changes, and a second apply writes nothing and gives the same manifests.
func (s *site) apply(text string) *lab.Result {
	s.t.Helper()
	l, err := lab.Load(source(text))
	check(s.t, err)
	var planned, again *lab.Result
	s.untouched("plan", func() { planned, err = s.run(l.Plan) })
	check(s.t, err)
	applied, err := s.run(l.Apply)
	check(s.t, err)
	equal(s.t, "the changes applied", applied.Changes, planned.Changes)
	s.untouched("a second apply", func() { again, err = s.run(l.Apply) })
	check(s.t, err)
	equal(s.t, "the changes of a second apply", changes(again), nil)
	equal(s.t, "the manifests of a second apply", string(again.Manifests), string(applied.Manifests))
	return applied
}

// refused checks that an apply fails with these words, and changes nothing.
func (s *site) refused(text string, words ...string) {
	s.t.Helper()
	var err error
	s.untouched("a refused apply", func() { _, err = s.tryApply(text) })
	contains(s.t, err, words...)
}

func (s *site) delete(text string) *lab.Result {
	s.t.Helper()
	result, err := s.tryDelete(text)
	check(s.t, err)
	return result
}

// bmc acts as the host's BMC does.
func (s *site) bmc(act func(context.Context, *vm.Fleet) error) {
	s.t.Helper()
	fleet := must(vm.Open(s.t.Context(), silent{s.Host}, vm.Options{}))
	defer fleet.Close()
	check(s.t, act(s.t.Context(), fleet))
}

func (s *site) power(name string, action vm.PowerAction) {
	s.t.Helper()
	s.bmc(func(ctx context.Context, f *vm.Fleet) error { return f.Power(ctx, name, action) })
}

func (s *site) machine(name string) (m *vm.Machine) {
	s.t.Helper()
	s.bmc(func(_ context.Context, f *vm.Fleet) (err error) { m, err = f.Machine(name); return err })
	return m
}

func changes(r *lab.Result) (lines []string) {
	for _, c := range r.Changes {
		lines = append(lines, c.String())
	}
	return lines
}

func addresses(r *lab.Result) (lines []string) {
	for _, m := range r.Machines {
		lines = append(lines, m.Name+" "+m.Address+" "+m.MAC)
	}
	return lines
}

func (s *site) leaseFile() string { return filepath.Join(s.dir, "leases.json") }

// domains returns each saved definition, by name.
func (s *site) domains() map[string]string {
	all := map[string]string{}
	for _, d := range must(s.ListDomains(s.t.Context())) {
		all[d.Name] = must(s.DomainXML(s.t.Context(), d.UUID, vm.XMLSaved|vm.XMLSecure))
	}
	return all
}

func (s *site) networks() map[string]vm.Network {
	all := map[string]vm.Network{}
	for _, n := range must(s.ListNetworks(s.t.Context())) {
		all[n.Name] = n
	}
	return all
}

// disks describes the files in all active pools.
func (s *site) disks() (lines []string) {
	ctx := s.t.Context()
	for _, pool := range must(s.ListPools(ctx)) {
		names, _ := s.ListVolumes(ctx, pool.Name)
		for _, name := range names {
			v := must(s.LookupVolume(ctx, pool.Name, name))
			lines = append(lines, fmt.Sprintf("%s %s %d GB", v.Path, v.Format, v.Bytes/1e9))
		}
	}
	slices.Sort(lines)
	return lines
}

// addFile puts a file of the user's into a directory, which has a pool if that is named.
func (s *site) addFile(pool, file, format string) {
	s.t.Helper()
	ctx, name := s.t.Context(), pool+"-"
	if pool != "" {
		name = pool
	}
	if _, err := s.LookupPool(ctx, name); err != nil {
		check(s.t, s.DefinePool(ctx, name, filepath.Dir(file)))
		check(s.t, s.StartPool(ctx, name))
	}
	must(s.CreateVolume(ctx, name, vm.NewVolume{Name: filepath.Base(file), Format: format, Bytes: 3e9}))
	if pool == "" {
		check(s.t, s.RemovePool(ctx, name))
	}
}

// find returns what an etree path selects in a domain: the texts or, after an
// "@" at its end, the values of an attribute.
func (s *site) find(domain, path string) string {
	path, attr, _ := strings.Cut(path, " @")
	var values []string
	for _, e := range must(xmldoc.Parse(s.domains()[domain], "domain")).FindElements(path) {
		if attr == "" {
			values = append(values, e.Text())
		} else {
			values = append(values, xmldoc.Attr(e, attr))
		}
	}
	return strings.Join(values, " ")
}

// has checks pairs of path and value, as find takes and returns them.
func (s *site) has(domain string, pairs ...string) {
	s.t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if got := s.find(domain, pair[0]); got != pair[1] {
			s.t.Errorf("%s: %s is %q, want %q", domain, pair[0], got, pair[1])
		}
	}
}

var (
	vncPassword = regexp.MustCompile(`passwd="\w+"`)
	networkUUID = regexp.MustCompile(`<uuid>.*</uuid>`)
)

// pretty orders elements by kind, as libvirt has an order of its own too.
func pretty(xml string) string {
	doc := etree.NewDocument()
	if xml == "" || doc.ReadFromString(xml) != nil {
		return xml
	}
	for _, parent := range append(doc.FindElements("*/devices"), doc.ChildElements()...) {
		children := parent.ChildElements()
		slices.SortStableFunc(children, func(a, b *etree.Element) int { return strings.Compare(a.Tag, b.Tag) })
		for _, child := range children {
			parent.AddChild(child)
		}
	}
	doc.Indent(2)
	return xmldoc.String(doc.Root()) + "\n"
}

// state is all that the host and the lease file hold, less what is random.
func (s *site) state() string {
	var parts []string
	for _, xml := range s.domains() {
		parts = append(parts, pretty(vncPassword.ReplaceAllString(xml, `passwd="RANDOM"`)))
	}
	for _, n := range s.networks() {
		saved, live := pretty(networkUUID.ReplaceAllString(n.XML, "")), pretty(networkUUID.ReplaceAllString(n.LiveXML, ""))
		if live != saved {
			saved += "in force:\n" + live
		}
		parts = append(parts, saved)
	}
	for _, pool := range must(s.ListPools(s.t.Context())) {
		parts = append(parts, fmt.Sprintln("pool", pool.Name, pool.Path, "active:", pool.Active))
	}
	slices.Sort(parts)
	leases, _ := os.ReadFile(s.leaseFile()) // There is none before the first apply.
	return strings.Join(parts, "") + indent(0, s.disks()) + string(leases)
}
