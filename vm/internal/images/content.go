package images

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/download"
)

// headBytes is how much of an image's beginning tells what it is.
const headBytes = 512

// contentCheck keeps the beginning of a download, and fails if it is a web page.
type contentCheck struct {
	body       io.Reader
	statedType string
	head       []byte
}

func (c *contentCheck) Read(p []byte) (int, error) {
	n, err := c.body.Read(p)
	if missing := headBytes - len(c.head); missing > 0 {
		c.head = append(c.head, p[:min(n, missing)]...)
		if (n >= missing || errors.Is(err, io.EOF)) && isPage(c.head, c.statedType) {
			return 0, &download.Error{Refused: true, Cause: errors.New("it answered with a web page, not an image")}
		}
	}
	return n, err
}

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

// isProgram tells that what has been read begins as an EFI program does.
func (c *contentCheck) isProgram() bool {
	const offsetField = 0x3c
	if len(c.head) < offsetField+4 || !bytes.HasPrefix(c.head, []byte("MZ")) {
		return false
	}
	offset := binary.LittleEndian.Uint32(c.head[offsetField:])
	return offset < uint32(len(c.head)) && bytes.HasPrefix(c.head[offset:], []byte("PE\x00\x00"))
}
