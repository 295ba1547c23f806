// Package download streams images from HTTP servers that may misbehave.
package download

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/egress"
)

// Error is a failed download.
type Error struct {
	// Refused tells that asking again will not help: the URL, the credentials
	// or the certificate is wrong.
	Refused bool
	Cause   error
}

func (e *Error) Error() string { return e.Cause.Error() }

// ErrUnchanged means that the copy that the caller has is still current.
var ErrUnchanged = errors.New("unchanged")

// Client downloads images.
type Client struct {
	Policy egress.Policy
	// Stall is how long a server may send nothing.
	Stall time.Duration
}

// Request names an image.
type Request struct {
	URL, Username, Password string
	// Authorization is that header's whole value, such as a registry's token.
	Authorization string
	VerifyTLS     bool
	CAs           []string
}

// Body is an image being downloaded. A read fails with an [*Error] if the
// server stalls or stops short.
type Body struct {
	// Length is negative if the server did not state it.
	Length      int64
	Version     Version
	ContentType string

	ctx    context.Context
	cancel context.CancelCauseFunc
	body   io.ReadCloser
	stall  time.Duration
	timer  *time.Timer
}

// Open starts a download, or returns ErrUnchanged if the server proves that
// the image still has the known version.
func (c Client) Open(ctx context.Context, req Request, known Version) (*Body, error) {
	if known.needsHead() {
		if head, _, err := c.send(ctx, http.MethodHead, req, ""); err == nil {
			head.Close()
			if head.Version == known {
				return nil, ErrUnchanged
			}
		}
	}
	body, status, err := c.send(ctx, http.MethodGet, req, known.etag)
	if status == http.StatusNotModified && known.etag != "" {
		return nil, ErrUnchanged
	}
	if err == nil && known.etag != "" && body.Version == known { // Some servers ignore conditions.
		body.Close()
		return nil, ErrUnchanged
	}
	return body, err
}

func (c Client) send(ctx context.Context, method string, req Request, etag string) (*Body, int, error) {
	tlsConfig, err := req.tlsConfig()
	if err != nil {
		return nil, 0, &Error{Refused: true, Cause: err}
	}
	b := &Body{stall: c.Stall}
	b.ctx, b.cancel = context.WithCancelCause(ctx)
	httpReq, err := http.NewRequestWithContext(b.ctx, method, req.URL, nil)
	if err != nil {
		b.cancel(nil)
		return nil, 0, &Error{Refused: true, Cause: egress.Cause(err)}
	}
	if req.Authorization != "" {
		httpReq.Header.Set("Authorization", req.Authorization)
	} else if req.Username != "" || req.Password != "" {
		httpReq.SetBasicAuth(req.Username, req.Password)
	}
	if etag != "" {
		httpReq.Header.Set("If-None-Match", etag)
	}

	b.timer = time.AfterFunc(c.Stall, func() { b.cancel(fmt.Errorf("it sent nothing for %v", c.Stall)) })
	resp, err := c.Policy.Client(tlsConfig).Do(httpReq) //nolint:bodyclose // Body.Close does.
	b.timer.Stop()
	if err != nil {
		defer b.cancel(nil)
		return nil, 0, b.failure(err)
	}
	b.body, b.Length, b.Version = resp.Body, resp.ContentLength, versionOf(resp)
	b.ContentType = resp.Header.Get("Content-Type")
	if status := resp.StatusCode; status != http.StatusOK {
		b.Close()
		return nil, status, &Error{Refused: status/100 == 4, Cause: fmt.Errorf("it answered %d %s", status, http.StatusText(status))}
	}
	return b, resp.StatusCode, nil
}

func (r Request) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: !r.VerifyTLS}
	if r.VerifyTLS && len(r.CAs) > 0 {
		config.RootCAs = x509.NewCertPool()
		for _, pem := range r.CAs {
			if !config.RootCAs.AppendCertsFromPEM([]byte(pem)) {
				return nil, errors.New("a CA certificate is not valid PEM")
			}
		}
	}
	return config, nil
}

// Read runs the stall timer only while it waits, so a slow pool is not held
// against the server.
func (b *Body) Read(p []byte) (int, error) {
	b.timer.Reset(b.stall)
	n, err := b.body.Read(p)
	b.timer.Stop()
	if err != nil && err != io.EOF {
		return n, b.failure(err)
	}
	return n, err
}

// Close ends the download.
func (b *Body) Close() error {
	defer b.cancel(nil)
	return b.body.Close()
}

func (b *Body) failure(err error) error {
	if cause := context.Cause(b.ctx); cause != nil {
		return &Error{Cause: cause}
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return &Error{Cause: errors.New("it stopped before the end of the image")}
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return &Error{Refused: untrusted || errors.Is(err, egress.ErrRefused), Cause: egress.Cause(err)}
}
