package web_test

import (
	"bytes"
	"image/png"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/vm"
)

type summary struct {
	ID, Name, Power, Target, Override, Mode string

	Media []string
	NICs  []struct{ MAC string }
}

type update struct {
	Cursor     string
	User       struct{ Role string }
	Whole      bool
	Machines   []summary
	Count      int
	Downloads  []download
	Unreadable map[string]string
}

type download struct {
	ID, Slot, URL string
	Bytes, Total  int
}

func (b *bmc) update(user, cursor string) update {
	b.t.Helper()
	return decode[update](b.as(user).Get(machines + "?since=" + cursor))
}

func (u update) names() string {
	var names []string
	for _, m := range u.Machines {
		names = append(names, m.Name)
	}
	return strings.Join(names, " ")
}

func TestAnUpdateHasWhatChangedSinceItsCursor(t *testing.T) {
	b := startBMC(t, options{})
	first := b.update("Operator", "")
	if quiet := b.update("Operator", first.Cursor); quiet.Whole || quiet.names() != "" || quiet.Count != 2 {
		t.Errorf("nothing changed, and it got %+v", quiet)
	}
	b.reset("On")
	if next := b.update("Operator", first.Cursor); next.Whole || next.names() != "sim-0" || next.Machines[0].Power != "On" {
		t.Errorf("sim-0 was powered on, and it got %+v", next)
	}
	for _, cursor := range []string{"", "1", first.Cursor + "x", startBMC(t, options{}).update("Operator", "").Cursor} {
		if got := b.update("Operator", cursor); !got.Whole || got.names() != "sim-0 sim-1" {
			t.Errorf("the cursor %q got %+v", cursor, got)
		}
	}
}

func TestAnUpdateFollowsTheAccount(t *testing.T) {
	b := startBMC(t, options{})
	account := must(b.accounts.Create(auth.Account{Name: "ann", Role: auth.Operator, Systems: []string{b.uuid("sim-0")}}, password))
	last := b.update("ann", "")
	for _, step := range []struct{ patch, role string }{
		{`{"Oem":{"VinoBMC":{"Systems":["sim-1"]}}}`, "Operator"},
		{`{"RoleId":"ReadOnly"}`, "ReadOnly"},
	} {
		b.admin().Patch("/redfish/v1/AccountService/Accounts/"+account.ID, step.patch)
		if last = b.update("ann", last.Cursor); !last.Whole || last.names() != "sim-1" || last.User.Role != step.role {
			t.Errorf("after %s it got %+v", step.patch, last)
		}
	}
}

func TestTheListHasPowerBootMediaAndAddresses(t *testing.T) {
	b := startBMC(t, options{})
	images := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("disc")) }))
	defer images.Close()
	withPassword := strings.Replace(images.URL, "//", "//ann:hunter2@", 1)
	b.admin().Post(system0+"/VirtualMedia/Cd/Actions/VirtualMedia.InsertMedia", `{"Image":"`+withPassword+`/a.iso"}`)
	b.admin().Patch(system0, `{"Boot":{"BootSourceOverrideTarget":"Cd","BootSourceOverrideEnabled":"Continuous"}}`)
	b.reset("On")

	viewer := b.as("ReadOnly")
	want := []summary{{
		ID: b.uuid("sim-0"), Name: "sim-0", Power: "On", Target: "Cd", Override: "Continuous", Mode: "UEFI",
		Media: []string{viewer.Get(system0 + "/VirtualMedia/Cd").Text("Image")},
		NICs:  []struct{ MAC string }{{"52:54:00:00:00:00"}},
	}}
	if diff := cmp.Diff(want, b.update("ReadOnly", "").Machines[:1]); diff != "" {
		t.Error(diff)
	}
	for _, path := range []string{machines, machines + "/sim-0/requests"} {
		if body := viewer.Get(path).Body; bytes.Contains(body, []byte("hunter2")) {
			t.Errorf("%s shows the image's password: %s", path, body)
		}
	}
}

func TestAnOutageIsNotAnEmptyList(t *testing.T) {
	b := startBMC(t, options{})
	b.host.SetReachable(false)
	b.eventually("a 503", func() bool {
		return b.admin().Do(http.MethodGet, machines, "").Status == http.StatusServiceUnavailable
	})
}

func TestTheScreen(t *testing.T) {
	var taken atomic.Int64
	b := startBMC(t, options{beforeCall: func(method string) error {
		if method == "Screenshot" {
			taken.Add(1)
		}
		return nil
	}})
	const screen = machines + "/sim-0/screen"
	viewer := b.as("ReadOnly")
	viewer.Do(http.MethodGet, screen, "").Want(http.StatusConflict)
	b.reset("On")

	began := time.Now()
	first := viewer.Get(screen)
	if picture, err := png.Decode(bytes.NewReader(first.Body)); err != nil || picture.Bounds().Dx() != 640 {
		t.Fatalf("not the simulator's screen: %v", err)
	}
	var crowd sync.WaitGroup
	for range 20 {
		crowd.Go(func() {
			if status := viewer.Do(http.MethodGet, screen, "", "If-None-Match", first.Header.Get("ETag")).Status; status != http.StatusNotModified {
				t.Errorf("an unchanged screen got %d", status)
			}
		})
	}
	crowd.Wait()
	if most := 1 + int64(time.Since(began)/time.Second); taken.Load() > most {
		t.Errorf("%d pictures were taken, where one a second is %d", taken.Load(), most)
	}

	b.reset("ForceRestart")
	b.eventually("a new picture", func() bool { return !bytes.Equal(viewer.Get(screen).Body, first.Body) })
}

func TestAMachineThatCannotBeReadIsMarked(t *testing.T) {
	var stuck atomic.Bool
	b := startBMC(t, options{beforeCall: func(method string) error {
		if stuck.Load() && method == "DomainXML" {
			return vm.ErrUnavailable
		}
		return nil
	}})
	uuid := b.uuid("sim-0")
	stuck.Store(true)
	if err := b.host.StartDomain(t.Context(), uuid, vm.StartOptions{}); err != nil {
		t.Fatal(err)
	}
	b.eventually("the mark", func() bool {
		return strings.Contains(b.update("ReadOnly", "").Unreadable[uuid], "sim-0 cannot be read")
	})
	b.as("ReadOnly").Get(machines + "/sim-0/requests")
	b.as("tenant").Do(http.MethodGet, machines+"/sim-0/requests", "").Want(http.StatusNotFound)
	if marked := b.update("tenant", "").Unreadable; len(marked) > 0 {
		t.Errorf("another machine's tenant learns %v", marked)
	}
}
