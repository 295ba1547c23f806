package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/stmcginnis/gofish/common"
)

// An error matches one of these if a script may want to tell it from the rest.
var (
	// ErrUnreachable means no answer, or one that says to come back later.
	ErrUnreachable = errors.New("unreachable")
	// ErrDenied means wrong credentials, or too few rights.
	ErrDenied = errors.New("denied")
	// ErrNotFound means that there is no such system or device.
	ErrNotFound = errors.New("not found")
	// ErrAmbiguous means that several systems could be meant.
	ErrAmbiguous = errors.New("ambiguous")
)

// problem is an error whose text is for people, and whose causes are for code.
type problem struct {
	text   string
	causes []error
}

func (p *problem) Error() string   { return p.text }
func (p *problem) Unwrap() []error { return p.causes }

// failure returns an error of a kind. Its arguments may come from the server.
func failure(kind error, format string, args ...any) error {
	return &problem{Printable(fmt.Sprintf(format, args...)), []error{kind}}
}

var statusKinds = map[int]error{
	http.StatusUnauthorized:       ErrDenied,
	http.StatusForbidden:          ErrDenied,
	http.StatusNotFound:           ErrNotFound,
	http.StatusServiceUnavailable: ErrUnreachable,
}

// explain rewords an error of gofish, which quotes a whole answer.
func explain(err error) error {
	if refusal, ok := errors.AsType[*common.Error](err); ok {
		status := refusal.HTTPReturnedStatusCode
		text := fmt.Sprint(status, " ", http.StatusText(status))
		if reason := describe(refusal.ExtendedInfos, refusal.Message); reason != "" {
			text += ": " + reason
		}
		p := &problem{text, []error{refusal}}
		if kind := statusKinds[status]; kind != nil {
			p.causes = append(p.causes, kind)
		}
		return p
	}
	broken, ok := errors.AsType[*url.Error](err)
	if !ok {
		return err
	}
	if errors.Is(err, context.Canceled) {
		return context.Canceled
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return failure(ErrUnreachable, "%v; give --ca-cert, or -k to skip the check", broken.Err)
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return failure(ErrUnreachable, "it does not speak HTTPS; start the URL with http://")
	}
	text := "no answer: " + Printable(broken.Err.Error())
	if broken.Op != "Get" {
		text += "; the change may have been made"
	}
	return &problem{text, []error{broken.Err, ErrUnreachable}}
}

// describe joins a service's messages. Some have only an id, and a proxy's is a page.
func describe(messages []common.ErrExtendedInfo, fallback string) string {
	var texts []string
	for _, m := range messages {
		texts = append(texts, cmp.Or(m.Message, m.MessageID))
	}
	text := strings.Join(strings.Fields(strings.Join(texts, " ")), " ")
	if text == "" && !strings.HasPrefix(strings.TrimSpace(fallback), "<") {
		text = strings.Join(strings.Fields(fallback), " ")
	}
	return Printable(fmt.Sprintf("%.500s", text))
}

func hasStatus(err error, statuses ...int) bool {
	refusal, ok := errors.AsType[*common.Error](err)
	return ok && slices.Contains(statuses, refusal.HTTPReturnedStatusCode)
}

// mentions reports whether a refusal names something, in any of its properties.
func mentions(err error, name string) bool {
	refusal, ok := errors.AsType[*common.Error](err)
	return ok && strings.Contains(refusal.Error(), name)
}
