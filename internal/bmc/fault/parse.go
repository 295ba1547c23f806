package fault

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/vino-bmc/vino-bmc/internal/strictyaml"
	"github.com/vino-bmc/vino-bmc/internal/textfile"
)

const (
	maxDocumentBytes = 1 << 20
	formatVersion    = 1
)

// entry is an item of a list of rules: a rule, or a scenario's name in its place.
type entry struct {
	Rule
	Scenario string `json:"scenario"`
	// These are ignored, so that a listing can be loaded again.
	ID      int `json:"id"`
	Matched int `json:"matched"`
	Fired   int `json:"fired"`
}

// ReadFile is [Parse] for a named file.
func ReadFile(path string) ([]Rule, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return Parse(f, path)
}

// Parse reads rules in YAML or JSON. Each document is one rule, a list of
// them, or a mapping with the list under "rules". Errors begin with source.
// The result is nil only if there is no document, not even an empty list.
func Parse(r io.Reader, source string) ([]Rule, error) {
	text, err := textfile.Read(r, maxDocumentBytes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	documents, err := strictyaml.Parse(asYAML(text))
	switch {
	case errors.Is(err, strictyaml.ErrTooLarge):
		return nil, fmt.Errorf("%s: %w", source, err)
	case err != nil && bareWildcard.MatchString(text):
		return nil, fmt.Errorf("%s: %w; a value that starts with * needs quotes", source, err)
	case err != nil:
		return nil, fmt.Errorf("%s: neither YAML nor JSON: %w", source, err)
	}
	var rules []Rule
	for _, document := range documents {
		if document.ShortTag() == "!!null" {
			continue
		}
		more, err := parseDocument(document, source)
		if err != nil {
			return nil, err
		}
		if rules = append(append([]Rule{}, rules...), more...); len(rules) > maxRules {
			return nil, fmt.Errorf("%s: %w", source, errTooMany)
		}
	}
	return rules, nil
}

var (
	jsonString   = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	bareWildcard = regexp.MustCompile(`: +\*(\W|$)`) // YAML takes it for an alias.
)

// asYAML respells the strings of a JSON text, and leaves each on its line. The
// YAML parser knows neither \/ nor surrogate pairs, which JSON encoders write.
func asYAML(text string) string {
	if !json.Valid([]byte(text)) {
		return text
	}
	return jsonString.ReplaceAllStringFunc(text, func(quoted string) string {
		var s string
		_ = json.Unmarshal([]byte(quoted), &s) // It is valid.
		return strconv.QuoteToASCII(s)
	})
}

func parseDocument(node *yaml.Node, source string) ([]Rule, error) {
	entries, lines, problems := decodeEntries(node)
	if len(entries) > maxRules {
		return nil, fmt.Errorf("%s: %w", source, errTooMany)
	}
	var rules []Rule
	if len(problems) == 0 { // Otherwise a misspelled field would also count as missing.
		for i, e := range entries {
			c := checker{problems: &problems}
			if isList(node) {
				c.path = fmt.Sprintf("rules[%d]", i)
			}
			rules = append(rules, e.rules(c)...)
		}
	}
	for i, p := range problems {
		problems[i].File = source
		if p.Line == 0 {
			problems[i].Line = lines.Find(p.Field)
		}
	}
	return rules, problems.Err()
}

func decodeEntries(node *yaml.Node) ([]entry, strictyaml.Lines, strictyaml.Problems) {
	var file struct {
		Version int     `json:"version"`
		Rules   []entry `json:"rules"`
	}
	var root string
	var target any = &file
	switch {
	case node.Kind == yaml.SequenceNode:
		root, target = "rules", &file.Rules
	case !isList(node):
		file.Rules = make([]entry, 1)
		target = &file.Rules[0]
	}
	lines, problems := strictyaml.Decode(node, root, target)
	if file.Version != 0 && file.Version != formatVersion {
		problems.Add("version", file.Version, "this release reads version %d", formatVersion)
	}
	return file.Rules, lines, problems
}

// isList tells the two forms of a list from a single rule.
func isList(node *yaml.Node) bool {
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if key := strings.ToLower(node.Content[i].Value); key == "rules" || key == "version" {
			return true
		}
	}
	return node.Kind == yaml.SequenceNode
}

// rules returns the entry's rule, or those of its scenario.
func (e entry) rules(c checker) []Rule {
	if e.Scenario == "" {
		e.normalize(c)
		return []Rule{e.Rule}
	}
	c.refuse(!reflect.DeepEqual(e.Rule, Rule{System: e.System, User: e.User}), "scenario", "goes only with system and user")
	rules, err := Scenario(e.Scenario)
	c.refuse(err != nil, "scenario", "%v", err)
	for i := range rules {
		rules[i].System, rules[i].User = e.System, e.User
		rules[i].normalize(c)
	}
	return rules
}
