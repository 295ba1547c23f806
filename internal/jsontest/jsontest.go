// Package jsontest compares values by their JSON.
package jsontest

import (
	"encoding/json"
	"fmt"
	"testing"
)

// Contains reports each value in part that whole lacks or has changed. Objects
// in whole may have more keys, and lists more items at their end.
func Contains(t testing.TB, whole, part any) {
	t.Helper()
	have := leaves(t, whole)
	for path, want := range leaves(t, part) {
		if got := have[path]; got != want {
			t.Errorf("%s is %v, want %v", path, got, want)
		}
	}
}

// leaves returns the scalars of a value by their path.
func leaves(t testing.TB, value any) map[string]any {
	t.Helper()
	var tree any
	data, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(data, &tree)
	}
	if err != nil {
		t.Fatal(err)
	}
	found := map[string]any{}
	var walk func(path string, node any)
	walk = func(path string, node any) {
		switch node := node.(type) {
		case map[string]any:
			found[path] = "an object"
			for key, child := range node {
				walk(path+"."+key, child)
			}
		case []any:
			for i, child := range node {
				walk(fmt.Sprintf("%s[%d]", path, i), child)
			}
		default:
			found[path] = node
		}
	}
	walk("", tree)
	return found
}
