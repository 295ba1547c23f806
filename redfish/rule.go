package redfish

import (
	"net/http"

	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
	"github.com/vino-bmc/vino-bmc/vm"
)

// A Rule stands in front of an operation's handler, once the caller has been admitted.
type Rule struct {
	Method string
	Path   Path
	Wrap   func(next Handler) Handler
}

// Amend returns a rule that lays the properties of patch's result over a resource.
// Objects are merged, and a property of type [Removed] is taken out.
func Amend(path Path, patch Handler) Rule {
	return Rule{http.MethodGet, path, func(next Handler) Handler {
		return func(r *Request) (any, error) {
			answer, err := next(r)
			if err != nil {
				return nil, err
			}
			over, err := patch(r)
			if err != nil {
				return nil, err
			}
			return odata.Merge(answer, over)
		}
	}}
}

// Removed is the type of a property that [Amend] takes out.
type Removed *struct{}

// Guard returns a rule that lets a request through only if check returns nil.
func Guard(method string, path Path, check func(*Request) error) Rule {
	return Rule{method, path, func(next Handler) Handler {
		return func(r *Request) (any, error) {
			if err := check(r); err != nil {
				return nil, err
			}
			return next(r)
		}
	}}
}

// Extend returns a rule that lists further members in a collection.
func Extend(path Path, more func(*Request) ([]Link, error)) Rule {
	return Rule{http.MethodGet, path, func(next Handler) Handler {
		return func(r *Request) (any, error) {
			var listed collection[link]
			answer, err := next(r)
			if err == nil {
				err = odata.Unmarshal(answer, &listed)
			}
			if err != nil {
				return nil, err
			}
			added, err := more(r)
			return newCollection(r, listed.Name, append(listed.Members, added...)), err
		}
	}}
}

// The parts of a profile's bodies.
type (
	// Link refers to another resource.
	Link = link
	// Action advertises an action. Embed it to add allowable values.
	Action = action
	// Reply is an answer with a status and a Location, such as 202 with a task.
	Reply = odata.Reply
	// Nullable is a property that a client may set to null.
	Nullable[T any] = odata.Nullable[T]
)

// XML is an answer in XML.
func XML(body []byte) any { return odata.XMLDocument(body) }

// Collection returns the body of the collection that the request addresses.
func (r *Request) Collection(name string, members []Link) any { return newCollection(r, name, members) }

// URIOf returns where the profile serves a path. The machine, if the path belongs
// to one, is the request's, and ids stand for the other placeholders.
func (r *Request) URIOf(p Path, ids ...string) string {
	if rt := r.byPath[p]; rt != nil && rt.ofMachine {
		machine := rt.fixedID
		if r.Machine != nil {
			machine = r.Machine.UUID
		}
		ids = append([]string{machine}, ids...)
	}
	return r.uriOf(p, ids...)
}

// LinkTo links to what [Request.URIOf] names.
func (r *Request) LinkTo(p Path, ids ...string) Link { return link{r.URIOf(p, ids...)} }

// ActionAt advertises the action that [Request.URIOf] names.
func (r *Request) ActionAt(p Path, ids ...string) Action { return action{r.URIOf(p, ids...)} }

// CommonAt is [Request.Common] for another resource than the one addressed.
func (r *Request) CommonAt(name string, p Path, ids ...string) Common {
	return odata.NewCommon(r.byPath[p].Schema, r.URIOf(p, ids...), name)
}

// System returns the machine that has the profile's SystemID, for a path that belongs to none.
func (r *Request) System() (*vm.Machine, error) {
	return r.findMachine(r.profile.SystemID, r.profile.SystemID)
}

// Choose refuses a value that is not one of the choices. Nil is a value that is absent.
func (r *Request) Choose(name string, value *string, choices ...string) error {
	if p := r.OneOf(name, value, choices...); p != nil {
		return p
	}
	return nil
}

// Invoke runs the action at a URI with the caller's rights, so that a vendor's
// own action can be the standard one under another name.
func (r *Request) Invoke(uri string, parameters any) (any, error) {
	target := r.getOf(uri)
	target.Method = http.MethodPost
	op := target.operation()
	if op.handle == nil {
		return nil, r.NotFound()
	}
	if err := target.admit(); err != nil {
		return nil, err
	}
	if err := target.SetBody(parameters); err != nil {
		return nil, err
	}
	answer, err := op.handle(target)
	r.Summary = target.Summary
	return answer, err
}
