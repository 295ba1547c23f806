package console

import "context"

// A console's WebSocket speaks one of two subprotocols. In both, the client
// sends what it types, and the server's text messages are an [Update].
const (
	// ScreenProtocol has the screen in the updates.
	ScreenProtocol = "screen.v1.vino-bmc"
	// RawProtocol has the guest's output in binary messages.
	RawProtocol = "raw.v1.vino-bmc"
)

// State tells whether a console has its machine's serial port.
type State string

// The states of a console.
const (
	Connecting State = "connecting"
	Connected  State = "connected"
	// Off waits for the machine to start.
	Off State = "off"
	// Taken waits for another client to leave the port, or for a key that takes it.
	Taken State = "taken"
	// Failed has the cause in [Status.Reason].
	Failed State = "failed"

	ended State = "ended"
)

// Status is a console's state as one viewer has it.
type Status struct {
	State    State  `json:"state"`
	Reason   string `json:"reason,omitempty"`
	ReadOnly bool   `json:"readOnly,omitempty"`
}

// Update is what has changed since a viewer's last one.
type Update struct {
	Status *Status `json:"status,omitempty"`
	// A raw viewer gets Output, and any other the Screen.
	Output []byte  `json:"-"`
	Screen *Screen `json:"screen,omitempty"`
}

// Mode is how a viewer takes part.
type Mode struct {
	// Raw is for a viewer that has a terminal of its own.
	Raw   bool
	Types bool
}

// Viewer watches a console. A slow one delays neither the guest nor the others.
type Viewer struct {
	hub     *Hub
	line    *line
	mode    Mode
	changed chan struct{}

	// The rest is guarded by the line's lock.
	status   Status
	backlog  []byte
	scrolled int // the terminal's count at the last update
}

// Changed delivers when [Viewer.Next] has something new.
func (v *Viewer) Changed() <-chan struct{} { return v.changed }

// Next returns the news, or [ErrEnded].
func (v *Viewer) Next() (Update, error) {
	l := v.line
	l.mu.Lock()
	defer l.mu.Unlock()
	var update Update
	status := l.status
	if status.State == ended {
		return update, ErrEnded
	}
	if status.ReadOnly = !v.mode.Types; status != v.status {
		update.Status, v.status = &status, status
	}
	if v.mode.Raw {
		update.Output, v.backlog = v.backlog, nil
	} else {
		update.Screen, v.scrolled = l.terminal.screen(v.scrolled), l.terminal.scrolled
	}
	return update, nil
}

// Type sends input to the guest, once a port that is being opened is there. As
// on a cable, input that nothing listens to is lost.
func (v *Viewer) Type(ctx context.Context, input []byte) {
	if !v.mode.Types {
		return
	}
	l := v.line
	l.mu.Lock()
	l.takeLocked()
	state, port, settled := l.status.State, l.port, l.settled
	l.mu.Unlock()

	if state == Connecting {
		select {
		case <-settled:
		case <-ctx.Done():
		}
		l.mu.Lock()
		port = l.port
		l.mu.Unlock()
	}
	if port != nil {
		_, _ = port.Write(input) // The line's status tells of a port that has closed.
	}
}

// Leave stops watching.
func (v *Viewer) Leave() { v.hub.leave(v) }
