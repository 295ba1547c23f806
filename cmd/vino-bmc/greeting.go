package main

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strings"
	"text/tabwriter"

	"github.com/vino-bmc/vino-bmc/internal/bmc"
)

const maxGreetingRows = 50

// machineRow is what a Vino adds to a machine's line in the greeting.
type machineRow struct {
	address, mac, bmcURL string
}

// greet prints the machines, and a request to try. rows has those of a Vino, by name.
func greet(out io.Writer, b *bmc.BMC, rows map[string]machineRow) error {
	machines, err := b.Machines.Machines()
	if err != nil {
		return err
	}
	const systems = "/redfish/v1/Systems"
	local, example := b.Endpoint.LocalURL(), systems
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tPOWER\tADDRESS\tMAC\tBMC URL")
	shown := 0
	for _, m := range machines {
		row, inLab := rows[m.Name]
		if shown == maxGreetingRows || rows != nil && !inLab {
			continue
		}
		if len(m.NICs) > 0 {
			row.mac = cmp.Or(row.mac, m.NICs[0].MAC)
		}
		if shown++; shown == 1 {
			example = systems + "/" + m.UUID
			if inLab {
				example = systems + "/" + m.Name
			}
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", m.Name, m.Power,
			cmp.Or(row.address, "-"), cmp.Or(row.mac, "-"), cmp.Or(row.bmcURL, local+systems+"/"+m.UUID))
	}
	table.Flush()
	if more := len(machines) - shown; more > 0 {
		fmt.Fprintf(out, "and %d more\n", more)
	}

	login := b.TakeLogin()
	curl := append([]string{"curl"}, login.Curl...)
	if b.Endpoint.TLS {
		curl = append(curl, "-k")
	}
	if login.Note != "" {
		fmt.Fprintf(out, "\n%s\n", login.Note)
	}
	fmt.Fprintf(out, "\nTry:\n  %s\n\nDashboard: %s/ui/\n\n", shellLine(append(curl, local+example)), local)
	return nil
}

var plainWord = regexp.MustCompile(`^[\w:/.@=-]+$`)

func shellLine(words []string) string {
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
