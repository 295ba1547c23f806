package sushy

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-python/gpython/ast"
	"github.com/go-python/gpython/parser"
	"github.com/go-python/gpython/py"
)

const maxNesting = 50

// An assignment is one NAME = literal of a configuration file.
type assignment struct {
	name  string
	value literal
}

// A literal is a Python value, and where it was written.
type literal struct {
	origin origin
	// data is nil, a bool, an int64, a float64, a string, a list or a dict.
	data any
}

// A list stands for a tuple and a set too.
type list []literal

// A dict keeps the order of the file.
type dict []entry

type entry struct{ key, value literal }

// An origin is a line of a file or, without a line, a flag or a variable.
type origin struct {
	source string
	line   int
}

func (o origin) String() string {
	if o.line == 0 {
		return o.source
	}
	return fmt.Sprintf("%s: line %d", o.source, o.line)
}

// pythonFile is the name of a file that is being parsed.
type pythonFile string

// errorf never gets to quote the line, which may hold a password.
func (f pythonFile) errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s: %s", origin{string(f), line}, fmt.Sprintf(format, args...))
}

// parse reads the text as data. Nothing in it is run.
func (f pythonFile) parse(text string) ([]assignment, error) {
	text, err := f.prepare(text)
	if err != nil {
		return nil, err
	}
	tree, err := parser.ParseString(text, py.ExecMode)
	if err != nil {
		return nil, f.syntaxError(err, text)
	}
	var assignments []assignment
	for _, statement := range tree.(*ast.Module).Body {
		more, err := f.statement(statement)
		if err != nil {
			return nil, err
		}
		assignments = append(assignments, more...)
	}
	return assignments, nil
}

// token matches comments, strings, words, brackets and control characters.
var token = regexp.MustCompile(`(?s)#[^\n]*|"""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^\\"\n])*"|'(?:\\.|[^\\'\n])*'|\w+|[][(){}\x00-\x08\x0e-\x1f]`)

// prepare makes up for the parser, which is older than numbers such as 1_000,
// does not bound nesting, and blames an unclosed bracket on a later line.
func (f pythonFile) prepare(text string) (string, error) {
	var out strings.Builder
	var open []int
	lineAt := func(offset int) int { return 1 + strings.Count(text[:offset], "\n") }
	copied := 0
	for _, span := range token.FindAllStringIndex(text, -1) {
		switch word := text[span[0]:span[1]]; {
		case word == "(" || word == "[" || word == "{":
			if open = append(open, span[0]); len(open) > maxNesting {
				return "", f.errorf(lineAt(span[0]), "brackets are nested more than %d deep", maxNesting)
			}
		case word == ")" || word == "]" || word == "}":
			open = open[:max(len(open)-1, 0)]
		case word[0] < ' ':
			return "", f.errorf(lineAt(span[0]), "there is a control character, %q", word)
		case '0' <= word[0] && word[0] <= '9':
			out.WriteString(text[copied:span[0]] + strings.ReplaceAll(word, "_", ""))
			copied = span[1]
		}
	}
	if len(open) > 0 {
		at := open[len(open)-1]
		return "", f.errorf(lineAt(at), "%q is never closed", text[at])
	}
	return out.String() + text[copied:], nil
}

func (f pythonFile) syntaxError(err error, text string) error {
	exception, ok := errors.AsType[*py.Exception](err)
	if !ok {
		return f.errorf(1, "%v", err)
	}
	number, _ := exception.Dict["lineno"].(py.Int)
	lines := strings.Split(text, "\n")
	n := min(max(int(number), 1), len(lines))
	cause := "this is not NAME = a Python literal"
	switch line := lines[n-1]; {
	case strings.ContainsAny(line, "‘’“”"):
		cause += "; check for typographic quotes"
	case strings.Contains(line, "\u00a0"):
		cause += "; check for no-break spaces"
	case strings.HasSuffix(strings.TrimSpace(line), "="):
		cause += "; the value is missing"
	case strings.TrimLeft(line, " \t") != line && strings.Contains(line, "="):
		cause += "; a setting must not be indented"
	case strings.Contains(line, "=") && !strings.ContainsAny(line, `'"[]{}()`):
		cause += "; text needs quotes"
	}
	return f.errorf(n, "%s", cause)
}

