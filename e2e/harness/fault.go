//go:build e2e

package harness

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var faultCount = regexp.MustCompile(`"fault injection is on" rules=([1-9]\d*)`)

// WantFaultsFired keeps a test from passing because nothing went wrong.
func (s *Server) WantFaultsFired(t testing.TB) {
	t.Helper()
	announced := faultCount.FindStringSubmatch(s.Output.String())
	if announced == nil {
		t.Fatal("the server has no fault rules")
	}
	rules, _ := strconv.Atoi(announced[1]) // It is digits.
	for id := 1; id <= rules; id++ {
		Eventually(t, fmt.Sprintf("rule %d to have fired", id), func() bool {
			return strings.Contains(s.Output.String(), fmt.Sprintf(`"injecting a fault" rule=%d `, id))
		})
	}
}
