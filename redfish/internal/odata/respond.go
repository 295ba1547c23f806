package odata

import (
	"net/http"
	"strconv"
	"strings"
)

// Reply is a handler's answer when 200 or 204 is not it.
type Reply struct {
	Status   int
	Location string
	Body     any
}

// Created answers a POST that made the resource at uri.
func Created(uri string, body any) *Reply {
	return &Reply{Status: http.StatusCreated, Location: uri, Body: body}
}

// Streamed is the answer of a handler that wrote to [Request.Writer] itself.
type Streamed struct{}

// Respond sends a handler's answer, and returns the status that it sent.
func (r *Request) Respond(answer any) (int, error) {
	status, header := http.StatusOK, r.Writer.Header()
	switch a := answer.(type) {
	case Streamed:
		return status, nil
	case nil:
		r.Writer.WriteHeader(http.StatusNoContent)
		return http.StatusNoContent, nil
	case *Reply:
		status, answer = a.Status, a.Body
		header.Set("Location", a.Location)
	}
	doc, err := Encode(answer)
	if err == nil && r.Reads() {
		err = r.CheckAccept(doc.contentType)
	}
	if err != nil {
		return 0, err
	}
	header.Set("ETag", doc.ETag)
	if doc.describedBy != "" {
		header.Set("Link", doc.describedBy)
	}
	// A weak tag stays the same while part of the body changes, so it never gives 304.
	if status == http.StatusOK && r.Reads() && !strings.HasPrefix(doc.ETag, "W/") && doc.matches(r.header("If-None-Match")) {
		r.Writer.WriteHeader(http.StatusNotModified)
		return http.StatusNotModified, nil
	}
	r.send(doc, status)
	return status, nil
}

func (r *Request) send(doc *Document, status int) {
	contentType := doc.contentType
	if strings.Contains(strings.ToLower(r.header("Accept")), "charset=utf-8") {
		contentType += ";charset=utf-8"
	}
	r.Writer.Header().Set("Content-Type", contentType)
	r.Writer.Header().Set("Content-Length", strconv.Itoa(len(doc.body)))
	r.Writer.WriteHeader(status)
	if r.Method != http.MethodHead {
		_, _ = r.Writer.Write(doc.body) // a client that left needs no answer
	}
}
