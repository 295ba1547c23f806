package odata

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MessageSchema is the schema of a [Message].
const MessageSchema = "Message.v1_3_0"

// Message is a Redfish Message object.
type Message struct {
	Type              string `json:"@odata.type,omitempty"`
	ID                string `json:"MessageId"`
	Message           string
	MessageArgs       []string
	Severity          string // deprecated, but what Ironic reads
	MessageSeverity   string
	RelatedProperties []string `json:",omitempty"`
}

// A Problem is an error that knows its status and its Redfish messages.
type Problem struct {
	Status   int
	Messages []Message
}

// With makes a problem of this kind from the message's arguments.
func (k *MessageKind) With(args ...string) *Problem {
	pairs := make([]string, 0, 2*len(args))
	for i, arg := range args {
		pairs = append(pairs, "%"+strconv.Itoa(i+1), arg)
	}
	return &Problem{k.Status, []Message{{
		Type:            TypeOf(MessageSchema),
		ID:              BaseRegistryPrefix + k.ID,
		Message:         strings.NewReplacer(pairs...).Replace(k.Text),
		MessageArgs:     append([]string{}, args...),
		Severity:        k.Severity,
		MessageSeverity: k.Severity,
	}}}
}

func (p *Problem) Error() string {
	texts := make([]string, len(p.Messages))
	for i, m := range p.Messages {
		texts[i] = m.Message
	}
	return strings.Join(texts, " ")
}

// Because adds a sentence that names the cause or the remedy.
func (p *Problem) Because(detail string) *Problem {
	if first, size := utf8.DecodeRuneInString(detail); size > 0 {
		p.Messages[0].Message += " " + string(unicode.ToUpper(first)) + strings.TrimSuffix(detail[size:], ".") + "."
	}
	return p
}

// Saying is [Problem.Because] for a sentence that is clear without the standard one.
func (p *Problem) Saying(text string) *Problem {
	p.Messages[0].Message = ""
	p.Messages[0].Message = strings.TrimSpace(p.Because(text).Messages[0].Message)
	return p
}

// At names the property at fault, such as "Boot/HttpBootUri".
func (p *Problem) At(property string) *Problem {
	p.Messages[0].RelatedProperties = []string{"#/" + property}
	return p
}

// WithStatus replaces the status that the message usually comes with.
func (p *Problem) WithStatus(status int) *Problem {
	p.Status = status
	return p
}

// Problems collects what is wrong with a request, to report it all at once.
type Problems []*Problem

// maxProblems bounds the answer to a body that is full of mistakes.
const maxProblems = 32

// Add keeps p, unless it is nil.
func (ps *Problems) Add(p *Problem) {
	if p != nil && len(*ps) < maxProblems {
		*ps = append(*ps, p)
	}
}

// Err merges the problems, and is nil if there are none.
func (ps Problems) Err() error {
	if len(ps) == 0 {
		return nil
	}
	all := &Problem{Status: ps[0].Status}
	for _, p := range ps {
		all.Messages = append(all.Messages, p.Messages...)
	}
	return all
}

// RetryAfterSeconds is how long a client is told to wait after a 503.
const RetryAfterSeconds = "5"

// Shorten bounds text that an error repeats back to the client.
func Shorten(s string) string {
	const limit = 120
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "..."
}

// NewMessage makes a message of a registry other than Base.
func NewMessage(id, severity, text string, args ...string) Message {
	return Message{ID: id, Message: text, MessageArgs: append([]string{}, args...), Severity: severity, MessageSeverity: severity}
}

// Refuse answers a request with a problem.
func (r *Request) Refuse(p *Problem) {
	var body struct {
		Error struct {
			Code    string    `json:"code"`
			Message string    `json:"message"`
			Info    []Message `json:"@Message.ExtendedInfo"`
		} `json:"error"`
	}
	body.Error.Code, body.Error.Message, body.Error.Info = p.Messages[0].ID, p.Error(), p.Messages
	if len(p.Messages) > 1 {
		body.Error.Code = BaseRegistryPrefix + GeneralError.ID
	}
	doc, _ := Encode(body) // strings always encode
	r.send(doc, p.Status)
}
