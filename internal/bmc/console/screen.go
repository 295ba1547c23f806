package console

import (
	"fmt"
	"image/color"
	"slices"
	"strconv"
	"unicode"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
)

// Screen is a console as text, for a viewer without a terminal.
type Screen struct {
	// Scrolled has the rows that have left the top since the last update.
	Scrolled []Row `json:"scrolled,omitempty"`
	Rows     []Row `json:"rows"`
	// The guest's modes decide how arrow keys and pasted text are to be sent.
	ApplicationKeys bool `json:"applicationKeys,omitempty"`
	BracketedPaste  bool `json:"bracketedPaste,omitempty"`
}

// Row is a line of the screen, less its trailing blanks.
type Row []Span

// Span is a run of text in one style.
type Span struct {
	Text string `json:"text"`
	style
}

type style struct {
	// A color is "0" to "15" for the viewer's palette, or "#rrggbb".
	Foreground string `json:"fg,omitempty"`
	Background string `json:"bg,omitempty"`
	Bold       bool   `json:"bold,omitempty"`
	Faint      bool   `json:"faint,omitempty"`
	Italic     bool   `json:"italic,omitempty"`
	Underline  bool   `json:"underline,omitempty"`
	Reverse    bool   `json:"reverse,omitempty"`
	Conceal    bool   `json:"conceal,omitempty"`
	Cursor     bool   `json:"cursor,omitempty"`
}

const (
	noCursor = -1
	// maxCellBytes holds any real character. A guest can pile up accents without end.
	maxCellBytes = 64
)

// screen draws the terminal for a viewer that has seen so many rows scroll off.
func (t *terminal) screen(seen int) *Screen {
	s := &Screen{
		Scrolled:        slices.Clone(t.history[max(0, len(t.history)-(t.scrolled-seen)):]),
		ApplicationKeys: t.modes[ansi.ModeCursorKeys],
		BracketedPaste:  t.modes[ansi.ModeBracketedPaste],
	}
	cells, cursor := make(uv.Line, columns), t.emulator.CursorPosition()
	for y := range rows {
		for x := range cells {
			cells[x] = *t.emulator.CellAt(x, y)
		}
		cursorAt := noCursor
		if y == cursor.Y && !t.emulator.CursorHidden() {
			cursorAt = cursor.X
		}
		s.Rows = append(s.Rows, newRow(cells, cursorAt))
	}
	return s
}

func newRow(cells uv.Line, cursorAt int) Row {
	for len(cells) > cursorAt+1 && cells[len(cells)-1].Equal(&uv.EmptyCell) {
		cells = cells[:len(cells)-1]
	}
	row := Row{}
	for x, cell := range cells {
		st := newStyle(cell.Style)
		st.Cursor = x == cursorAt
		if len(cell.Content) > maxCellBytes {
			cell.Content = string(unicode.ReplacementChar)
		}
		switch last := len(row) - 1; {
		case cell.Content == "": // the second half of a wide character
		case last >= 0 && row[last].style == st:
			row[last].Text += cell.Content
		default:
			row = append(row, Span{cell.Content, st})
		}
	}
	return row
}

func newStyle(s uv.Style) style {
	return style{
		Foreground: colorName(s.Fg),
		Background: colorName(s.Bg),
		Bold:       s.Attrs&uv.AttrBold != 0,
		Faint:      s.Attrs&uv.AttrFaint != 0,
		Italic:     s.Attrs&uv.AttrItalic != 0,
		Underline:  s.Underline != uv.UnderlineNone,
		Reverse:    s.Attrs&uv.AttrReverse != 0,
		Conceal:    s.Attrs&uv.AttrConceal != 0,
	}
}

func colorName(c color.Color) string {
	switch c := c.(type) {
	case nil:
		return ""
	case ansi.BasicColor:
		return strconv.Itoa(int(c))
	default:
		r, g, b, _ := c.RGBA()
		return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
	}
}
