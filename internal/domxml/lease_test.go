package domxml_test

import (
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
)

func TestANICHasTheAddressLeasedToItsMAC(t *testing.T) {
	d, err := domxml.Parse(`<domain><metadata><lab:mark xmlns:lab="urn:vino-bmc:provision" version="1">
		{"nics":[{"mac":"52:54:00:00:00:0a","address":"192.0.2.10/24"}]}</lab:mark></metadata><devices>
		<interface type="user"><mac address="52:54:00:00:00:0A"/></interface>
		<interface type="user"><mac address="52:54:00:00:00:0b"/></interface></devices></domain>`)
	if err != nil {
		t.Fatal(err)
	}
	if nics := d.NICs(); nics[0].Address != "192.0.2.10" || nics[1].Address != "" {
		t.Errorf("got %+v", nics)
	}
}
