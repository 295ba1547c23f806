//go:build e2e

package provisioning_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// onTerminal runs a command on a new terminal, types answer, and returns what the terminal showed.
func (h host) onTerminal(vino, command, answer string) string {
	check := func(err error) {
		if err != nil {
			h.t.Fatal(err)
		}
	}
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	check(err)
	defer screen.Close()
	check(unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	check(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	check(err)

	cmd, file := h.command("", command), filepath.Join(h.t.TempDir(), "lab.yaml")
	check(os.WriteFile(file, []byte(vino), 0o600))
	cmd.Args[len(cmd.Args)-1], cmd.Stdin, cmd.Stderr = file, terminal, terminal
	check(cmd.Start())
	terminal.Close()
	_, err = screen.WriteString(answer)
	check(err)
	shown, _ := io.ReadAll(screen) // It ends with an error when the command does.
	return fmt.Sprintf("%s%v", shown, cmd.Wait())
}

func TestATerminalShowsProgressAndIsAsked(t *testing.T) {
	t.Parallel()
	h := testDriver(t)
	large := edit(routed, "count: 2", "count: 60", "10.7.0.49", "10.7.0.99")
	shown := h.onTerminal(large, "apply", "")
	contains(t, shown, "\r\x1b[K[61/61] create machine worker-59\r\x1b[KDone: 61 added")
	equal(t, "the lines that stay", strings.Count(shown, "\n"), 1)

	contains(t, h.onTerminal(routed, "apply", "\n"), "destroys the disk", "Go on? [y/N]", "nothing was changed", "exit status 1")
	contains(t, h.onTerminal(routed, "apply", "y\n"), "Done: 0 added, 0 changed, 58 removed.")
	contains(t, h.onTerminal(routed, "delete", "no\n"), "- remove network pxe", "nothing was changed")
	equal(t, "the domains", h.domains(), "test worker-0 worker-1")
	h.onTerminal(routed, "delete", "Yes\n")
	equal(t, "the domains", h.domains(), "test")
}
