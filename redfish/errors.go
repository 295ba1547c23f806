package redfish

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/statedir"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
	"github.com/vino-bmc/vino-bmc/vm"
)

// A Refusal is a Redfish error with a message of one's own.
type Refusal struct {
	Status int
	// MessageID is such as "IDRAC.2.8.SYS518". Without a dot, it is of the Base registry.
	MessageID, Message string
	// Property, if set, names the one at fault, such as "Boot/HttpBootUri".
	Property string
}

func (e Refusal) Error() string { return e.Message }

// ServeHTTP answers with the refusal.
func (e Refusal) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	odata.NewRequest(w, r).Refuse(e.problem())
}

func (e Refusal) problem() *odata.Problem {
	if !strings.Contains(e.MessageID, ".") {
		e.MessageID = odata.BaseRegistryPrefix + e.MessageID
	}
	p := &odata.Problem{Status: e.Status, Messages: []odata.Message{odata.NewMessage(e.MessageID, odata.SeverityCritical, e.Message)}}
	if e.Property != "" {
		return p.At(e.Property)
	}
	return p
}

// statusClientGone is what logs show for a client that left before its answer.
const statusClientGone = 499

// asProblem decides what a client is told about an error. Ironic repeats a
// request that got 5xx, so lasting conditions get 4xx.
func asProblem(r *Request, err error) *odata.Problem {
	if p, ok := errors.AsType[*odata.Problem](err); ok {
		return p
	}
	if refusal, ok := errors.AsType[Refusal](err); ok {
		return refusal.problem()
	}
	var p *odata.Problem
	switch {
	case errors.Is(err, vm.ErrUnavailable):
		p = odata.ServiceTemporarilyUnavailable.With(odata.RetryAfterSeconds)
	case errors.Is(err, vm.ErrImageServer):
		p = odata.OperationFailed.With()
	case errors.Is(err, vm.ErrInvalid), errors.Is(err, vm.ErrUnsupported):
		p = odata.GeneralError.With()
	case errors.Is(err, vm.ErrNotFound):
		p = odata.ResourceMissingAtURI.With(r.URL.Path)
		if r.Machine == nil {
			// No detail: a hidden machine must look like a missing one.
			return p
		}
	case errors.Is(err, vm.ErrConflict):
		p = odata.ResourceInUse.With()
	case errors.Is(err, vm.ErrNoSpace), statedir.Full(err):
		p = odata.InsufficientStorage.With()
	case errors.Is(err, context.DeadlineExceeded):
		p = odata.OperationTimeout.With()
	case errors.Is(err, context.Canceled):
		p = odata.OperationTimeout.With().WithStatus(statusClientGone)
	default:
		p = odata.InternalError.With()
	}
	// Not a sentence of its own, since it may begin with a machine's name.
	p.Messages[0].Message = strings.TrimSuffix(p.Messages[0].Message, ".") + ": " + strings.TrimSuffix(err.Error(), ".") + "."
	return p
}
