package survival_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

const (
	modelSeeds  = 8
	modelRounds = 40
)

// model is the reference: what a machine is, as clients and virsh see it.
type model struct {
	Undefined                bool
	Name, Title              string
	On, Memory               bool
	Target, Override         string
	CD, USB, Asset, Location string
}

func (m model) booted() model {
	if m.On, m.Memory = true, false; m.Override == "Once" {
		m.Override = "Disabled"
	}
	return m
}

// running is the machine on, with nothing spent.
func (m model) running() model {
	m.On, m.Memory = true, false
	return m
}

// bootsFrom is the device of the machine's next boot.
func (m model) bootsFrom() vm.BootTarget {
	if m.Override != "Disabled" && (m.Target == "Pxe" || m.Target == "Cd" && m.CD != "null") {
		return vm.BootTarget(m.Target)
	}
	return vm.TargetDisk
}

// An op is something that one client does. If do returns true, it must have had
// one of the effects, and otherwise none.
type op struct {
	name    string
	do      func() bool
	effects func(model) []model
}

func sets(change func(*model)) func(model) []model {
	return func(m model) []model { change(&m); return []model{m} }
}

// TestManyWritersMatchTheModel runs rounds of simultaneous requests and virsh
// commands, which seeded delays interleave call by call. Each round must end
// as the model does for some order of those that succeeded.
func TestManyWritersMatchTheModel(t *testing.T) {
	images := serveImages(t)
	for seed := range uint64(modelSeeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(t, images, seed)
				state := w.observe()
				for range modelRounds {
					state = w.round(state)
				}
			})
		})
	}
}

type world struct {
	*lab
	service          http.Handler
	images, original string
	system           string

	mu   sync.Mutex
	rand *rand.Rand
	log  []string
}

func newWorld(t *testing.T, images string, seed uint64) *world {
	w := &world{lab: newLab(t, sim.Options{}), images: images, rand: rand.New(rand.NewPCG(seed, 0))}
	service, err := redfish.New(w.Fleet, redfish.Options{})
	w.must(err)
	t.Cleanup(func() { service.Close() })
	w.service, w.system = service, "/redfish/v1/Systems/"+w.id
	w.original, err = w.host.DomainXML(t.Context(), w.id, vm.XMLSaved)
	w.must(err)
	w.wire.set(func(method string, call func() error) error {
		// libvirt has no conditional define or start, so nothing can guard the
		// moment between these and the reading before them.
		if method != "LookupDomain" && method != "DefineDomain" && method != "StartDomain" {
			w.dawdle(time.Millisecond)
		}
		err := call()
		if method == "DefineDomain" || method == "StartDomain" {
			w.dawdle(time.Millisecond)
		}
		w.note("    %s: %v", method, err)
		return err
	})
	return w
}

func (w *world) intN(n int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.rand.IntN(n)
}

func (w *world) dawdle(limit time.Duration) { time.Sleep(time.Duration(w.intN(int(limit)))) }

func (w *world) pick(choices ...string) string { return choices[w.intN(len(choices))] }

func (w *world) note(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.log = append(w.log, fmt.Sprintf(format, args...))
}

// takeLog empties the log, to which the fleet's upkeep writes at any time.
func (w *world) takeLog() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	text := strings.Join(w.log, "\n")
	w.log = nil
	return text
}

func (w *world) round(before model) model {
	w.takeLog()
	boots := w.lastBoot().Count
	ops := make([]op, 1+w.intN(5))
	for i := range ops {
		ops[i] = w.request()
		if w.intN(3) == 0 {
			ops[i] = w.virsh(len(ops) > 1)
		}
	}
	succeeded := make([]bool, len(ops))
	var clients sync.WaitGroup
	for i, o := range ops {
		clients.Go(func() {
			w.dawdle(10 * time.Millisecond)
			w.note("%s begins", o.name)
			succeeded[i] = o.do()
			w.note("%s succeeded: %t", o.name, succeeded[i])
		})
	}
	clients.Wait()
	rest()

	var done []op
	for i, o := range ops {
		if succeeded[i] {
			done = append(done, o)
		}
	}
	after := w.observe()
	if boot := w.lastBoot(); len(ops) == 1 && boot.Count > boots && boot.Kind != before.bootsFrom() {
		w.t.Errorf("it booted %+v", boot)
	}
	if before.Memory || slices.ContainsFunc(done, func(o op) bool { return o.name == "virsh managedsave" }) {
		time.Sleep(3 * time.Minute) // libvirt has no event for the end of saved memory, which may hold an image.
	}
	if w.checkPool(); !leadsTo(before, done, after) || w.t.Failed() {
		w.t.Fatalf("from %+v\n%s\nto   %+v", before, w.takeLog(), after)
	}
	if after.Undefined {
		return w.defineAgain()
	}
	return after
}

