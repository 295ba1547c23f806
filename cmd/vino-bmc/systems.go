package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/vino-bmc/vino-bmc/internal/client"
)

func newSystemsCommand() *cobra.Command {
	var r remoteCommand
	return r.register(&cobra.Command{
		Use:   "systems [SYSTEM...]",
		Short: "List the systems of a Redfish service",
		Long: `List the systems of any Redfish service. A SYSTEM is an id, a name, a UUID, a
serial number or a path.`,
		Example: `  vino-bmc systems
  vino-bmc systems --url bmc.example -u root -o json`,
		RunE: func(cmd *cobra.Command, names []string) error {
			return r.read(cmd, names, func(c *client.Client, systems []client.System) error {
				const header = "NAME\tPOWER\tBOOT\tMODE\tCPUS\tMEMORY\tID"
				own, err := c.OwnEndpoints(systems)
				if len(own) == 0 {
					return printRows(&r, cmd, header, newSystemRow, systems, err)
				}
				return printRows(&r, cmd, header+"\tOWN ENDPOINT", func(s client.System) endpointRow {
					return endpointRow{newSystemRow(s), own[s.Path]}
				}, systems, err)
			})
		},
	}, time.Minute)
}

// systemRow is a system in the output of systems, power and boot alike.
type systemRow struct {
	ID           string  `json:"id"`
	Name         string  `json:"name"`
	UUID         string  `json:"uuid"`
	Path         string  `json:"path"`
	PowerState   string  `json:"powerState"`
	BootTarget   string  `json:"bootTarget"`
	BootEnabled  string  `json:"bootEnabled"`
	BootMode     string  `json:"bootMode"`
	BootURI      string  `json:"bootUri"`
	CPUs         int     `json:"cpus"`
	MemoryGiB    float64 `json:"memoryGiB"`
	Manufacturer string  `json:"manufacturer"`
	Model        string  `json:"model"`
	SerialNumber string  `json:"serialNumber"`
}

func newSystemRow(s client.System) systemRow {
	return systemRow{
		ID: s.ID, Name: s.Label(), UUID: s.UUID, Path: s.Path, PowerState: string(s.PowerState),
		BootTarget: string(s.Boot.Target), BootEnabled: string(s.Boot.Enabled), BootMode: string(s.Boot.Mode), BootURI: s.Boot.URI,
		CPUs: cmp.Or(s.ProcessorSummary.LogicalProcessorCount, s.ProcessorSummary.Count), MemoryGiB: s.MemorySummary.TotalSystemMemoryGiB,
		Manufacturer: s.Manufacturer, Model: s.Model, SerialNumber: s.SerialNumber,
	}
}

func (s systemRow) cells() []string {
	var boot, cpus, memory string
	switch s.BootEnabled {
	case "Disabled":
	case "Once":
		boot = s.BootTarget + " (once)"
	default:
		boot = s.BootTarget
	}
	if s.CPUs > 0 {
		cpus = fmt.Sprint(s.CPUs)
	}
	if s.MemoryGiB > 0 {
		memory = fmt.Sprintf("%.5g GiB", s.MemoryGiB)
	}
	return []string{s.Name, s.PowerState, boot, s.BootMode, cpus, memory, s.ID}
}

// endpointRow is a system of a service whose machines have BMCs of their own.
type endpointRow struct {
	systemRow
	Endpoint client.OwnEndpoint `json:"endpoint,omitzero"`
}

func (e endpointRow) cells() []string { return append(e.systemRow.cells(), endpointCell(e.Endpoint)) }

func endpointCell(e client.OwnEndpoint) string {
	cell := e.URL
	if e.IPMI != "" {
		cell += " ipmi://" + e.IPMI
	}
	if e.Problem != "" {
		cell += " (" + e.Problem + ")"
	}
	return strings.TrimSpace(cell)
}
