package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/vino-bmc/vino-bmc/internal/vino/lab"
	"github.com/vino-bmc/vino-bmc/internal/vino/provision"
)

// reporter tells the user how a run goes, on standard error, and asks before it destroys.
type reporter struct {
	ctx context.Context
	in  io.Reader
	out io.Writer
	// yes answers the question in advance, and alwaysAsk asks it even if no disk would be destroyed.
	yes, alwaysAsk bool
	// noConsent is the error if there is nobody to ask.
	noConsent error
	warned    []string
	// inPlace tells that the last line is a progress line, still to be overwritten.
	inPlace bool
}

func newReporter(cmd *cobra.Command, labs *labFlags) *reporter {
	return &reporter{ctx: cmd.Context(), in: cmd.InOrStdin(), out: cmd.ErrOrStderr(), yes: labs.yes, noConsent: consentError(cmd, labs.files)}
}

// follow has the runs on a host report to r.
func (r *reporter) follow(host lab.Host) lab.Host {
	host.Approve, host.Progress = r.approve, r.progress
	host.Waiting = func() { fmt.Fprintln(r.out, "Waiting for another run on", host.StateDir) }
	return host
}

// consentError spells out the apply that does what cmd may not, as the reader
// of a service's log does not know its flags.
func consentError(cmd *cobra.Command, files []string) error {
	words := []string{"vino-bmc", "apply"}
	for _, file := range slices.Concat(files, cmd.Flags().Args()) {
		words = append(words, "-f", file)
	}
	var apply labCommand
	takes := apply.register(&cobra.Command{}).Flags()
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if takes.Lookup(flag.Name) != nil && flag.Name != "file" && flag.Name != "yes" {
			value := flag.Value.String()
			if flag.Value.Type() == "stringToString" {
				value = strings.Trim(value, "[]")
			}
			words = append(words, "--"+flag.Name+"="+value)
		}
	})
	return usageError("nothing was changed: the changes above cannot be undone, so they need --yes: %s", shellLine(append(words, "--yes")))
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (r *reporter) warn(warnings []string) {
	for _, warning := range warnings {
		if !slices.Contains(r.warned, warning) {
			r.warned = append(r.warned, warning)
			fmt.Fprintln(r.out, "warning:", warning)
		}
	}
}

func (r *reporter) approve(result *lab.Result) error {
	r.warn(result.Warnings)
	risky := slices.DeleteFunc(slices.Clone(result.Changes), func(c provision.Change) bool { return len(c.Destroys) == 0 && !r.alwaysAsk })
	if r.yes || len(risky) == 0 {
		return nil
	}
	printChanges(r.out, risky)
	if !isTerminal(r.in) {
		return r.noConsent
	}
	fmt.Fprint(r.out, "This cannot be undone. Go on? [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(r.in).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case word := <-answer:
		if word == "y" || word == "yes" {
			return nil
		}
	case <-r.ctx.Done():
	}
	return errors.New("nothing was changed")
}

// fewSteps is the most steps for which each gets a line.
const fewSteps = 50

// progress gives a long run one line on a terminal, and a line for each tenth in a log.
func (r *reporter) progress(done, total int, next provision.Change) {
	line := fmt.Sprintf("[%d/%d] %s", done+1, total, next)
	if total > fewSteps && isTerminal(r.out) {
		r.clearProgress()
		fmt.Fprint(r.out, line)
		r.inPlace = true
	} else if total <= fewSteps || done%(total/10) == 0 {
		fmt.Fprintln(r.out, line)
	}
}

func (r *reporter) clearProgress() {
	if r.inPlace {
		fmt.Fprint(r.out, "\r\x1b[K")
	}
	r.inPlace = false
}

func (r *reporter) done(result *lab.Result) {
	r.clearProgress()
	r.warn(result.Warnings)
	fmt.Fprintln(r.out, summary(result.Changes, "Done: %d added, %d changed, %d removed."))
}

var changeSigns = map[provision.Action]string{
	provision.Create: "+", provision.Adopt: "+", provision.Update: "~", provision.Release: "-", provision.Remove: "-",
}

func printChanges(out io.Writer, changes []provision.Change) {
	w := bufio.NewWriter(out)
	defer w.Flush()
	for _, change := range changes {
		fmt.Fprintln(w, changeSigns[change.Action], change)
		for _, detail := range change.Details {
			fmt.Fprintln(w, "    "+detail)
		}
		for _, file := range change.Destroys {
			fmt.Fprintln(w, "    destroys the disk "+file)
		}
	}
}

// summary puts the numbers of additions, changes and removals into format.
func summary(changes []provision.Change, format string) string {
	if len(changes) == 0 {
		return "No changes."
	}
	count := map[string]int{}
	for _, change := range changes {
		count[changeSigns[change.Action]]++
	}
	return fmt.Sprintf(format, count["+"], count["~"], count["-"])
}
