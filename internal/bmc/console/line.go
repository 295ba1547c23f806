package console

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	minRetryGap = 50 * time.Millisecond
	restartGap  = 200 * time.Millisecond
	maxRetryGap = 5 * time.Second
	// restartTime is how long a line that has lost its port keeps trying often,
	// since what a restarted guest prints before the next try is lost.
	restartTime = 15 * time.Second
	// maxBacklog is how far a raw viewer may fall behind before it loses output.
	maxBacklog = 256 << 10
)

// line is one machine's console. It outlasts the ports that it reads: each
// start of the guest has a new one.
type line struct {
	machines Machines
	uuid     string
	stop     func()
	idle     *time.Timer // guarded by the hub's lock
	wake     chan struct{}
	force    atomic.Bool // the next try takes the port from another client

	mu       sync.Mutex
	viewers  map[*Viewer]struct{}
	terminal *terminal
	status   Status
	settled  chan struct{} // closed when the status is next set
	port     io.Writer     // nil unless connected
}

func newLine(machines Machines, uuid string, stop func()) *line {
	return &line{
		machines: machines, uuid: uuid, stop: stop,
		wake:     make(chan struct{}, 1),
		viewers:  map[*Viewer]struct{}{},
		terminal: newTerminal(),
		status:   Status{State: Connecting},
		settled:  make(chan struct{}),
	}
}

// retry makes the line open its port as soon as it has none.
func (l *line) retry() { signal(l.wake) }

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (l *line) run(ctx context.Context) {
	defer l.end()
	var lost time.Time
	for gap := minRetryGap; ctx.Err() == nil; gap = min(2*gap, maxRetryGap) {
		began := time.Now()
		port, err := l.machines.Console(ctx, l.uuid, l.force.Swap(false))
		passing := true
		if err == nil {
			l.copy(ctx, port)
			if time.Since(began) > maxRetryGap {
				gap, lost = minRetryGap, time.Now()
			}
		} else {
			var status Status
			// A guest that stops or restarts is a conflict too, for a moment.
			if status, passing = l.diagnose(err); status.State != Taken || gap > restartGap {
				l.set(status, nil)
			}
		}

		var again <-chan time.Time
		if passing && time.Since(lost) < restartTime {
			again = time.After(min(gap, restartGap))
		} else if passing {
			again = time.After(gap)
		}
		select {
		case <-l.wake:
			gap = minRetryGap / 2
		case <-again:
		case <-ctx.Done():
		}
	}
}

// diagnose tells why the port could not be opened, and whether that may pass
// without the machine changing.
func (l *line) diagnose(openErr error) (_ Status, passing bool) {
	switch m, err := l.machines.Machine(l.uuid); {
	case err != nil:
		return Status{State: Failed, Reason: err.Error()}, true
	case m.Power == vm.PowerOff:
		return Status{State: Off, Reason: "the machine is off"}, false
	case errors.Is(openErr, vm.ErrConflict):
		return Status{State: Taken, Reason: "another client has the serial port"}, true
	default:
		return Status{State: Failed, Reason: openErr.Error()}, errors.Is(openErr, vm.ErrUnavailable)
	}
}

// copy shows the port's output until it ends.
func (l *line) copy(ctx context.Context, port io.ReadWriteCloser) {
	ctx, cancel := context.WithCancel(ctx)
	var helpers sync.WaitGroup
	helpers.Go(func() { l.answerQueries(ctx, port) })
	helpers.Go(func() {
		<-ctx.Done()
		port.Close()
	})
	l.set(Status{State: Connected}, port)
	l.force.Store(false)
	_, _ = io.Copy(l, port) // However it ended, diagnose finds the cause.
	l.set(Status{State: Connecting}, nil)
	cancel()
	helpers.Wait()
}

// Write shows the guest's output.
func (l *line) Write(output []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.terminal.write(output)
	for v := range l.viewers {
		if v.mode.Raw {
			v.backlog = append(v.backlog, output...)
			v.backlog = v.backlog[max(0, len(v.backlog)-maxBacklog):]
		}
		signal(v.changed)
	}
	return len(output), nil
}

// answerQueries passes on what the terminal says when the guest asks it
// something, such as where the cursor is.
func (l *line) answerQueries(ctx context.Context, port io.Writer) {
	for {
		select {
		case reply := <-l.terminal.replies:
			if l.answers() {
				_, _ = port.Write(reply) // Reading fails too.
			}
		case <-ctx.Done():
			return
		}
	}
}

// answers is false when a raw viewer's own terminal will answer, and when no
// viewer may send the guest anything.
func (l *line) answers() (ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for v := range l.viewers {
		if v.mode.Types && v.mode.Raw {
			return false
		}
		ok = ok || v.mode.Types
	}
	return ok
}

func (l *line) set(status Status, port io.Writer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.setLocked(status, port)
}

func (l *line) setLocked(status Status, port io.Writer) {
	l.status, l.port = status, port
	close(l.settled)
	l.settled = make(chan struct{})
	for v := range l.viewers {
		signal(v.changed)
	}
}

func (l *line) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.terminal.close()
	l.setLocked(Status{State: ended}, nil)
}

// takeLocked takes the port if another client has it.
func (l *line) takeLocked() {
	if l.status.State == Taken {
		l.force.Store(true)
		l.setLocked(Status{State: Connecting}, nil)
		l.retry()
	}
}

func (l *line) add(v *Viewer) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.viewers) == maxViewers {
		return false
	}
	l.viewers[v] = struct{}{}
	if v.mode.Raw {
		v.backlog = l.terminal.text()
	}
	signal(v.changed)
	return true
}

func (l *line) remove(v *Viewer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.viewers, v)
}

func (l *line) unwatched() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.viewers) == 0
}
