package textfile_test

import (
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/textfile"
)

func TestSavedFormsReadAlike(t *testing.T) {
	for name, raw := range map[string]string{
		"clean":  "é\nb\n",
		"CRLF":   "é\r\nb\r\n",
		"CR":     "é\rb\r",
		"BOM":    "\xef\xbb\xbfé\nb\n",
		"UTF-16": "\xff\xfe\xe9\x00\r\x00\n\x00b\x00\n\x00",
	} {
		if got, err := textfile.Read(strings.NewReader(raw), 100); got != "é\nb\n" || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestLimit(t *testing.T) {
	if _, err := textfile.Read(strings.NewReader("1234"), 4); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := textfile.Read(strings.NewReader("12345"), 4); err == nil {
		t.Error("past the limit: no error")
	}
}
