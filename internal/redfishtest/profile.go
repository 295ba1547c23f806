package redfishtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
)

// requirement is a node of an interoperability profile (DSP0272): a resource, a
// property, an action or a parameter.
type requirement struct {
	ReadRequirement, WriteRequirement string
	PropertyRequirements              map[string]requirement
	ActionRequirements, Parameters    map[string]requirement

	MinVersion     string
	URIs           []string
	CreateResource bool

	MinCount                           int
	Comparison                         string
	Values, MinSupportValues           []string
	ParameterValues, RecommendedValues []string
}

// wanted treats what is recommended as mandatory.
func (r requirement) wanted() bool { return r.ReadRequirement != "IfImplemented" }

// CheckIronicProfile checks a crawled site against Ironic's interoperability
// profile, recommendations included. It needs a volume to exist.
func (s Site) CheckIronicProfile(t testing.TB) {
	t.Helper()
	data, err := os.ReadFile(DataFile(t, "profiles/OpenStackIronicProfile.v1_2_0.json"))
	if err != nil {
		t.Fatal(err)
	}
	var profile struct {
		Protocol  struct{ MinVersion string }
		Resources map[string]requirement
	}
	if err := json.Unmarshal(data, &profile); err != nil {
		t.Fatal(err)
	}
	if version := s[rootURI].Text("RedfishVersion"); older(version, profile.Protocol.MinVersion) {
		t.Errorf("RedfishVersion %s is older than %s", version, profile.Protocol.MinVersion)
	}
	for name, req := range profile.Resources {
		found := false
		for uri, resp := range s {
			applies := req.URIs == nil || slices.ContainsFunc(req.URIs, func(p string) bool { return matchesURI(p, uri) })
			if resp.typeName() == name && applies && !strings.HasSuffix(uri, "/Settings") {
				found = true
				profileCheck{t, s, uri, resp}.resource(req)
			}
		}
		if !found && req.wanted() {
			t.Errorf("the service has no %s", name)
		}
	}
}

// older compares versions such as "1.9.0" or "1_21_0".
func older(a, b string) bool {
	parse := func(version string) []int {
		v := make([]int, 3)
		_, _ = fmt.Sscanf(strings.ReplaceAll(version, "_", "."), "%d.%d.%d", &v[0], &v[1], &v[2]) // the rest stay zero
		return v
	}
	return slices.Compare(parse(a), parse(b)) < 0
}

type profileCheck struct {
	t    testing.TB
	site Site
	uri  string
	resp Response
}

func (c profileCheck) fail(format string, args ...any) {
	c.t.Helper()
	c.t.Errorf("profile: %s: %s", c.uri, fmt.Sprintf(format, args...))
}

func (c profileCheck) allows(method string) bool {
	return strings.Contains(c.resp.Header.Get("Allow"), method)
}

func (c profileCheck) resource(req requirement) {
	if _, version, _ := strings.Cut(c.resp.Text("@odata.type"), ".v"); older(version, req.MinVersion) {
		c.fail("its schema is older than %s", req.MinVersion)
	}
	if req.CreateResource && !c.allows(http.MethodPost) {
		c.fail("it does not take POST")
	}
	body := c.resp.value()
	c.properties(body, req)
	for name, actionReq := range req.ActionRequirements {
		action, ok := lookup(body, "Actions/#"+c.resp.typeName()+"."+name)
		if !ok {
			c.fail("no action %s", name)
		}
		for parameter, p := range actionReq.Parameters {
			c.offers(action, parameter, slices.Concat(p.ParameterValues, p.RecommendedValues))
		}
	}
}

func (c profileCheck) properties(object any, req requirement) {
	for name, p := range req.PropertyRequirements {
		// The profile names this link after its type; the schema calls it Tasks.
		if c.uri == rootURI && name == "TaskService" {
			name = "Tasks"
		}
		value, ok := lookup(object, name)
		if !ok {
			if p.wanted() {
				c.fail("no property %s", name)
			}
			continue
		}
		writable, _ := lookup(object, "@Redfish.WriteableProperties")
		names, _ := writable.([]any)
		if p.WriteRequirement != "" && (!c.allows(http.MethodPatch) || !slices.Contains(names, any(name))) {
			c.fail("%s cannot be written", name)
		}
		c.offers(object, name, p.MinSupportValues)
		c.compare(name, value, p)
		items, isList := value.([]any)
		if !isList {
			items = []any{value}
		}
		if len(items) < p.MinCount {
			c.fail("%s has fewer than %d elements", name, p.MinCount)
		}
		for _, item := range items {
			c.properties(item, p)
		}
	}
}

// offers checks a property's allowable values or, if it has none, its own list.
func (c profileCheck) offers(object any, name string, wanted []string) {
	list, ok := lookup(object, name+"@Redfish.AllowableValues")
	if !ok {
		list, _ = lookup(object, name)
	}
	offered, _ := list.([]any)
	for _, value := range wanted {
		if !slices.Contains(offered, any(value)) {
			c.fail("%s does not offer %s", name, value)
		}
	}
}

func (c profileCheck) compare(name string, value any, req requirement) {
	if req.Values == nil {
		return
	}
	var got string
	switch cmp.Or(req.Comparison, "AnyOf") {
	case "AnyOf":
		got, _ = value.(string)
	case "LinkToResource":
		got = c.site[textAt(value, "@odata.id")].typeName()
	default:
		c.fail("%s: the comparison %s is not implemented", name, req.Comparison)
	}
	if !slices.Contains(req.Values, got) {
		c.fail("%s is %q, want one of %v", name, got, req.Values)
	}
}
