package console

import (
	"bytes"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
)

// A serial line cannot tell its guest a size, and firmware assumes this one.
const (
	columns = 80
	rows    = 25

	maxHistory = 2000
)

// terminal is the screen that a guest's output draws. Its line's lock guards
// all but replies.
type terminal struct {
	emulator *vt.Emulator
	replies  chan []byte
	modes    map[ansi.Mode]bool
	// history has the last of the rows that have left the screen, and scrolled
	// counts them all.
	history  []Row
	scrolled int
}

func newTerminal() *terminal {
	t := &terminal{emulator: vt.NewEmulator(columns, rows), replies: make(chan []byte, 8), modes: map[ansi.Mode]bool{}}
	t.emulator.SetCallbacks(vt.Callbacks{
		EnableMode:  func(mode ansi.Mode) { t.setMode(mode, true) },
		DisableMode: func(mode ansi.Mode) { t.setMode(mode, false) },
	})
	// The emulator trusts these numbers: a margin beyond the screen makes it
	// panic, and a huge count makes it spin.
	t.limit("rLMST", rows)
	t.limit("s@PXIZ", columns)
	t.limit("b", rows*columns)
	// Links are not shown, and each cell could hold one of megabytes.
	const hyperlink = 8
	t.emulator.RegisterOscHandler(hyperlink, func([]byte) (handled bool) { return true })
	go t.collectReplies()
	return t
}

func (t *terminal) setMode(mode ansi.Mode, on bool) {
	if mode == ansi.ModeCursorKeys || mode == ansi.ModeBracketedPaste {
		t.modes[mode] = on
	}
}

// limit lowers the parameters of some control sequences before they take effect.
func (t *terminal) limit(commands string, most int) {
	for _, command := range commands {
		t.emulator.RegisterCsiHandler(int(command), func(params ansi.Params) (handled bool) {
			for i, param := range params {
				if param.Param(0) > most {
					params[i] = ansi.Param(most)
				}
			}
			return false
		})
	}
}

// collectReplies never waits, since the emulator stalls until its reply is read.
func (t *terminal) collectReplies() {
	buffer := make([]byte, 256)
	for {
		n, err := t.emulator.Read(buffer)
		if err != nil {
			return
		}
		select {
		case t.replies <- bytes.Clone(buffer[:n]):
		default:
		}
	}
}

// close ends collectReplies. The emulator's own Close would race with its Read.
func (t *terminal) close() { t.emulator.InputPipe().(io.Closer).Close() }

func (t *terminal) write(output []byte) {
	defer func() {
		// A guest must not be able to end the service through a fault in the emulator.
		if recover() != nil {
			_, _ = t.emulator.WriteString("\x18" + ansi.ResetInitialState)
		}
	}()
	_, _ = t.emulator.Write(output) // It fails only when closed.
	for _, cells := range t.emulator.Scrollback().Lines() {
		t.history = append(t.history, newRow(cells, noCursor))
		t.scrolled++
	}
	t.emulator.ClearScrollback()
	t.history = t.history[max(0, len(t.history)-maxHistory):]
}

// text is the screen for a raw viewer that joins. The output itself would not
// do: the viewer's terminal would answer its old queries.
func (t *terminal) text() []byte {
	lines := strings.Split(t.emulator.String(), "\n")
	cursor := t.emulator.CursorPosition()
	for len(lines) > cursor.Y+1 && lines[len(lines)-1] == "" {
		lines = lines[:len(lines)-1]
	}
	// A prompt ends in a space.
	last := &lines[len(lines)-1]
	*last += strings.Repeat(" ", max(0, cursor.X-ansi.StringWidth(*last)))
	return []byte(strings.Join(lines, "\r\n"))
}
