package lab_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/vino/lab"
)

func TestTheAliasLimitIsForTheFile(t *testing.T) {
	var keys strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&keys, "k%d: v, ", i)
	}
	list := func(first, other string, others int) string {
		const item = "- {kind: ConfigMap, metadata: {name: c}, data: %s}\n"
		return "---\nkind: List\nitems:\n" + fmt.Sprintf(item, first) + strings.Repeat(fmt.Sprintf(item, other), others)
	}
	load := func(text string) error {
		_, err := lab.Load(lab.Source{Paths: []string{"-"}, Stdin: strings.NewReader(basic + text), Node: "node1"})
		return err
	}
	for name, text := range map[string]string{
		"items":        list("&a {"+keys.String()+"}", "*a", 99),
		"documents":    strings.Repeat(list("&a {"+keys.String()+"}", "*a", 19), 3),
		"a long value": list("{k: &a "+strings.Repeat("x", 1<<20)+"}", "{k: *a}", 99),
		"a cycle":      "---\n&a {kind: List, items: [*a]}\n",
	} {
		err := load(text)
		if err == nil || !strings.HasPrefix(err.Error(), "standard input: expands to more than") || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: %.300v", name, err)
		}
	}
	if err := load(list("&a {k: v}", "*a", 99) + "- &b {kind: Secret, metadata: {name: b}}\n- *b\n"); err != nil {
		t.Errorf("a small anchor: %v", err)
	}
}
