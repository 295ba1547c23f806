package telemetry

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/vino-bmc/vino-bmc/redfish"
)

// Log writes an audit line for a request that asked for a change, whatever came
// of it, and a debug line for a read.
func Log(logger *slog.Logger, e redfish.Exchange) {
	level, message := slog.LevelInfo, "audit"
	if reads(e.Method) {
		level, message = slog.LevelDebug, "request"
	}
	if ctx := context.Background(); logger.Enabled(ctx, level) {
		logger.LogAttrs(ctx, level, message, attributes(e)...)
	}
}

func attributes(e redfish.Exchange) []slog.Attr {
	// The text of a refusal may quote the body, and so a secret in the wrong
	// place. That of a failure comes from the hypervisor.
	if e.Status < http.StatusInternalServerError {
		e.Message = ""
	}
	return slices.DeleteFunc([]slog.Attr{
		slog.String("user", e.User),
		slog.String("action", e.Summary),
		slog.String("machine", e.SystemName),
		slog.String("uuid", e.System),
		slog.String("outcome", outcome(e.Status)),
		slog.Int("status", e.Status),
		slog.String("message_id", e.MessageID),
		slog.String("error", e.Message),
		slog.String("fault", e.Fault),
		slog.String("method", fmt.Sprintf("%.16s", e.Method)),
		slog.String("path", fmt.Sprintf("%.256s", e.Path)),
		slog.String("remote", e.Remote),
		slog.String("client", fmt.Sprintf("%.64s", e.Client)),
		slog.Float64("seconds", float64(e.Duration/time.Microsecond)/1e6),
	}, func(a slog.Attr) bool { return a.Value.Kind() == slog.KindString && a.Value.String() == "" })
}

// statusClientGone is the service's status for a client that left first.
const statusClientGone = 499

func outcome(status int) string {
	switch {
	case status == 0, status == statusClientGone:
		return "unanswered"
	case status < http.StatusBadRequest:
		return "ok"
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return "denied"
	case status < http.StatusInternalServerError:
		return "refused"
	}
	return "failed"
}
