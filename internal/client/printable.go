package client

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable makes text from a server safe for a terminal: what would move the
// cursor, reorder the line or begin an escape sequence is spelled out.
func Printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return b.String()
}
