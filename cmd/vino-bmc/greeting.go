package main

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/vino-bmc/vino-bmc/internal/bmc"
	"github.com/vino-bmc/vino-bmc/internal/client"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

const maxGreetingRows = 50

// machineRow is what a Vino adds to a machine's line in the greeting.
type machineRow struct {
	address, mac, bmcURL string
}

// greet prints the machines, and a request to try. rows has those of a Vino, by name.
func greet(out io.Writer, b *bmc.BMC, rows map[string]machineRow) error {
	if err := b.OpenFaces(); err != nil {
		return err
	}
	machines, err := b.Machines.Machines()
	if err != nil {
		return err
	}
	const systems = "/redfish/v1/Systems"
	local, example := b.Endpoint.LocalURL(), systems
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	hasOwn := slices.ContainsFunc(machines, func(m *vm.Machine) bool { return b.EndpointOf(m.UUID) != redfish.Endpoint{} })
	line := func(cells ...string) {
		if !hasOwn {
			cells = cells[:len(cells)-1]
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	line("NAME", "POWER", "ADDRESS", "MAC", "BMC URL", "OWN ENDPOINT")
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
		line(m.Name, string(m.Power), cmp.Or(row.address, "-"), cmp.Or(row.mac, "-"), cmp.Or(row.bmcURL, local+systems+"/"+m.UUID),
			cmp.Or(endpointCell(ownEndpoint(b, m.UUID)), "-"))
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

func ownEndpoint(b *bmc.BMC, uuid string) client.OwnEndpoint {
	e := b.EndpointOf(uuid)
	own := client.OwnEndpoint{Problem: e.Problem}
	if e.Port != 0 {
		own.URL = b.Endpoint.URL(net.JoinHostPort(e.Host, strconv.Itoa(e.Port)))
	}
	if e.IPMIPort != 0 {
		own.IPMI = net.JoinHostPort(e.Host, strconv.Itoa(e.IPMIPort))
	}
	return own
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
