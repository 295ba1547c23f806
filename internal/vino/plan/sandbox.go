package plan

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"text/template"
	"text/template/parse"
	"time"
)

// Limits on one run of a template.
const (
	maxTemplate = 256 << 10 // bytes of source, of output, and of any value
	maxSteps    = 100_000   // loop iterations and template calls
	maxBuilt    = 64 << 20  // bytes of all values together
	maxNesting  = 32
	maxEffort   = 1 << 24 // comparisons in one call of a function
	maxRunTime  = 2 * time.Second
)

// Limits on the runs for all the machines of one host.
const (
	maxHostOutput = 128 << 20
	maxHostTime   = time.Minute
)

type hostBudget struct {
	deadline time.Time
	output   int
}

func (b *hostBudget) add(output int) error {
	if b.output += output; b.output > maxHostOutput || time.Now().After(b.deadline) {
		return fmt.Errorf("the templates of one host exceed their limit of %v or %d MiB of output", maxHostTime, maxHostOutput>>20)
	}
	return nil
}

var (
	errTooLarge = fmt.Errorf("a value exceeds the limit of %d bytes or %d levels", maxTemplate, maxNesting)
	errOutput   = fmt.Errorf("the template's output exceeds the limit of %d bytes", maxTemplate)
	errTooLong  = fmt.Errorf("the template exceeds its limit of %v, %d steps or %d MiB", maxRunTime, maxSteps, maxBuilt>>20)
)

// sandbox runs a user's template within limits. text/template cannot be
// interrupted, so the template itself is made to check them, in every loop,
// template call and function.
type sandbox struct {
	template *template.Template

	mu           sync.Mutex // held for a run
	deadline     time.Time
	steps, built int
}

const stepFunc = "_step"

func newSandbox(name, text string) (*sandbox, error) {
	if len(text) > maxTemplate {
		return nil, fmt.Errorf("the template is larger than the limit of %d bytes", maxTemplate)
	}
	s := &sandbox{}
	funcs := template.FuncMap{stepFunc: s.step}
	for name, fn := range templateFuncs() {
		funcs[name] = s.guard(fn, growth[name], effortOf(name))
	}
	var err error
	if s.template, err = template.New(name).Funcs(funcs).Parse(text); err != nil {
		return nil, err
	}
	step := template.Must(template.New(name).Funcs(funcs).Parse("{{" + stepFunc + "}}")).Root.Nodes[0]
	for _, t := range s.template.Templates() {
		meter(t.Root, step, true)
	}
	return s, nil
}

// meter puts step at the start of each list of nodes that can run repeatedly.
func meter(list *parse.ListNode, step parse.Node, repeats bool) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		var branch *parse.BranchNode
		switch n := node.(type) {
		case *parse.IfNode:
			branch = &n.BranchNode
		case *parse.WithNode:
			branch = &n.BranchNode
		case *parse.RangeNode:
			branch = &n.BranchNode
		default:
			continue
		}
		meter(branch.List, step, branch.NodeType == parse.NodeRange)
		meter(branch.ElseList, step, false)
	}
	if repeats {
		list.Nodes = append([]parse.Node{step}, list.Nodes...)
	}
}

func (s *sandbox) execute(data any) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deadline, s.steps, s.built = time.Now().Add(maxRunTime), 0, 0
	var out limitedBuffer
	err := s.template.Execute(&out, data)
	if errors.Is(err, errTooLong) {
		err = errTooLong // without the position of a step, which the user did not write
	}
	return out.buf.Bytes(), err
}

func (s *sandbox) step() (string, error) {
	s.steps++
	return "", s.exhausted()
}

func (s *sandbox) exhausted() error {
	if s.steps > maxSteps || s.built > maxBuilt || time.Now().After(s.deadline) {
		return errTooLong
	}
	return nil
}

// guard wraps a function so that it cannot build a value beyond the limits.
// It panics to refuse, which text/template turns into an error.
func (s *sandbox) guard(fn any, growth, effort estimate) any {
	f := reflect.ValueOf(fn)
	call := f.Call
	if f.Type().IsVariadic() {
		call = f.CallSlice
	}
	return reflect.MakeFunc(f.Type(), func(args []reflect.Value) []reflect.Value {
		given := 0
		for _, arg := range args {
			given += weigh(arg, maxNesting, maxTemplate)
		}
		if given > maxTemplate || growth != nil && growth(args) > 16*maxTemplate {
			panic(errTooLarge)
		}
		if effort != nil && effort(args) > maxEffort {
			panic(errTooLong)
		}
		results := call(args)
		size := weigh(results[0], maxNesting, maxTemplate)
		if size > maxTemplate {
			panic(errTooLarge)
		}
		s.built += size
		if err := s.exhausted(); err != nil {
			panic(err)
		}
		return results
	}).Interface()
}

// weigh returns about the size of v as text, or more than limit as soon as it
// gets there. A value that contains itself is over any limit.
func weigh(v reflect.Value, depth, limit int) int {
	if depth < 0 {
		return limit + 1
	}
	size := 1
	add := func(part reflect.Value) bool {
		size += weigh(part, depth-1, limit-size)
		return size <= limit
	}
	switch v.Kind() {
	case reflect.String:
		size += v.Len()
	case reflect.Interface:
		size = weigh(v.Elem(), depth, limit)
	case reflect.Slice:
		for i := 0; i < v.Len() && add(v.Index(i)); {
			i++
		}
	case reflect.Struct:
		for i := 0; i < v.NumField() && add(v.Field(i)); {
			i++
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			if !add(key) || !add(value) {
				break
			}
		}
	}
	return size
}

type limitedBuffer struct{ buf bytes.Buffer }

func (b *limitedBuffer) Write(p []byte) (int, error) {
	if b.buf.Len()+len(p) > maxTemplate {
		return 0, errOutput
	}
	return b.buf.Write(p)
}
