package redfish

import "github.com/vino-bmc/vino-bmc/redfish/internal/odata"

// Common holds the properties that every resource starts with. Embed it in a
// body, and fill it with [Request.Common].
type Common = odata.Common

// link refers to another resource. Tag optional ones with omitzero.
type link struct {
	URI string `json:"@odata.id"`
}

// linkEach links to each item. The result is never nil, so never JSON null.
func linkEach[T any](items []T, uri func(T) string) []link {
	links := make([]link, len(items))
	for i, item := range items {
		links[i] = link{uri(item)}
	}
	return links
}

// action advertises an action. Embed it to add allowable values.
type action struct {
	Target string `json:"target"`
}

type status struct {
	State  string
	Health string `json:",omitempty"`
}

var statusOK = status{State: "Enabled", Health: "OK"}

// orNull turns an empty string into JSON null.
func orNull(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

// collection is a resource collection. T is link, unless the schema asks for
// whole members.
type collection[T any] struct {
	Common
	Count   int `json:"Members@odata.count"`
	Members []T
}

// newCollection returns the collection that the request addresses.
func newCollection[T any](r *Request, name string, members []T) collection[T] {
	c := collection[T]{r.Common(name), len(members), append([]T{}, members...)}
	c.ID = ""
	return c
}

// listOf is newCollection for members that lie directly below the collection.
func listOf[T any](r *Request, name string, items []T, idOf func(T) string) collection[link] {
	return newCollection(r, name, linkEach(items, func(item T) string { return r.URI(idOf(item)) }))
}

// valueOr returns the value of an optional property.
func valueOr[T any](p *T, absent T) T {
	if p == nil {
		return absent
	}
	return *p
}