func (f pythonFile) statement(statement ast.Stmt) ([]assignment, error) {
	switch s := statement.(type) {
	case *ast.Assign:
		value, err := f.literal(s.Value)
		if err != nil {
			return nil, err
		}
		var assignments []assignment
		for _, target := range s.Targets {
			name, ok := target.(*ast.Name)
			if !ok {
				return nil, f.notData(s)
			}
			assignments = append(assignments, assignment{string(name.Id), value})
		}
		return assignments, nil
	case *ast.ExprStmt:
		if _, docstring := s.Value.(*ast.Str); docstring {
			return nil, nil
		}
	case *ast.Import:
		return nil, f.checkImport(s, s.Names)
	case *ast.ImportFrom:
		return nil, f.checkImport(s, s.Names)
	case *ast.Pass:
		return nil, nil
	}
	return nil, f.notData(statement)
}

// checkImport lets an import pass, since any use of it is refused as no literal.
// But one that could bring in a setting, such as AUTH_FILE, must not be skipped.
func (f pythonFile) checkImport(statement ast.Stmt, names []*ast.Alias) error {
	for _, alias := range names {
		name := string(cmp.Or(alias.AsName, alias.Name))
		if name == "*" || strings.HasPrefix(name, prefix) || strings.HasPrefix(name, notificationPrefix) {
			return f.errorf(statement.GetLineno(), "settings cannot be imported, since the file is read as data and never run; write them here")
		}
	}
	return nil
}

func (f pythonFile) notData(node ast.Ast) error {
	line := 0
	ast.Walk(node, func(part ast.Ast) bool { // Calls, for one, have no line of their own.
		line = cmp.Or(line, part.GetLineno())
		return line == 0
	})
	return f.errorf(line, "only NAME = literal is accepted, since the file is read as data and never run")
}

func (f pythonFile) literal(expr ast.Expr) (l literal, err error) {
	l.origin = origin{string(f), expr.GetLineno()}
	switch e := expr.(type) {
	case *ast.Str:
		l.data = string(e.S)
	case *ast.Bytes:
		l.data = string(e.S)
	case *ast.NameConstant:
		if b, ok := e.Value.(py.Bool); ok {
			l.data = bool(b)
		}
	case *ast.Num:
		l.data = number(e, 1)
	case *ast.UnaryOp:
		n, ok := e.Operand.(*ast.Num)
		switch {
		case ok && e.Op == ast.UAdd:
			l.data = number(n, 1)
		case ok && e.Op == ast.USub:
			l.data = number(n, -1)
		default:
			err = f.notData(e)
		}
	case *ast.List:
		l.data, err = f.list(e.Elts)
	case *ast.Tuple:
		l.data, err = f.list(e.Elts)
	case *ast.Set:
		l.data, err = f.list(e.Elts)
	case *ast.Dict:
		l.data, err = f.dict(e)
	case *ast.Name:
		err = f.bareWord(e)
	default:
		err = f.notData(e)
	}
	return l, err
}

// bareWord refuses what would have stopped sushy-emulator too, or made it look up a variable.
func (f pythonFile) bareWord(name *ast.Name) error {
	for _, constant := range []string{"True", "False", "None"} {
		if strings.EqualFold(string(name.Id), constant) {
			return f.errorf(name.GetLineno(), "Python has no %s; write %s", name.Id, constant)
		}
	}
	return f.errorf(name.GetLineno(), "a name is not a literal; put text in quotes")
}

// number only approximates huge and imaginary numbers, which no key takes.
func number(n *ast.Num, sign int64) any {
	if i, ok := n.N.(py.Int); ok {
		return sign * int64(i)
	}
	x, _ := py.FloatAsFloat64(n.N)
	return float64(sign) * x
}

func (f pythonFile) list(elements []ast.Expr) (items list, err error) {
	items = make(list, len(elements))
	for i, element := range elements {
		if items[i], err = f.literal(element); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// dict lets the last of two equal keys win, as Python does.
func (f pythonFile) dict(e *ast.Dict) (dict, error) {
	var entries dict
	places := map[string]int{}
	for i := range e.Keys {
		pair, err := f.list([]ast.Expr{e.Keys[i], e.Values[i]})
		if err != nil {
			return nil, err
		}
		key := fmt.Sprintf("%#v", pair[0].plain())
		if place, seen := places[key]; seen {
			entries[place].value = pair[1]
			continue
		}
		places[key] = len(entries)
		entries = append(entries, entry{pair[0], pair[1]})
	}
	return entries, nil
}

// plain returns the value without origins, as encoding/json takes it.
func (l literal) plain() any {
	switch data := l.data.(type) {
	case list:
		items := make([]any, len(data))
		for i, item := range data {
			items[i] = item.plain()
		}
		return items
	case dict:
		members := map[string]any{}
		for _, e := range data {
			members[fmt.Sprint(e.key.plain())] = e.value.plain()
		}
		return members
	default:
		return data
	}
}
