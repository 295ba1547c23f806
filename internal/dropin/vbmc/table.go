package vbmc

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"sigs.k8s.io/yaml"
)

// Table is the result of list or show. A cell is a string, a number or nil.
type Table struct {
	Columns []string
	Rows    [][]any
}

// Style says how to print a table, as the options of OpenStack's commands do.
type Style struct {
	Format string
	// Columns selects some, and SortBy orders the rows.
	Columns, SortBy []string
	Descending      bool
	NoIndent        bool
	PrintEmpty      bool
	// Quote is for CSV.
	Quote string
}

// The values of [Style.Format] and [Style.Quote].
var (
	Formats = []string{"csv", "json", "table", "value", "yaml"}
	Quotes  = []string{"all", "minimal", "none", "nonnumeric"}
)

// Text returns the table as VirtualBMC prints it.
func (t Table) Text(style Style) (string, error) {
	t, err := t.arrange(style)
	if err != nil {
		return "", err
	}
	switch style.Format {
	case "json":
		return t.json(style.NoIndent), nil
	case "yaml":
		text, err := yaml.JSONToYAML([]byte(t.json(true)))
		return string(text), err
	case "value":
		return lines(t.Rows, "", " ", "", func(_ int, cell any) string { return textOf(cell) }), nil
	case "csv":
		return lines(t.withHeader(), "", ",", "", func(_ int, cell any) string { return csvField(cell, style.Quote) }), nil
	}
	if len(t.Rows) == 0 && !style.PrintEmpty {
		return "\n", nil
	}
	return t.boxed(), nil
}

func (t Table) arrange(style Style) (Table, error) {
	plain := func(name string) string { return strings.ReplaceAll(strings.ToLower(name), " ", "_") }
	indexes := func(names []string) (found []int) {
		for _, name := range names {
			if i := slices.IndexFunc(t.Columns, func(column string) bool { return plain(column) == plain(name) }); i >= 0 {
				found = append(found, i)
			}
		}
		return found
	}
	rows := slices.Clone(t.Rows)
	for _, i := range slices.Backward(indexes(style.SortBy)) {
		slices.SortStableFunc(rows, func(a, b []any) int {
			if style.Descending {
				a, b = b, a
			}
			return compareCells(a[i], b[i])
		})
	}
	if len(style.Columns) == 0 {
		return Table{t.Columns, rows}, nil
	}
	keep := slices.Compact(slices.Sorted(slices.Values(indexes(style.Columns))))
	if len(keep) == 0 {
		return t, fmt.Errorf("none of %q is a column; there are %q", style.Columns, t.Columns)
	}
	for n, row := range rows {
		rows[n] = pick(row, keep)
	}
	return Table{pick(t.Columns, keep), rows}, nil
}

func pick[T any](all []T, indexes []int) (some []T) {
	for _, i := range indexes {
		some = append(some, all[i])
	}
	return some
}

func isNumber(cell any) bool {
	_, isText := cell.(string)
	return cell != nil && !isText
}

func compareCells(a, b any) int {
	x, y := textOf(a), textOf(b)
	if isNumber(a) && isNumber(b) && len(x) != len(y) {
		return cmp.Compare(len(x), len(y))
	}
	return strings.Compare(x, y)
}

func textOf(cell any) string {
	if cell == nil {
		return "None"
	}
	return fmt.Sprint(cell)
}

func (t Table) withHeader() [][]any {
	var header []any
	for _, name := range t.Columns {
		header = append(header, name)
	}
	return append([][]any{header}, t.Rows...)
}

func lines(rows [][]any, start, separator, end string, format func(column int, cell any) string) string {
	var text strings.Builder
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = format(i, cell)
		}
		text.WriteString(start + strings.Join(cells, separator) + end + "\n")
	}
	return text.String()
}

func (t Table) boxed() string {
	rows, widths := t.withHeader(), make([]int, len(t.Columns))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(textOf(cell)))
		}
	}
	rule := lines(rows[:1], "+-", "-+-", "-+", func(i int, _ any) string { return strings.Repeat("-", widths[i]) })
	aligned := func(i int, cell any) string {
		if len(t.Rows) > 0 && isNumber(t.Rows[0][i]) {
			return fmt.Sprintf("%*s", widths[i], textOf(cell))
		}
		return fmt.Sprintf("%-*s", widths[i], textOf(cell))
	}
	return rule + lines(rows[:1], "| ", " | ", " |", aligned) + rule + lines(t.Rows, "| ", " | ", " |", aligned) + rule
}

func csvField(cell any, quote string) string {
	text := fmt.Sprint(cmp.Or(cell, any("")))
	switch {
	case quote == "none":
		return strings.NewReplacer(`\`, `\\`, `,`, `\,`, `"`, `\"`).Replace(text)
	case quote == "minimal" && !strings.ContainsAny(text, "\",\n"), quote == "nonnumeric" && isNumber(cell):
		return text
	}
	return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
}

// json keeps the order of the columns, which a map would lose.
func (t Table) json(oneLine bool) string {
	encode := func(value any) string {
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(value) // Every cell encodes.
		return strings.TrimSpace(text.String())
	}
	objects := lines(t.Rows, "{", ", ", "}", func(i int, cell any) string { return encode(t.Columns[i]) + ": " + encode(cell) })
	list := "[" + strings.ReplaceAll(strings.TrimSpace(objects), "\n", ", ") + "]\n"
	if oneLine {
		return list
	}
	var indented bytes.Buffer
	_ = json.Indent(&indented, []byte(list), "", "  ") // It is valid.
	return indented.String()
}
