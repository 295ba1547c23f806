package telemetry

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/activity"
)

// Log writes an audit line for a request that asked for a change, whatever came
// of it, and a debug line for a read.
func Log(logger *slog.Logger, r activity.Record) {
	level, message := slog.LevelInfo, "audit"
	if r.Reads {
		level, message = slog.LevelDebug, "request"
	}
	if ctx := context.Background(); logger.Enabled(ctx, level) {
		logger.LogAttrs(ctx, level, message, attributes(r)...)
	}
}

func attributes(r activity.Record) []slog.Attr {
	// The text of a refusal may quote the body, and with it a secret that was sent
	// by mistake. The text of a failure comes from the hypervisor.
	if r.Outcome != activity.Failed {
		r.Message = ""
	}
	return slices.DeleteFunc([]slog.Attr{
		slog.String("user", r.User),
		slog.String("action", r.Summary),
		slog.String("machine", r.Machine),
		slog.String("uuid", r.UUID),
		slog.String("outcome", string(r.Outcome)),
		slog.Int("status", r.Status),
		slog.String("message_id", r.MessageID),
		slog.String("error", r.Message),
		slog.String("fault", r.Fault),
		slog.String("method", fmt.Sprintf("%.16s", r.Verb)),
		slog.String("path", fmt.Sprintf("%.256s", r.Target)),
		slog.String("remote", r.Remote),
		slog.String("client", fmt.Sprintf("%.64s", r.Client)),
		slog.Float64("seconds", float64(r.Duration/time.Microsecond)/1e6),
	}, func(a slog.Attr) bool { return a.Value.Kind() == slog.KindString && a.Value.String() == "" })
}
