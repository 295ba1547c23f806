package redfish

import (
	"path"
	"strings"
	"time"
)

// odataType is a value of @odata.type, such as "#Bios.v1_2_3.Bios".
type odataType string

const schemaBase = "http://redfish.dmtf.org/schemas/v1/"

// namespace returns the versioned schema name, such as "Bios.v1_2_3".
func (t odataType) namespace() string {
	return string(t[1:strings.LastIndexByte(string(t), '.')])
}

// resource holds the properties that every resource starts with.
type resource struct {
	URI  string    `json:"@odata.id"`
	Type odataType `json:"@odata.type"`
	ID   string    `json:"Id,omitempty"`
	Name string
}

// newResource takes the Id from the URI's last segment, as Redfish requires.
func newResource(t odataType, uri, name string) resource {
	return resource{URI: uri, Type: t, ID: path.Base(uri), Name: name}
}

func (r resource) odataType() odataType { return r.Type }

// link refers to another resource. Tag optional ones with omitzero.
type link struct {
	URI string `json:"@odata.id"`
}

// linkTo links to a route, with values for its placeholders. It returns the
// zero link if the feature set leaves that route out, so no link is dead.
func (s *Service) linkTo(pattern string, values ...string) link {
	if !s.router.serves(pattern) {
		return link{}
	}
	return link{fill(pattern, values...)}
}

// linksTo is linkTo for a property that is a list.
func (s *Service) linksTo(pattern string, values ...string) []link {
	if l := s.linkTo(pattern, values...); l.URI != "" {
		return []link{l}
	}
	return []link{}
}

// linkEach links to each item. The result is never nil, so never JSON null.
func linkEach[T any](items []T, uri func(T) string) []link {
	links := make([]link, len(items))
	for i, item := range items {
		links[i] = link{uri(item)}
	}
	return links
}

// collection is a resource collection. T is link, unless the schema asks for
// whole members.
type collection[T any] struct {
	resource
	Count   int `json:"Members@odata.count"`
	Members []T
}

func newCollection[T any](t odataType, uri, name string, members []T) collection[T] {
	if members == nil {
		members = []T{}
	}
	return collection[T]{resource{URI: uri, Type: t, Name: name}, len(members), members}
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

// timestamp formats a time as Redfish's DateTime.
func timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05-07:00") }

// orNull turns an empty string into JSON null.
func orNull(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
