package redfish

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/vino-bmc/vino-bmc/internal/statedir"
	"github.com/vino-bmc/vino-bmc/vm"
)

// message is a Redfish Message object.
type message struct {
	Type              odataType `json:"@odata.type,omitempty"`
	ID                string    `json:"MessageId"`
	Message           string
	MessageArgs       []string
	Severity          string // deprecated, but what Ironic reads
	MessageSeverity   string
	RelatedProperties []string `json:",omitempty"`
}

const messageType odataType = "#Message.v1_3_0.Message"

// A problem is an error that knows its status and its Redfish messages.
type problem struct {
	status   int
	messages []message
}

// with makes a problem of this kind from the message's arguments.
func (k *messageKind) with(args ...string) *problem {
	pairs := make([]string, 0, 2*len(args))
	for i, arg := range args {
		pairs = append(pairs, "%"+strconv.Itoa(i+1), arg)
	}
	return &problem{k.status, []message{{
		Type:            messageType,
		ID:              baseRegistryPrefix + k.id,
		Message:         strings.NewReplacer(pairs...).Replace(k.text),
		MessageArgs:     append([]string{}, args...),
		Severity:        k.severity,
		MessageSeverity: k.severity,
	}}}
}

func (p *problem) Error() string {
	texts := make([]string, len(p.messages))
	for i, m := range p.messages {
		texts[i] = m.Message
	}
	return strings.Join(texts, " ")
}

// because adds a sentence that names the cause or the remedy.
func (p *problem) because(detail string) *problem {
	if first, size := utf8.DecodeRuneInString(detail); size > 0 {
		p.messages[0].Message += " " + string(unicode.ToUpper(first)) + strings.TrimSuffix(detail[size:], ".") + "."
	}
	return p
}

// at names the property at fault, such as "Boot/HttpBootUri".
func (p *problem) at(property string) *problem {
	p.messages[0].RelatedProperties = []string{"#/" + property}
	return p
}

// withStatus replaces the status that the message usually comes with.
func (p *problem) withStatus(status int) *problem {
	p.status = status
	return p
}

// problems collects what is wrong with a request, to report it all at once.
type problems []*problem

// maxProblems bounds the answer to a body that is full of mistakes.
const maxProblems = 32

// add keeps p, unless it is nil.
func (ps *problems) add(p *problem) {
	if p != nil && len(*ps) < maxProblems {
		*ps = append(*ps, p)
	}
}

// err merges the problems, and is nil if there are none.
func (ps problems) err() error {
	if len(ps) == 0 {
		return nil
	}
	all := &problem{status: ps[0].status}
	for _, p := range ps {
		all.messages = append(all.messages, p.messages...)
	}
	return all
}

const retryAfterSeconds = "5"

// statusClientGone is what logs show for a client that left before its answer.
const statusClientGone = 499

// asProblem decides what a client is told about an error. Ironic repeats a
// request that got 5xx, so lasting conditions get 4xx.
func asProblem(r *request, err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	var p *problem
	switch {
	case errors.Is(err, vm.ErrUnavailable):
		p = msgUnavailable.with(retryAfterSeconds)
	case errors.Is(err, vm.ErrImageServer):
		p = msgOperationFailed.with()
	case errors.Is(err, vm.ErrInvalid), errors.Is(err, vm.ErrUnsupported):
		p = msgGeneralError.with()
	case errors.Is(err, vm.ErrNotFound):
		p = msgResourceMissing.with(r.URL.Path)
		if r.machine == nil {
			// No detail: a hidden machine must look like a missing one.
			return p
		}
	case errors.Is(err, vm.ErrConflict):
		p = msgInUse.with()
	case errors.Is(err, vm.ErrNoSpace), statedir.Full(err):
		p = msgNoSpace.with()
	case errors.Is(err, context.DeadlineExceeded):
		p = msgTimeout.with()
	case errors.Is(err, context.Canceled):
		p = msgTimeout.with().withStatus(statusClientGone)
	default:
		p = msgInternal.with()
	}
	// Not a sentence of its own, since it may begin with a machine's name.
	p.messages[0].Message = strings.TrimSuffix(p.messages[0].Message, ".") + ": " + strings.TrimSuffix(err.Error(), ".") + "."
	return p
}

type errorBody struct {
	Error struct {
		Code    string    `json:"code"`
		Message string    `json:"message"`
		Info    []message `json:"@Message.ExtendedInfo"`
	} `json:"error"`
}

func (p *problem) body() (b errorBody) {
	b.Error.Code, b.Error.Message, b.Error.Info = p.messages[0].ID, p.Error(), p.messages
	if len(p.messages) > 1 {
		b.Error.Code = baseRegistryPrefix + msgGeneralError.id
	}
	return b
}

// shorten bounds text that an error repeats back to the client.
func shorten(s string) string {
	const limit = 120
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "..."
}
