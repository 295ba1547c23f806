package console_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/bmc/console"
	"github.com/vino-bmc/vino-bmc/vm"
)

// guests are running machines, of which a test plays the one opened last.
type guests struct {
	t   *testing.T
	hub *console.Hub

	refusal chan error    // holds the errors of the next tries, if they are to fail
	ports   chan net.Conn // the guests' ends
	port    net.Conn
}

func (*guests) Machine(string) (*vm.Machine, error) { return &vm.Machine{Power: vm.PowerOn}, nil }
func (*guests) Subscribe(func(vm.Event)) func()     { return func() {} }

func (g *guests) Console(context.Context, string, bool) (io.ReadWriteCloser, error) {
	if len(g.refusal) > 0 {
		return nil, <-g.refusal
	}
	ours, theirs := net.Pipe()
	g.ports <- ours
	return theirs, nil
}

// withGuests runs a test on a fake clock, and fails it if a goroutine is left.
func withGuests(t *testing.T, test func(*testing.T, *guests)) {
	synctest.Test(t, func(t *testing.T) {
		g := &guests{t: t, refusal: make(chan error, 100), ports: make(chan net.Conn, 100)}
		g.hub = console.NewHub(g)
		defer g.hub.Close()
		test(t, g)
	})
}

func (g *guests) join(uuid string, mode console.Mode) *console.Viewer {
	g.t.Helper()
	v, err := g.hub.Join(uuid, mode)
	if err != nil {
		g.t.Fatal(err)
	}
	if synctest.Wait(); len(g.ports) > 0 {
		g.port = <-g.ports
	}
	return v
}

func (g *guests) print(output string) {
	g.t.Helper()
	if _, err := io.WriteString(g.port, output); err != nil {
		g.t.Fatal(err)
	}
	synctest.Wait()
}

// heard returns what reaches the guest within a second.
func (g *guests) heard() string {
	_ = g.port.SetReadDeadline(time.Now().Add(time.Second))
	input, _ := io.ReadAll(g.port)
	return string(input)
}

func (g *guests) next(v *console.Viewer) console.Update {
	g.t.Helper()
	update, err := v.Next()
	if err != nil {
		g.t.Fatal(err)
	}
	return update
}

func TestAConsoleLingersForAPageThatReloads(t *testing.T) {
	withGuests(t, func(t *testing.T, g *guests) {
		v := g.join("a", console.Mode{})
		time.Sleep(time.Hour)
		g.print("login: ")
		v.Leave()
		time.Sleep(10 * time.Second)
		v = g.join("a", console.Mode{Raw: true})
		if got := string(g.next(v).Output); got != "login: " {
			t.Errorf("it begins with %q", got)
		}
		v.Leave()
		time.Sleep(time.Minute)
		if _, err := g.port.Write([]byte("x")); err == nil {
			t.Error("the port is still held")
		}
	})
}

func TestLimits(t *testing.T) {
	withGuests(t, func(t *testing.T, g *guests) {
		var last *console.Viewer
		for i := range 64 {
			last = g.join(fmt.Sprint(i), console.Mode{})
		}
		for range 31 {
			g.join("0", console.Mode{})
		}
		for _, uuid := range []string{"0", "another"} {
			if _, err := g.hub.Join(uuid, console.Mode{}); !errors.Is(err, console.ErrBusy) {
				t.Errorf("joining %s: %v", uuid, err)
			}
		}
		last.Leave()
		g.join("another", console.Mode{})
	})
}

func TestASlowViewerLosesOnlyItsOwnOldestOutput(t *testing.T) {
	withGuests(t, func(t *testing.T, g *guests) {
		slow, quick := g.join("a", console.Mode{Raw: true}), g.join("a", console.Mode{Raw: true})
		chunk := strings.Repeat("\x00", 100<<10)
		for range 5 {
			if g.print(chunk); len(g.next(quick).Output) != len(chunk) {
				t.Fatal("the quick viewer lost output")
			}
		}
		g.print("end")
		if got := g.next(slow).Output; len(got) != 256<<10 || !strings.HasSuffix(string(got), "end") {
			t.Errorf("the slow viewer has %d bytes", len(got))
		}
	})
}

func TestOnlyAPassingFailureIsRetried(t *testing.T) {
	for cause, want := range map[error]int{vm.ErrUnavailable: 1, vm.ErrUnsupported: 0} {
		withGuests(t, func(t *testing.T, g *guests) {
			g.refusal <- cause
			if status := g.next(g.join("a", console.Mode{})).Status; status.State != console.Failed || status.Reason != cause.Error() {
				t.Errorf("the status is %+v", status)
			}
			if time.Sleep(time.Minute); len(g.ports) != want {
				t.Errorf("after %q, %d ports were opened", cause, len(g.ports))
			}
		})
	}
}

func TestThePortOfASlowRestartIsOpenedAtOnce(t *testing.T) {
	withGuests(t, func(t *testing.T, g *guests) {
		g.join("a", console.Mode{})
		time.Sleep(time.Minute)
		for range cap(g.refusal) {
			g.refusal <- vm.ErrConflict
		}
		g.port.Close()
		time.Sleep(4 * time.Second)
		for synctest.Wait(); len(g.refusal) > 0; {
			<-g.refusal
		}
		if time.Sleep(250 * time.Millisecond); len(g.ports) == 0 {
			t.Error("the new port is not open")
		}
	})
}

func TestWhoAnswersAGuestsQuery(t *testing.T) {
	const whereIsTheCursor, answer = "\x1b[6n", "\x1b[1;1R"
	for mode, want := range map[console.Mode]string{
		{Types: true}:            answer,
		{Types: true, Raw: true}: "", // its own terminal does
		{}:                       "",
	} {
		withGuests(t, func(t *testing.T, g *guests) {
			g.join("a", mode)
			if g.print(whereIsTheCursor); g.heard() != want {
				t.Errorf("with %+v, the guest did not hear %q", mode, want)
			}
		})
	}
}
