package redfish

import (
	"path"
	"strings"

	"github.com/vino-bmc/vino-bmc/auth"
)

// A Resource is what a service offers at one path. HEAD, Allow, ETags,
// conditional requests, queries and $metadata all follow from it.
type Resource struct {
	Path Path
	// Schema is that of the body, such as "Memory.v1_23_0". An action has none.
	Schema string
	// Embeds lists further schemas that the body uses, for $metadata.
	Embeds []string
	// Linked makes the resource above link to this one, under the last segment of its path.
	Linked bool

	Get, Post, Patch, Delete Operation

	features FeatureSet // the smallest set that has it
	needsTLS bool       // it is offered only with Options.Certificate
}

// standard holds the resources that the files of this package register.
var standard []Resource

func register(features FeatureSet, resources []Resource) {
	for _, r := range resources {
		r.features = features
		standard = append(standard, r)
	}
}

// An Operation is one method of a [Resource]. The zero value is a method that it does not take.
type Operation struct {
	privilege auth.Privilege
	handle    Handler
}

// Allow returns an operation for callers that hold a privilege.
func Allow(privilege auth.Privilege, handle Handler) Operation { return Operation{privilege, handle} }

// A Handler answers with a body, or with nil for 204. An error of package vm, or
// a [Refusal], is answered with its status.
type Handler func(*Request) (any, error)

// with makes a handler of two functions: the first looks something up or decodes it,
// and the second gets the result.
func with[T any](find func(*Request) (T, error), handle func(*Request, T) (any, error)) Handler {
	return func(r *Request) (any, error) {
		found, err := find(r)
		if err != nil {
			return nil, err
		}
		return handle(r, found)
	}
}

// decoded decodes the request's body. It is meant as the first argument of [with].
func decoded[T any](r *Request) (body T, err error) {
	err = r.Decode(&body)
	return body, err
}

// A Path says where a resource is in the standard layout. What lies below a
// system, a manager or a chassis belongs to a machine: its handlers get that in
// [Request.Machine], and an account that is limited to the machine may use it.
type Path struct {
	owner owner
	below string
}

// owner is the resource of a machine that a path starts at, if any.
type owner int

const (
	ownerNone owner = iota
	ownerSystem
	ownerManager
	ownerChassis
)

// The paths that all others start from.
var (
	RootPath    = Path{below: "/redfish/v1"}
	SystemPath  = Path{owner: ownerSystem}
	ManagerPath = Path{owner: ownerManager}
	ChassisPath = Path{owner: ownerChassis}
)

// Sub returns a path below p. A segment in braces, such as {drive}, is a placeholder.
func (p Path) Sub(segments string) Path { return Path{p.owner, p.below + "/" + segments} }

// parent returns the path without its last segment, and that segment.
func (p Path) parent() (Path, string) {
	dir, name := path.Split(p.below)
	return Path{p.owner, strings.TrimSuffix(dir, "/")}, name
}
