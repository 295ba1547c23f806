// Package xmldoc edits libvirt's XML documents without losing what it does not know.
package xmldoc

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/beevik/etree"
)

// Parse returns the document's root element, which must be called root.
func Parse(xml, root string) (*etree.Element, error) {
	doc := etree.NewDocument()
	if err := doc.ReadFromString(xml); err != nil {
		return nil, fmt.Errorf("reading %s XML: %w", root, err)
	}
	if e := doc.Root(); e != nil && e.FullTag() == root {
		return e, nil
	}
	return nil, fmt.Errorf("reading %s XML: the root element is not <%[1]s>", root)
}

// String writes e so that line breaks in attributes and text survive a reading.
func String(e *etree.Element) string {
	var b bytes.Buffer // The result is often kept, so it gets no spare capacity.
	e.WriteTo(&b, &etree.WriteSettings{CanonicalAttrVal: true, CanonicalText: true})
	return b.String()
}

// Child follows a path of tags, and returns nil where it ends. It accepts a
// nil e, and unlike etree never takes an element of another namespace.
func Child(e *etree.Element, path ...string) *etree.Element {
	if e == nil || len(path) == 0 {
		return e
	}
	for _, token := range e.Child {
		if c, ok := token.(*etree.Element); ok && c.Space == "" && c.Tag == path[0] {
			return Child(c, path[1:]...)
		}
	}
	return nil
}

// Children returns the children of e with a tag. It accepts a nil e.
func Children(e *etree.Element, tag string) []*etree.Element {
	if e == nil {
		return nil
	}
	var found []*etree.Element
	for _, token := range e.Child {
		if c, ok := token.(*etree.Element); ok && c.Space == "" && c.Tag == tag {
			found = append(found, c)
		}
	}
	return found
}

// Ensure is [Child], but creates what is missing.
func Ensure(e *etree.Element, path ...string) *etree.Element {
	for _, tag := range path {
		c := Child(e, tag)
		if c == nil {
			c = e.CreateElement(tag)
		}
		e = c
	}
	return e
}

// Add appends a child with attributes, given as pairs of name and value. It
// leaves out those whose value is empty.
func Add(e *etree.Element, tag string, attrs ...string) *etree.Element {
	c := e.CreateElement(tag)
	for i := 0; i+1 < len(attrs); i += 2 {
		if attrs[i+1] != "" {
			c.CreateAttr(attrs[i], attrs[i+1])
		}
	}
	return c
}

// Remove deletes the children of e with any of the tags. It accepts a nil e.
func Remove(e *etree.Element, tags ...string) {
	for _, tag := range tags {
		for _, c := range Children(e, tag) {
			e.RemoveChild(c)
		}
	}
}

// Attr returns an attribute's value, or "" if it or e is missing.
func Attr(e *etree.Element, name string) string {
	if e == nil {
		return ""
	}
	return e.SelectAttrValue(name, "")
}

// Int returns an attribute as a number, or 0 if it is none.
func Int(e *etree.Element, name string) int {
	n, _ := strconv.Atoi(Attr(e, name))
	return n
}

// Text returns the trimmed text of e, or "" if e is missing.
func Text(e *etree.Element) string {
	if e == nil {
		return ""
	}
	return strings.TrimSpace(e.Text())
}

// Metadata returns the child of root's <metadata> in a namespace, or nil.
// libvirt keeps one such element for each namespace.
func Metadata(root *etree.Element, namespace string) *etree.Element {
	if metadata := Child(root, "metadata"); metadata != nil {
		for _, e := range metadata.ChildElements() {
			if e.NamespaceURI() == namespace {
				return e
			}
		}
	}
	return nil
}

// SetMetadata puts e in the place of root's metadata of a namespace.
func SetMetadata(root *etree.Element, namespace string, e *etree.Element) {
	metadata := Ensure(root, "metadata")
	position := len(metadata.Child)
	if old := Metadata(root, namespace); old != nil {
		position = old.Index()
		metadata.RemoveChild(old)
	}
	metadata.InsertChildAt(position, e)
}
