package contract

import (
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/vm"
)

func (s Subject) metadata(t *testing.T) {
	d := s.define(t, "")
	read := func() string {
		xml, err := s.DomainMetadata(t.Context(), d.uuid, "urn:contract")
		must(t, err)
		return xml
	}
	if xml := read(); xml != "" {
		t.Errorf("a domain without metadata has %s", xml)
	}
	must(t, s.StartDomain(t.Context(), d.uuid, vm.StartOptions{}))
	note := `<metadata><c:note xmlns:c="urn:contract" version="1">saved</c:note></metadata><os>`
	must(t, s.DefineDomain(t.Context(), strings.Replace(d.String(), "<os>", note, 1)))
	wantText(t, read(), `<note version="1">saved</note>`, true)
}
