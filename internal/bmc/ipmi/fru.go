package ipmi

import (
	"slices"

	"github.com/bougou/go-ipmi/pkg/protocol"

	"github.com/vino-bmc/vino-bmc/internal/hardware"
)

func init() {
	register(
		command{opcode: 0x0A10, name: "Get FRU Inventory Area Info", level: user, size: 1, live: true, run: getFRUInfo},
		command{opcode: 0x0A11, name: "Read FRU Data", level: user, size: 4, live: true, run: readFRU},
	)
}

// fruBlock is the unit of the offsets and sizes in a FRU.
const fruBlock = 8

func getFRUInfo(r *request) ([]byte, error) {
	if r.data[0] != 0 {
		return nil, codeNotPresent
	}
	const byteAccess = 0
	return append(le.AppendUint16(nil, uint16(len(r.fru()))), byteAccess), nil
}

func readFRU(r *request) ([]byte, error) {
	if r.data[0] != 0 {
		return nil, codeNotPresent
	}
	const mostPerAnswer = 128
	part, err := slice(r.fru(), int(le.Uint16(r.data[1:])), min(r.data[3], mostPerAnswer))
	if err != nil {
		return nil, err
	}
	return append([]byte{byte(len(part))}, part...), nil
}

// slice returns up to count bytes from an offset.
func slice(data []byte, offset int, count byte) ([]byte, error) {
	if offset > len(data) {
		return nil, codeOutOfRange
	}
	return data[offset:min(len(data), offset+int(count))], nil
}

// fru returns the machine's identity as the Platform Management FRU format stores it.
func (e *Endpoint) fru() []byte {
	const rackMount, english = 0x17, 0x19
	id := hardware.IdentityOf(e.machine, e.opts.Vendor.Name)
	// The empty fields are part numbers, versions and file IDs. The board has no date of manufacture.
	chassis := fruArea([]byte{rackMount}, "", id.Serial)
	board := fruArea([]byte{english, 0, 0, 0}, id.Manufacturer, id.Model, id.Serial, "", "")
	product := fruArea([]byte{english}, id.Manufacturer, id.Model, id.SKU, "", id.Serial, id.AssetTag, "")
	boardAt := byte(1 + len(chassis)/fruBlock)
	header := []byte{1, 0, 1, boardAt, boardAt + byte(len(board)/fruBlock), 0, 0}
	return slices.Concat(header, []byte{protocol.Checksum(header)}, chassis, board, product)
}

func fruArea(start []byte, fields ...string) []byte {
	const version, endOfFields = 1, 0xC1
	area := append([]byte{version, 0}, start...)
	for _, field := range fields {
		area = append(area, textField(field)...)
	}
	area = append(area, endOfFields)
	area = append(area, make([]byte, fruBlock-1-len(area)%fruBlock)...)
	area[1] = byte((len(area) + 1) / fruBlock)
	return append(area, protocol.Checksum(area))
}

// textField returns a length and at most 63 characters. It keeps to ASCII, since
// clients print any other byte as it is.
func textField(text string) []byte {
	const isText, longest = 0xC0, 63
	var field []byte
	for _, r := range text {
		if r < ' ' || r > '~' {
			r = '?'
		}
		field = append(field, byte(r))
	}
	if len(field) == 1 {
		field = append(field, ' ') // A length of one means the end of the fields.
	}
	field = field[:min(len(field), longest)]
	return append([]byte{isText | byte(len(field))}, field...)
}
