package redfish

import (
	"net/http"
	"strings"
	"sync"

	"github.com/vino-bmc/vino-bmc/vm"
)

// matches reports whether a list of entity tags holds the document's. Clients
// add and strip W/ and the quotes at will, so neither counts.
func (doc *document) matches(tags string) bool {
	bare := func(tag string) string {
		return strings.Trim(strings.TrimPrefix(strings.TrimSpace(tag), "W/"), `"`)
	}
	for tag := range strings.SplitSeq(tags, ",") {
		if tag = bare(tag); tag == "*" || tag == bare(doc.etag) {
			return true
		}
	}
	return false
}

// unchangedFor reports whether the client has this document already. A weak
// tag leaves a clock out, so it cannot tell.
func (doc *document) unchangedFor(r *request) bool {
	tags := headerValue(r, "If-None-Match")
	return tags != "" && !strings.HasPrefix(doc.etag, "W/") && doc.matches(tags)
}

// current returns the resource that the request addresses, as a GET would.
func (s *Service) current(r *request) (*document, error) {
	get := r.endpoint.routes[http.MethodGet]
	if get == nil {
		return nil, msgNotAllowed.with()
	}
	answer, err := get.handle(r)
	if err != nil {
		return nil, err
	}
	if rep, ok := answer.(*reply); ok {
		answer = rep.body
	}
	return encode(answer)
}

// modify runs a PATCH or a DELETE. Those of one resource take turns, so that
// of two writers with the same ETag only one wins.
func (s *Service) modify(r *request, rt *route) (any, error) {
	// A client that sends its body slowly must not hold up the others.
	if err := r.readBody(); err != nil {
		return nil, err
	}
	r.endTurn = sync.OnceFunc(s.writers.lock(strings.ToLower(r.uri())))
	defer r.endTurn()
	if err := s.resolveMachine(r); err != nil {
		return nil, err
	}
	if err := r.checkPreconditions(func() (*document, error) { return s.current(r) }); err != nil {
		return nil, err
	}
	return rt.handle(r)
}

// checkPreconditions compares If-Match and If-None-Match with the resource.
func (r *request) checkPreconditions(current func() (*document, error)) error {
	match, noneMatch := headerValue(r, "If-Match"), headerValue(r, "If-None-Match")
	if match == "" && noneMatch == "" {
		return nil
	}
	doc, err := current()
	if err == nil && (match != "" && !doc.matches(match) || noneMatch != "" && doc.matches(noneMatch)) {
		return msgPreconditionFailed.with()
	}
	return err
}

// updateSystem applies a system's PATCH, which may first download an image. So
// it ends its turn, and its preconditions are checked again as it is applied.
func (s *Service) updateSystem(r *request, change vm.Change) error {
	change.If = func(m *vm.Machine) error {
		return r.checkPreconditions(func() (*document, error) { return encode(s.system(m, r.caller)) })
	}
	r.endTurn()
	return s.machines.Update(r.Context(), r.machine.UUID, change)
}

// keyedMutex is a mutex for each key, kept only while it is wanted.
type keyedMutex struct {
	mu   sync.Mutex
	held map[string]chan struct{} // closed on release
}

func (k *keyedMutex) lock(key string) (unlock func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for k.held[key] != nil {
		released := k.held[key]
		k.mu.Unlock()
		<-released
		k.mu.Lock()
	}
	if k.held == nil {
		k.held = map[string]chan struct{}{}
	}
	k.held[key] = make(chan struct{})
	return func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		close(k.held[key])
		delete(k.held, key)
	}
}
