package images

import (
	"bytes"
	"testing"
)

func FuzzContent(f *testing.F) {
	f.Add([]byte("<html>"), "text/html")
	f.Add(append([]byte("MZ"), bytes.Repeat([]byte{0xff}, 100)...), "")
	f.Fuzz(func(t *testing.T, head []byte, statedType string) {
		if (&contentCheck{head: head}).isProgram() && !bytes.Contains(head, []byte("PE\x00\x00")) {
			t.Error("a program without its signature")
		}
		if isPage(append(make([]byte, headBytes), head...), statedType) {
			t.Error("an ISO's empty system area is taken for a page")
		}
	})
}
