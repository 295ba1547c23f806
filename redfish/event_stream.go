package redfish

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/server"
)

const (
	mediaEventStream = "text/event-stream"
	// streamHeartbeat keeps a quiet stream open: clients and proxies commonly
	// give up after 30 seconds.
	streamHeartbeat = 10 * time.Second
)

// streamEvents serves server-sent events. The stream belongs to the account,
// so it outlives the session that opened it, as Redfish requires. A new password
// ends it, since the old one may have been stolen.
func (s *Service) streamEvents(r *request) (any, error) {
	if accept := headerValue(r, "Accept"); !accepts(accept, mediaEventStream) {
		return nil, msgHeaderInvalid.with("Accept: " + shorten(accept)).
			because("this resource is " + mediaEventStream).withStatus(http.StatusNotAcceptable)
	}
	header := r.writer.Header()
	if r.Method == http.MethodHead {
		header.Set("Content-Type", mediaEventStream)
		return streamed{}, nil
	}
	resume, _ := strconv.ParseInt(r.Header.Get("Last-Event-ID"), 10, 64) // any other id is not ours
	spec := subscriptionSpec{ID: randomID(), Owner: r.caller.ID}
	sub, err := s.events.add(spec, delivery{Context: randomID()}, r.subscriptionLimit(), resume)
	if err != nil {
		return nil, err
	}
	header.Set("Content-Type", mediaEventStream+";charset=utf-8")
	header.Set("X-Accel-Buffering", "no")
	s.events.stream(r, sub)
	// Streams are not stored, so this cannot fail.
	_ = s.events.remove(func(other *subscription) bool { return other == sub })
	return streamed{}, nil
}

// stream writes events until the client, its account, the subscription or the
// server is gone. A failed write shows as a failed flush.
func (h *eventHub) stream(r *request, sub *subscription) {
	w, heartbeat := r.writer, time.NewTicker(streamHeartbeat)
	defer heartbeat.Stop()
	samePassword := h.accounts.WatchPassword(sub.Owner)
	allowed := func() bool { return h.owner(sub) != nil && samePassword() }
	for {
		if notice := h.lossNotice(sub); notice != nil {
			writeEvent(w, sub, notice)
		}
		if !allowed() || len(sub.queue) == 0 && http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case e := <-sub.queue:
			if !allowed() {
				return
			}
			writeEvent(w, sub, e)
		case <-heartbeat.C:
			fmt.Fprint(w, ": still here\n\n")
		case <-sub.ctx.Done():
			return
		case <-r.Context().Done():
			return
		case <-server.Draining(r.Context()):
			return
		}
	}
}

func writeEvent(w io.Writer, sub *subscription, e *event) {
	fmt.Fprintf(w, "id: %d\ndata: %s\n\n", e.id, e.payload(sub.delivery.Load().Context))
}
