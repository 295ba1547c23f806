package strictyaml_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/vino-bmc/vino-bmc/internal/strictyaml"
)

type Inline struct {
	Kind string `json:"kind"`
}

type document struct {
	Inline   `json:",inline"`
	Password string              `json:"password"`
	MaxCount int                 `json:"maxCount"`
	Sparse   *bool               `json:"sparse"`
	Size     *intstr.IntOrString `json:"size"`
	Data     []byte              `json:"data"`
	Labels   map[string]string   `json:"labels"`
	Items    []document          `json:"items"`
}

func TestValuesKeepWhatTheUserMeant(t *testing.T) {
	for text, want := range map[string]document{
		"":                             {},
		"# a comment":                  {},
		"kind: ~\nitems:":              {},
		"kind: A":                      {Inline: Inline{"A"}},
		"password: 0123":               {Password: "0123"},
		"password: 1e3":                {Password: "1e3"},
		"labels: {a: no, 1: 1.10}":     {Labels: map[string]string{"a": "no", "1": "1.10"}},
		`maxCount: "010"`:              {MaxCount: 10},
		"sparse: Yes":                  {Sparse: new(true)},
		"sparse: off":                  {Sparse: new(false)},
		"size: 4":                      {Size: new(intstr.FromInt32(4))},
		"size: 1.5":                    {Size: new(intstr.FromString("1.5"))},
		"data: aGk=":                   {Data: []byte("hi")},
		`{"items": [{"maxCount": 1}]}`: {Items: []document{{MaxCount: 1}}},
		"items: [&a {password: x, maxCount: 1}, {<<: *a, maxCount: 2}]": {
			Items: []document{{Password: "x", MaxCount: 1}, {Password: "x", MaxCount: 2}},
		},
	} {
		var got document
		if problems := strictyaml.Unmarshal([]byte(text), "", &got); len(problems) > 0 || !cmp.Equal(got, want) {
			t.Errorf("%q: %v\n%s", text, problems, cmp.Diff(want, got))
		}
	}
}

func TestEveryMistakeIsReportedWithItsPlace(t *testing.T) {
	const text = `max_count: 1
maxCount: many
items:
  - sparse: perhaps
    labels: hunter2
  - password: [a]
    password: b
    items: 3
    data: "*"
colour: red
`
	var got []string
	for _, p := range strictyaml.Unmarshal([]byte(text), "", new(document)) {
		p.File = "f"
		got = append(got, p.String())
	}
	want := []string{
		`f:1: max_count: unknown field; did you mean maxCount?`,
		`f:2: maxCount: "many": must be a whole number`,
		`f:4: items[0].sparse: "perhaps": must be true or false`,
		`f:5: items[0].labels: must be a mapping of keys to values`,
		`f:7: items[1].password: is given twice`,
		`f:6: items[1].password: must be a single value; quote it if it starts with a bracket`,
		`f:8: items[1].items: "3": must be a list`,
		`f:9: items[1].data: must be base64`,
		`f:10: colour: unknown field; the fields here are kind, password, maxCount, sparse, size, data, labels, items`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAliasesCannotExpandWithoutEnd(t *testing.T) {
	var doubling strings.Builder
	doubling.WriteString("items:\n- &a0 {}\n")
	for i := range 25 {
		fmt.Fprintf(&doubling, "- &a%d {items: [*a%d, *a%[2]d]}\n", i+1, i)
	}
	for _, text := range []string{doubling.String(), "&a {items: [*a]}", "&a {<<: *a}"} {
		if err := strictyaml.Unmarshal([]byte(text), "", new(document)).Err(); err == nil || !strings.Contains(err.Error(), "expands to more than") {
			t.Errorf("%.30q: %v", text, err)
		}
	}
}

func TestAMissingFieldIsPlacedAtItsParent(t *testing.T) {
	var node yaml.Node
	if err := yaml.Unmarshal([]byte("kind: A\nitems:\n- {}\n- maxCount: 1\n"), &node); err != nil {
		t.Fatal(err)
	}
	lines, _ := strictyaml.Decode(&node, "", new(document))
	for field, want := range map[string]int{"items[1].maxCount": 4, "items[0].labels.a": 3, "items[7]": 2, "size": 1} {
		if got := lines.Find(field); got != want {
			t.Errorf("%s is at line %d, want %d", field, got, want)
		}
	}
}

func TestAFloodOfProblemsIsCutShort(t *testing.T) {
	var problems strictyaml.Problems
	for i := range 150 {
		problems.Add("field", i, "is wrong")
	}
	if text := problems.Error(); !strings.HasPrefix(text, "150 problems:") || !strings.HasSuffix(text, "\"99\": is wrong\n  and 50 more") {
		t.Error(text)
	}
}

// FuzzUnmarshal checks that any text has one reading, and each problem a place.
func FuzzUnmarshal(f *testing.F) {
	f.Add("kind: A\nitems: [&a {password: 0123, size: 1.5}, {<<: [*a], data: aGk=}]\nlabels: {a: b}\nsparse: on")
	f.Add("? [a]\n: b\nmaxCount: !!str 1")
	f.Fuzz(func(t *testing.T, text string) {
		var first, second document
		problems := strictyaml.Unmarshal([]byte(text), "root", &first)
		for _, p := range problems {
			if !strings.HasPrefix(p.Field, "root") || p.Text == "" {
				t.Errorf("a problem lacks its place or cause: %+v", p)
			}
		}
		if again := strictyaml.Unmarshal([]byte(text), "root", &second); len(again) != len(problems) || !cmp.Equal(first, second) {
			t.Errorf("two readings differ:\n%s", cmp.Diff(first, second))
		}
	})
}
