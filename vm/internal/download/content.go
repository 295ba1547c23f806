package download

import (
	"bytes"
	"encoding/binary"
	"net/http"
	"strings"
)

// headBytes is how much of an image's beginning tells what it is.
const headBytes = 512

// isPage tells a web page, such as a portal's login form or a folder's index,
// from an image. Servers mislabel images, so the stated type alone is no proof.
func isPage(head []byte, statedType string) bool {
	found := http.DetectContentType(bytes.TrimPrefix(head, []byte("\xef\xbb\xbf")))
	if len(head) == 0 || !strings.HasPrefix(found, "text/") {
		return false
	}
	statedType = strings.ToLower(statedType)
	return !strings.HasPrefix(found, "text/plain") || strings.Contains(statedType, "html") || strings.Contains(statedType, "json")
}

// IsProgram tells that what has been read begins as an EFI program does.
func (b *Body) IsProgram() bool {
	const offsetField = 0x3c
	if len(b.head) < offsetField+4 || !bytes.HasPrefix(b.head, []byte("MZ")) {
		return false
	}
	offset := binary.LittleEndian.Uint32(b.head[offsetField:])
	return offset < uint32(len(b.head)) && bytes.HasPrefix(b.head[offset:], []byte("PE\x00\x00"))
}
