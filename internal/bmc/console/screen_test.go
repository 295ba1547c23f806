package console_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/bmc/console"
)

func text(row console.Row) (s string) {
	for _, span := range row {
		s += span.Text
	}
	return s
}

func TestTheFirstRow(t *testing.T) {
	for _, c := range []struct{ output, want string }{
		{"<b>&amp;\r\n", `[{"text":"\u003cb\u003e\u0026amp;"}]`},
		{"old\r\x1b[Knew\n", `[{"text":"new"}]`},
		{"\x1b[1;31mred\x1b[0;7m menu\x1b[m\n", `[{"text":"red","fg":"1","bold":true},{"text":" menu","reverse":true}]`},
		{"\x1b[48;2;1;2;255mx\x1b[m\n", `[{"text":"x","bg":"#0102ff"}]`},
		{"$ ", `[{"text":"$ "},{"text":" ","cursor":true}]`},
		{"\x1b[?25l$", `[{"text":"$"}]`},
		{"日本\n", `[{"text":"日本"}]`},
		{"\x1b]0;title\a\x1b]8;;http://a.example\alink\x1b]8;;\a\n", `[{"text":"link"}]`},
	} {
		withGuests(t, func(t *testing.T, g *guests) {
			v := g.join("a", console.Mode{})
			for i := range len(c.output) { // A serial port splits anywhere.
				g.print(c.output[i : i+1])
			}
			if got, _ := json.Marshal(g.next(v).Screen.Rows[0]); string(got) != c.want {
				t.Errorf("%q gives %s, want %s", c.output, got, c.want)
			}
		})
	}
}

func TestAViewerGetsEachRowThatScrollsOffOnce(t *testing.T) {
	withGuests(t, func(t *testing.T, g *guests) {
		early := g.join("a", console.Mode{})
		seen := 0
		for batch := range 21 {
			var output strings.Builder
			for i := range 100 {
				fmt.Fprintf(&output, "%d\r\n", 100*batch+i)
			}
			g.print(output.String())
			for _, row := range g.next(early).Screen.Scrolled {
				if text(row) != fmt.Sprint(seen) {
					t.Fatalf("row %d is %q", seen, text(row))
				}
				seen++
			}
		}
		late := g.next(g.join("a", console.Mode{})).Screen
		if len(late.Scrolled) != 2000 || text(late.Scrolled[1999]) != fmt.Sprint(seen-1) || text(late.Rows[0]) != fmt.Sprint(seen) {
			t.Errorf("after %d rows, a new viewer has %d, and then %q", seen, len(late.Scrolled), text(late.Rows[0]))
		}
	})
}

func TestTheGuestChoosesHowKeysAreSent(t *testing.T) {
	withGuests(t, func(t *testing.T, g *guests) {
		v := g.join("a", console.Mode{})
		for _, on := range []bool{true, false} {
			g.print(map[bool]string{true: "\x1b[?1h\x1b[?2004h", false: "\x1bc"}[on])
			if s := g.next(v).Screen; s.ApplicationKeys != on || s.BracketedPaste != on {
				t.Errorf("want %v, got %v and %v", on, s.ApplicationKeys, s.BracketedPaste)
			}
		}
	})
}

// FuzzOutput holds that no guest can break or stall its console.
func FuzzOutput(f *testing.F) {
	for _, seed := range []string{
		"\x1b[1;999r\x1b[999L\x1b[999M", "\x1b[?69h\x1b[1;999s\x1b[999@", "x\x1b[999999999b", "\x1b[999999999I\x1b[999999999Z",
		"\x1b[999;999H\x1b[6n", strings.Repeat("\x1b[c", 100), "\x1b[?1049h日本\x1b[1;2Hx", "\xff\xfe\x1bP", "\x1b[38;5;999m",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, output string) {
		withGuests(t, func(t *testing.T, g *guests) {
			v := g.join("a", console.Mode{Types: true})
			g.print(output)
			g.next(v)
			g.next(g.join("a", console.Mode{Raw: true}))
			g.print("\x18\x18\x18\x18\x1b\\\x1bcalive")
			if got := text(g.next(v).Screen.Rows[0]); !strings.HasPrefix(got, "alive") {
				t.Errorf("after a reset, the screen has %q", got)
			}
		})
	})
}

func TestAPileOfAccentsIsNotKept(t *testing.T) {
	withGuests(t, func(t *testing.T, g *guests) {
		v := g.join("a", console.Mode{})
		g.print("é" + strings.Repeat("\u0301", 5000) + "\r\n")
		if got := text(g.next(v).Screen.Rows[0]); len(got) > 100 {
			t.Errorf("the row has %d bytes", len(got))
		}
	})
}
