// Package textfile reads the text files that users write.
package textfile

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var lineEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Read returns r as UTF-8 with Unix line endings. A byte order mark selects the
// encoding and is dropped. More than limit bytes are refused.
func Read(r io.Reader, limit int64) (string, error) {
	raw, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err != nil {
		return "", err
	}
	if int64(len(raw)) > limit {
		return "", fmt.Errorf("larger than the limit of %d bytes", limit)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	return lineEndings.Replace(string(text)), err
}

// ReadFile is [Read] for a named file.
func ReadFile(path string, limit int64) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	text, err := Read(f, limit)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}
