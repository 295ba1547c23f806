package fault_test

import (
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/bmc/fault"
)

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestManagingRules(t *testing.T) {
	b := newBMC(t, "")
	wantText(t, b.want(200, "admin", "GET", "/faults/", ""), `"rules": []`)
	wantText(t, b.want(201, "admin", "POST", "/faults", `{"status": 500, "every": 2}`), `"id": 1`)
	wantText(t, b.want(201, "admin", "POST", "/faults", `{"scenario": "busy", "system": "sim-1"}`), `"id": 2`, `"name": "busy"`, `"system": "sim-1"`)
	b.pattern(3)
	wantText(t, b.want(200, "admin", "GET", "/faults/1", ""), `"matched": 3`, `"fired": 1`)

	b.want(204, "admin", "DELETE", "/faults/1", "")
	b.want(404, "admin", "DELETE", "/faults/1", "")
	b.want(405, "admin", "PATCH", "/faults/2", "")
	b.want(200, "admin", "GET", systems+"sim-0", "")
	b.want(503, "admin", "GET", systems+"sim-1", "")
	b.want(204, "admin", "DELETE", "/faults", "")
	b.want(200, "admin", "GET", systems+"sim-1", "")
}

func TestOnlyAdministratorsOfTheWholeService(t *testing.T) {
	b := newBMC(t, "")
	for user, status := range map[string]int{"": 401, "operator": 403, "limited": 403} {
		for _, method := range []string{"GET", "POST", "PUT", "DELETE"} {
			b.want(status, user, method, "/faults", "status: 500")
		}
	}
}

func TestABadRequestChangesNothing(t *testing.T) {
	b := newBMC(t, "[{status: 500, count: 1}, {delay: 1ms}]")
	before := b.want(200, "admin", "GET", "/faults", "")
	wantText(t, b.want(400, "admin", "PUT", "/faults", "[{status: 500}, {status: 5}]"), "rules[1].status")
	wantText(t, b.want(400, "admin", "PUT", "/faults", "{status: 500, system: sim-9}"), `no machine has the name or UUID "sim-9"`)
	wantText(t, b.want(400, "admin", "POST", "/faults", "# joined by curl -d: status: 500"), "--data-binary")
	wantText(t, b.want(400, "admin", "PUT", "/faults", "# joined by curl -d: status: 500"), "--data-binary")
	many := strings.Repeat("- delay: 1ms\n", 255)
	wantText(t, b.want(409, "admin", "POST", "/faults", many), "limit of 256 rules")
	if after := b.want(200, "admin", "GET", "/faults", ""); after != before {
		t.Errorf("the rules became %s", after)
	}
	b.pattern(1) // A spent rule makes room.
	b.want(201, "admin", "POST", "/faults", many)
	wantText(t, b.want(200, "admin", "PUT", "/faults", "rules: []"), `"rules": []`)
}

func TestScenariosAreValidRules(t *testing.T) {
	b := newBMC(t, "")
	listed := b.want(200, "admin", "GET", "/faults/scenarios", "")
	for _, name := range fault.ScenarioNames() {
		wantText(t, listed, `"name": "`+name+`"`)
		b.want(200, "admin", "PUT", "/faults", "scenario: "+name)
	}
}
