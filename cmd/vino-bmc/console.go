package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/vino-bmc/vino-bmc/internal/bmc/console"
	"github.com/vino-bmc/vino-bmc/internal/client"
)

// leaveKey is Ctrl+], as in telnet and virsh.
const leaveKey = 0x1d

// enterKeys ends a piped line as the Enter key does, which firmware insists on.
var enterKeys = strings.NewReplacer("\r\n", "\r", "\n", "\r")

// errLeft ends a console that has done its job.
var errLeft = errors.New("left the console")

type consoleCommand struct {
	remoteCommand
	until string
}

func newConsoleCommand() *cobra.Command {
	c := consoleCommand{remoteCommand: remoteCommand{output: "table"}}
	cmd := &cobra.Command{
		Use:   "console [SYSTEM]",
		Short: "Join the serial console of a system that vino-bmc serves",
		Long: `Join the serial console of a system that vino-bmc serves. Ctrl+] leaves it.

The console is shared with the dashboard, and stays open while the system is off
or restarts. Input from a pipe is typed into it, and its end does not end the
command.`,
		Example: `  vino-bmc console worker-0
  vino-bmc console worker-0 --until login: --timeout 10m </dev/null`,
		RunE: c.run,
	}
	c.client.register(cmd.Flags())
	cmd.Flags().StringVar(&c.until, "until", "", "leave once the guest has printed this `text`")
	cmd.Flags().DurationVar(&c.timeout, "timeout", 0, "how long the whole command may take; 0 is no limit")
	return cmd
}

func (c *consoleCommand) run(cmd *cobra.Command, names []string) error {
	if len(names) > 1 {
		return usageError("console takes one system")
	}
	return c.connect(cmd, func(service *client.Client) error {
		systems, err := service.Systems(names)
		if err != nil {
			return err
		}
		if len(systems) != 1 {
			return usageError("the service has %d systems: name one", len(systems))
		}
		port, err := service.Console(systems[0])
		if err != nil {
			return err
		}
		defer port.Close()
		err = c.attend(cmd, port, systems[0].Label())
		// A script that waits for a text must see an interruption as a failure.
		if errors.Is(err, errLeft) || c.until == "" && errors.Is(err, context.Canceled) {
			return nil
		}
		return err
	})
}

func (c *consoleCommand) attend(cmd *cobra.Command, port *client.Console, name string) error {
	fd, newline, help := int(os.Stdin.Fd()), "\n", ""
	interactive := term.IsTerminal(fd)
	if interactive {
		cooked, err := term.MakeRaw(fd)
		if err != nil {
			return err
		}
		defer fmt.Fprintln(cmd.ErrOrStderr())
		defer term.Restore(fd, cooked) //nolint:errcheck // The terminal may have gone.
		newline, help = "\r\n", "; Ctrl+] leaves"
	}

	ended := make(chan error, 2)
	go func() {
		if typeInto(port, cmd.InOrStdin(), interactive) {
			ended <- errLeft
		}
	}()
	go func() {
		output := &outputWatch{out: cmd.OutOrStdout(), until: []byte(c.until)}
		ended <- port.Follow(output, func(s console.Status) {
			if s.State == console.Connecting {
				return
			}
			if output.midLine {
				fmt.Fprint(cmd.ErrOrStderr(), newline)
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "[%s%s]%s", client.Printable(name+": "+describeConsole(s)), help, newline)
			output.midLine = false
		})
	}()
	return <-ended
}

func describeConsole(s console.Status) string {
	text := cmp.Or(s.Reason, string(s.State))
	switch {
	case s.ReadOnly:
		return text + "; this account cannot type"
	case s.State == console.Taken:
		return text + "; typing takes it over"
	}
	return text
}

// typeInto copies input until it ends, and reports whether a person pressed the
// leave key. A port that fails is for its reader to explain.
func typeInto(port io.Writer, input io.Reader, interactive bool) (left bool) {
	buffer := make([]byte, 4096)
	for {
		n, err := input.Read(buffer)
		keys := buffer[:n]
		if interactive {
			keys, _, left = bytes.Cut(keys, []byte{leaveKey})
		} else {
			keys = []byte(enterKeys.Replace(string(keys)))
		}
		if len(keys) > 0 {
			_, _ = port.Write(keys)
		}
		if left || err != nil {
			return left
		}
	}
}

// outputWatch passes output on, and fails with errLeft once it has held a text.
type outputWatch struct {
	out         io.Writer
	until, tail []byte
	midLine     bool
}

func (w *outputWatch) Write(output []byte) (int, error) {
	n, err := w.out.Write(output)
	w.midLine = !bytes.HasSuffix(output, []byte("\n"))
	w.tail = append(w.tail, output...)
	if len(w.until) > 0 && bytes.Contains(w.tail, w.until) {
		return n, errLeft
	}
	w.tail = w.tail[max(0, len(w.tail)-len(w.until)):]
	return n, err
}