// leadsTo tries the ops in every order.
func leadsTo(from model, ops []op, to model) bool {
	if from.Undefined || len(ops) == 0 {
		return from == to
	}
	for i, o := range ops {
		for _, next := range o.effects(from) {
			if leadsTo(next, slices.Delete(slices.Clone(ops), i, i+1), to) {
				return true
			}
		}
	}
	return false
}

func (w *world) defineAgain() model {
	if d, err := w.host.LookupDomain(w.t.Context(), w.id); err == nil && d.Transient {
		w.send(http.MethodPost, "/Actions/ComputerSystem.Reset", `{"ResetType":"ForceOff"}`)
	}
	rest()
	if status := w.send(http.MethodGet, "", "").Status; status != http.StatusNotFound || len(w.volumes()) > 0 {
		w.t.Fatalf("a machine that is gone answers %d, and leaves %v", status, w.volumes())
	}
	w.must(w.host.DefineDomain(w.t.Context(), w.original))
	rest()
	return w.observe()
}

func (w *world) send(method, path, body string) redfishtest.Response {
	req, recorder := httptest.NewRequest(method, w.system+path, strings.NewReader(body)), httptest.NewRecorder()
	req.Header.Set("Content-Type", "application/json")
	w.service.ServeHTTP(recorder, req)
	return redfishtest.Response{Status: recorder.Code, Body: recorder.Body.Bytes()}
}

// observe reads the machine through Redfish, and holds that against the host.
func (w *world) observe() model {
	domain, err := w.host.LookupDomain(w.t.Context(), w.id)
	if err != nil || domain.Transient {
		return model{Undefined: true}
	}
	xml, err := w.host.DomainXML(w.t.Context(), w.id, vm.XMLSaved)
	w.must(err)
	root, err := xmldoc.Parse(xml, "domain")
	w.must(err)
	image := func(device string) string {
		return strings.TrimPrefix(w.send(http.MethodGet, "/VirtualMedia/"+device, "").Text("Image"), w.images+"/")
	}
	system := w.send(http.MethodGet, "", "")
	m := model{
		Name: system.Text("Name"), Title: xmldoc.Text(xmldoc.Child(root, "title")), On: system.Text("PowerState") == "On",
		Target: system.Text("Boot/BootSourceOverrideTarget"), Override: system.Text("Boot/BootSourceOverrideEnabled"),
		CD: image("Cd"), USB: image("Usb"), Asset: system.Text("AssetTag"), Location: system.Text("LocationIndicatorActive"),
	}
	memory, err := w.host.DomainXML(w.t.Context(), w.id, vm.XMLMemory)
	w.must(err)
	if m.Memory = memory != ""; m.Name != domain.Name || m.On != (domain.Power == vm.PowerOn) {
		w.t.Errorf("the host has %+v", domain)
	}
	if byName, err := w.Machine(m.Name); err != nil || byName.UUID != w.id {
		w.t.Errorf("the name %s does not find the machine: %v", m.Name, err)
	}
	live, saved := slices.Sorted(slices.Values(w.drives(0))), slices.Sorted(slices.Values(w.drives(vm.XMLSaved)))
	if !slices.Equal(live, saved) {
		w.t.Errorf("the guest has the images %v, and not %v", live, saved)
	}
	return m
}

func (w *world) redfish(method, path, body string, effects func(model) []model) op {
	return op{method + " " + path + " " + body, func() bool {
		resp := w.send(method, path, body)
		if resp.Status == http.StatusNoContent {
			return true
		}
		// A request may be refused only for a reason that another client gave.
		domain, err := w.host.LookupDomain(w.t.Context(), w.id)
		undefined := err != nil || domain.Transient
		if resp.Status >= 500 || !undefined && !strings.Contains(string(resp.Body), "later request") {
			w.t.Errorf("status %d: %s", resp.Status, resp.Body)
		}
		return false
	}, effects}
}

