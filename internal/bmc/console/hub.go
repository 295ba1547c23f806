// Package console shares each machine's serial port among its viewers, and
// keeps its screen. libvirt gives a port to one client at a time.
package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	// maxLines bounds the open consoles: each takes some megabytes, and a
	// connection to libvirt.
	maxLines   = 64
	maxViewers = 32
	// linger keeps a console whose last viewer has left, for a page that reloads.
	linger = 30 * time.Second
)

var (
	// ErrBusy means that there is no room for another console or viewer.
	ErrBusy = errors.New("too many consoles are open")
	// ErrEnded means that the machine was removed, or the hub closed.
	ErrEnded = errors.New("the machine was removed, or the service is stopping")
)

// Machines is what a hub needs of a [vm.Fleet].
type Machines interface {
	Machine(id string) (*vm.Machine, error)
	Console(ctx context.Context, id string, force bool) (io.ReadWriteCloser, error)
	Subscribe(func(vm.Event)) (cancel func())
}

// Hub holds the consoles that someone is watching.
type Hub struct {
	machines Machines
	unwatch  func()
	running  sync.WaitGroup

	mu    sync.Mutex
	lines map[string]*line // by UUID; nil once closed
}

// NewHub returns a hub, which must be closed.
func NewHub(machines Machines) *Hub {
	h := &Hub{machines: machines, lines: map[string]*line{}}
	h.unwatch = machines.Subscribe(h.follow)
	return h
}

// Close ends all consoles, and waits until their ports are free.
func (h *Hub) Close() {
	h.unwatch()
	h.mu.Lock()
	for _, l := range h.lines {
		l.stop()
	}
	h.lines = nil
	h.mu.Unlock()
	h.running.Wait()
}

func (h *Hub) follow(e vm.Event) {
	if e.Before == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	switch l := h.lines[e.Before.UUID]; {
	case l == nil:
	case e.After == nil:
		h.drop(l)
	case e.Booted, e.Before.Power != e.After.Power:
		l.retry()
	}
}

// Join adds a viewer to a machine's console. The machine need not be on.
func (h *Hub) Join(uuid string, mode Mode) (*Viewer, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	l, err := h.open(uuid)
	if err != nil {
		return nil, err
	}
	v := &Viewer{hub: h, line: l, mode: mode, changed: make(chan struct{}, 1)}
	if !l.add(v) {
		return nil, fmt.Errorf("%w: this one has %d viewers", ErrBusy, maxViewers)
	}
	l.idle.Stop()
	return v, nil
}

func (h *Hub) open(uuid string) (*line, error) {
	if h.lines == nil {
		return nil, ErrEnded
	}
	if l := h.lines[uuid]; l != nil {
		return l, nil
	}
	for _, l := range h.lines {
		if len(h.lines) == maxLines && l.unwatched() {
			h.drop(l)
		}
	}
	if len(h.lines) == maxLines {
		return nil, fmt.Errorf("%w: the limit is %d", ErrBusy, maxLines)
	}

	ctx, stop := context.WithCancel(context.Background())
	l := newLine(h.machines, uuid, stop)
	l.idle = time.AfterFunc(linger, func() { h.expire(l) })
	h.lines[uuid] = l
	h.running.Go(func() { l.run(ctx) })
	return l, nil
}

func (h *Hub) leave(v *Viewer) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if v.line.remove(v); v.line.unwatched() {
		v.line.idle.Reset(linger)
	}
}

func (h *Hub) expire(l *line) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lines[l.uuid] == l && l.unwatched() {
		h.drop(l)
	}
}

func (h *Hub) drop(l *line) {
	l.stop()
	delete(h.lines, l.uuid)
}
