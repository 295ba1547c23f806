package strictyaml

import (
	"fmt"
	"strings"
)

// Problem is one thing wrong with a document.
type Problem struct {
	// File and Line are set when the document came from a file.
	File string
	Line int
	// Field is a path such as "spec.nodes[0].count".
	Field string
	// Value is what the field holds. It is empty when that may be a secret.
	Value string
	Text  string
}

func (p Problem) String() string {
	var b strings.Builder
	if b.WriteString(p.File); p.File != "" && p.Line > 0 {
		fmt.Fprintf(&b, ":%d", p.Line)
	}
	if p.File != "" {
		b.WriteString(": ")
	}
	if p.Field != "" {
		b.WriteString(p.Field + ": ")
	}
	if p.Value != "" {
		fmt.Fprintf(&b, "%.100q: ", p.Value)
	}
	return b.String() + p.Text
}

// Problems is an error that lists all that is wrong.
type Problems []Problem

// maxShown keeps a thoroughly wrong file from flooding a terminal or a status.
const maxShown = 100

func (ps Problems) Error() string {
	if len(ps) == 1 {
		return ps[0].String()
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%d problems:", len(ps))
	for _, p := range ps[:min(len(ps), maxShown)] {
		b.WriteString("\n  " + p.String())
	}
	if len(ps) > maxShown {
		fmt.Fprintf(&b, "\n  and %d more", len(ps)-maxShown)
	}
	return b.String()
}

// Add records a problem with a field and its value.
func (ps *Problems) Add(field string, value any, format string, args ...any) {
	*ps = append(*ps, Problem{Field: field, Value: fmt.Sprint(value), Text: fmt.Sprintf(format, args...)})
}

// Err returns ps as an error, or nil if it is empty.
func (ps Problems) Err() error {
	if len(ps) == 0 {
		return nil
	}
	return ps
}

// Lines holds the line of each field of a document, by path.
type Lines map[string]int

// Find returns the line of a field or, if it is absent, of its nearest parent.
func (l Lines) Find(field string) int {
	for l[field] == 0 && field != "" {
		field = field[:max(strings.LastIndexAny(field, ".["), 0)]
	}
	return l[field]
}
