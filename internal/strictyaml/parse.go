package strictyaml

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// These limits hold for a whole text, with its aliases expanded.
const (
	maxValues = 1 << 20
	maxBytes  = 32 << 20
	maxDepth  = 64
)

// ErrTooLarge is for a text that is over the limits once its aliases are expanded.
var ErrTooLarge = fmt.Errorf("expands to more than %d values, %d MiB or %d levels; use fewer aliases", maxValues, maxBytes>>20, maxDepth)

// Parse returns the top node of each document. After a mistake in the syntax
// it also returns those before it, and with [ErrTooLarge] none.
func Parse(text string) (documents []*yaml.Node, _ error) {
	left := budget{values: maxValues, bytes: maxBytes}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return documents, err
		case !left.spend(&document, 0):
			return nil, ErrTooLarge
		}
		documents = append(documents, document.Content...)
	}
}

type budget struct{ values, bytes int }

// spend reports whether there was enough left for a node and all below it.
func (b *budget) spend(n *yaml.Node, depth int) bool {
	n = resolve(n)
	b.values--
	b.bytes -= len(n.Value)
	if b.values < 0 || b.bytes < 0 || depth > maxDepth {
		return false
	}
	for _, child := range n.Content {
		if !b.spend(child, depth+1) {
			return false
		}
	}
	return true
}
