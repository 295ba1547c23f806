package redfish

import (
	"fmt"
	"testing"
)

func FuzzImageHeader(f *testing.F) {
	for _, seed := range []string{"", "\x7fELF", "vino-bmc-firmware", "\uFEFFvino-bmc-firmware bmc 2.0 (beta)\r\nrest", "vino-bmc-firmware NIC \xff"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, start []byte) {
		header, err := parseImageHeader(start)
		if err != nil || header == (imageHeader{}) {
			return
		}
		again, err := parseImageHeader(fmt.Appendln(nil, headerKeyword, header.component.id, header.version))
		if err != nil || again != header || header.version == "" {
			t.Errorf("%+v reads back as %+v: %v", header, again, err)
		}
	})
}
