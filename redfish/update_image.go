package redfish

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
)

const (
	headerKeyword = "vino-bmc-firmware"
	// maxHeaderBytes is how much of an image is searched for the header.
	maxHeaderBytes   = 512
	maxVersionLength = 64
)

// imageHeader is what a firmware image says that it is, in a first line such as
// "vino-bmc-firmware BMC 2.0". It is zero for an image without that line.
type imageHeader struct {
	component firmwareComponent
	version   string
}

// parseImageHeader reads the first maxHeaderBytes of an image.
func parseImageHeader(start []byte) (imageHeader, error) {
	line, _, ended := strings.Cut(strings.TrimPrefix(string(start), "\uFEFF"), "\n")
	words := strings.Fields(line)
	if len(words) == 0 || !strings.EqualFold(words[0], headerKeyword) {
		return imageHeader{}, nil
	}
	if len(words) < 3 || !ended && len(start) >= maxHeaderBytes {
		return imageHeader{}, fmt.Errorf("its first line must be just %q", headerKeyword+" COMPONENT VERSION")
	}
	i := slices.IndexFunc(firmwareComponents, func(c firmwareComponent) bool { return strings.EqualFold(c.id, words[1]) })
	if i < 0 {
		return imageHeader{}, fmt.Errorf("its component is %q, not BIOS, BMC or NIC", odata.Shorten(words[1]))
	}
	version := strings.Join(words[2:], " ")
	unprintable := func(c rune) bool { return c == utf8.RuneError || !unicode.IsGraphic(c) }
	if utf8.RuneCountInString(version) > maxVersionLength || strings.ContainsFunc(version, unprintable) {
		return imageHeader{}, fmt.Errorf("its version must be at most %d printable characters", maxVersionLength)
	}
	return imageHeader{firmwareComponents[i], version}, nil
}

// resolveTargets returns what an image updates, each once. A target without a
// component takes the header's, or else the one that the file name suggests.
func resolveTargets(targets []firmware, header imageHeader, imageURI string) ([]firmware, error) {
	var resolved []firmware
	for _, f := range targets {
		f.firmwareComponent = cmp.Or(f.firmwareComponent, header.component, componentOfName(imageURI))
		if header != (imageHeader{}) && header.component != f.firmwareComponent {
			return nil, fmt.Errorf("it is %s firmware, and the target is the %s", header.component.id, f.id)
		}
		if !slices.ContainsFunc(resolved, func(other firmware) bool { return other.key() == f.key() }) {
			resolved = append(resolved, f)
		}
	}
	return resolved, nil
}

var (
	bmcImageName = regexp.MustCompile(`(?i)(^|[^a-z])((open)?bmc|idrac|ilo|xcc)([^a-z]|$)`)
	nicImageName = regexp.MustCompile(`(?i)(^|[^a-z])(nic|network)([^a-z]|$)`)
)

func componentOfName(imageURI string) firmwareComponent {
	switch name := path.Base(egress.Redact(imageURI)); {
	case strings.Contains(strings.ToLower(name), "bios"):
	case bmcImageName.MatchString(name):
		return bmcFirmware
	case nicImageName.MatchString(name):
		return nicFirmware
	}
	return biosFirmware
}
