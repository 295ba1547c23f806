package main

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/vino-bmc/vino-bmc/internal/client"
)

type mediaCommand struct {
	remoteCommand
	device string
}

func newMediaCommand() *cobra.Command {
	var m mediaCommand
	cmd := &cobra.Command{
		Use:   "media [list | insert URL | eject] [SYSTEM...]",
		Short: "Show, insert or eject the virtual media of systems",
		Long: `Show, insert or eject the virtual media of systems. The BMC fetches the image,
so it must be able to reach the URL.`,
		Example: `  vino-bmc media insert worker-0 http://images.example/live.iso
  vino-bmc media eject worker-0 --device cd`,
		RunE: m.run,
	}
	cmd.Flags().StringVarP(&m.device, "device", "d", "", "a device's `id`, or cd, usb or floppy (default cd to insert, and otherwise all)")
	return m.registerChanging(cmd, 30*time.Minute)
}

func (m *mediaCommand) run(cmd *cobra.Command, args []string) error {
	show := func(devices []client.Device, err error) error {
		return printRows(&m.remoteCommand, cmd, "SYSTEM\tDEVICE\tTYPES\tINSERTED\tIMAGE", newDeviceRow, devices, err)
	}
	verb, found, names := cutVerb(args, func(word string) (string, bool) {
		word = strings.ToLower(word)
		return word, word == "insert" || word == "eject"
	})
	var image *url.URL
	if i := slices.IndexFunc(names, isURL); i >= 0 {
		image, _ = url.Parse(names[i]) // Its error may quote a password.
		names = slices.Delete(names, i, i+1)
		if verb != "insert" || slices.ContainsFunc(names, isURL) {
			return usageError("a URL goes only with insert, which takes one")
		}
	}
	switch {
	case !found:
		return m.readOrHint(cmd, args, names, func(c *client.Client, systems []client.System) error { return show(c.Media(systems, m.device)) })
	case verb == "eject":
		return m.change(cmd, names, func(c *client.Client, systems []client.System) error { return show(c.Eject(systems, m.device)) })
	case image == nil || image.Host == "":
		return usageError("insert needs a URL that the BMC can fetch, such as http://images.example/live.iso; a local file must be served first")
	}
	return m.change(cmd, names, func(c *client.Client, systems []client.System) error { return show(c.Insert(systems, m.device, image)) })
}

func isURL(arg string) bool { return strings.Contains(arg, "://") }

type deviceRow struct {
	System         string   `json:"system"`
	SystemID       string   `json:"systemId"`
	ID             string   `json:"id"`
	Path           string   `json:"path"`
	MediaTypes     []string `json:"mediaTypes"`
	Inserted       bool     `json:"inserted"`
	Image          string   `json:"image"`
	WriteProtected bool     `json:"writeProtected"`
}

func newDeviceRow(d client.Device) deviceRow {
	return deviceRow{
		System: d.System.Label(), SystemID: d.System.ID, ID: d.ID, Path: d.Path,
		MediaTypes: append([]string{}, d.MediaTypes...), Inserted: d.Inserted, Image: d.Image, WriteProtected: d.WriteProtected,
	}
}

func (d deviceRow) cells() []string {
	inserted := "no"
	if d.Inserted {
		inserted = "yes"
	}
	return []string{d.System, d.ID, strings.Join(d.MediaTypes, ","), inserted, d.Image}
}
