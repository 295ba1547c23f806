package vm

import (
	"cmp"
	"strings"
)

// compareNames orders text by its bytes and numbers by their value: t-2 comes before t-10.
func compareNames(a, b string) int {
	for x, y := a, b; ; {
		m, restX := cutNumber(x)
		n, restY := cutNumber(y)
		var order int
		switch {
		case x == "" || y == "":
			return cmp.Or(cmp.Compare(x, y), cmp.Compare(a, b))
		case restX != x && restY != y:
			order, x, y = cmp.Or(cmp.Compare(len(m), len(n)), cmp.Compare(m, n)), restX, restY
		default:
			order, x, y = cmp.Compare(x[0], y[0]), x[1:], y[1:]
		}
		if order != 0 {
			return order
		}
	}
}

// cutNumber returns the digits that s starts with, less leading zeros, and what follows them.
func cutNumber(s string) (digits, rest string) {
	rest = strings.TrimLeftFunc(s, func(r rune) bool { return '0' <= r && r <= '9' })
	return strings.TrimLeft(s[:len(s)-len(rest)], "0"), rest
}