func (w *world) request() op {
	patch := func(body string, change func(*model)) op { return w.redfish(http.MethodPatch, "", body, sets(change)) }
	reset := func(kind string, change func(*model)) op {
		return w.redfish(http.MethodPost, "/Actions/ComputerSystem.Reset", fmt.Sprintf(`{"ResetType":%q}`, kind), sets(change))
	}
	media := func(action, body, image string) op {
		device := w.pick("Cd", "Usb")
		return w.redfish(http.MethodPost, "/VirtualMedia/"+device+"/Actions/VirtualMedia."+action, body, sets(func(m *model) {
			*map[string]*string{"Cd": &m.CD, "Usb": &m.USB}[device] = image
		}))
	}
	switch value := w.pick("a", "b", "c", "d"); w.intN(10) {
	case 0:
		return w.redfish(http.MethodPost, "/Actions/ComputerSystem.Reset", `{"ResetType":"On"}`, func(m model) []model {
			switch {
			case m.On:
				return []model{m}
			case m.Memory && m.Target == "Hdd": // It resumes, unless the media have changed.
				return []model{m.running(), m.booted()}
			default:
				return []model{m.booted()}
			}
		})
	case 1:
		return reset("ForceOff", func(m *model) { m.On, m.Memory = false, false })
	case 2:
		return reset("ForceRestart", func(m *model) { *m = m.booted() })
	case 3, 4:
		target, override := w.pick("Cd", "Pxe", "Hdd"), w.pick("Once", "Continuous", "Disabled")
		return patch(fmt.Sprintf(`{"Boot":{"BootSourceOverrideTarget":%q,"BootSourceOverrideEnabled":%q}}`, target, override),
			func(m *model) { m.Target, m.Override = target, override })
	case 5, 6:
		return media("InsertMedia", fmt.Sprintf(`{"Image":"%s/%s"}`, w.images, value), value)
	case 7:
		return media("EjectMedia", "{}", "null")
	case 8:
		return patch(fmt.Sprintf(`{"AssetTag":%q}`, value), func(m *model) { m.Asset = value })
	default:
		lit := w.pick("true", "false")
		return patch(`{"LocationIndicatorActive":`+lit+`}`, func(m *model) { m.Location = lit })
	}
}

func (w *world) virsh(inCompany bool) op {
	ctx := w.t.Context()
	command := func(name string, do func() error, effects func(model) []model) op {
		return op{"virsh " + name, func() bool { return do() == nil }, effects}
	}
	// The BMC acts on another's boot afterwards. If a change comes first, Once stays armed.
	boot := func(m model) []model {
		switch {
		case inCompany:
			return []model{m.booted(), m.running()}
		case m.Memory:
			return []model{m.running()}
		default:
			return []model{m.booted()}
		}
	}
	switch value := w.pick("a", "b", "c", "d"); w.intN(16) {
	case 0, 1, 2:
		return command("start", func() error { return w.host.StartDomain(ctx, w.id, vm.StartOptions{}) }, boot)
	case 10, 11, 12:
		return command("reset", func() error { return w.host.RebootGuest(w.id) }, boot)
	case 13:
		return command("shutdown", func() error { return w.host.PowerOffGuest(w.id) }, sets(func(m *model) { m.On = false }))
	case 14, 15:
		return command("managedsave", func() error { return w.host.SaveGuest(w.id) }, sets(func(m *model) { m.On, m.Memory = false, true }))
	case 3, 4:
		return command("destroy", func() error { return w.host.SignalDomain(ctx, w.id, vm.SignalDestroy) }, sets(func(m *model) { m.On = false }))
	case 5, 6:
		return command("domrename", func() error { return w.host.RenameDomain(w.id, value) }, sets(func(m *model) { m.Name = value }))
	case 7, 8:
		return command("desc --title", func() error { return w.setTitle(value) }, sets(func(m *model) { m.Title = value }))
	default:
		return command("undefine", func() error { return w.host.UndefineDomain(ctx, w.id) }, sets(func(m *model) { *m = model{Undefined: true} }))
	}
}

// setTitle is atomic, since the clock stands still while it runs.
func (l *lab) setTitle(title string) error {
	if domain, err := l.host.LookupDomain(l.t.Context(), l.id); err != nil || domain.Transient {
		return vm.ErrNotFound
	}
	xml, err := l.host.DomainXML(l.t.Context(), l.id, vm.XMLSaved)
	if err != nil {
		return err
	}
	root, err := xmldoc.Parse(xml, "domain")
	if err != nil {
		return err
	}
	xmldoc.Ensure(root, "title").SetText(title)
	return l.host.DefineDomain(l.t.Context(), xmldoc.String(root))
}
