package events

import (
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/server"
)

// streamHeartbeat keeps a quiet stream open: clients and proxies commonly give
// up after 30 seconds.
const streamHeartbeat = 10 * time.Second

// Stream writes events until the client, its account, the subscription or the
// server is gone. A failed write shows as a failed flush.
func (h *Hub) Stream(w http.ResponseWriter, r *http.Request, sub *Subscription) {
	// Streams are not stored, so this cannot fail.
	defer func() { _ = h.Remove(func(other *Subscription) bool { return other == sub }) }()
	heartbeat := time.NewTicker(streamHeartbeat)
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

func writeEvent(w io.Writer, sub *Subscription, e *Event) {
	fmt.Fprintf(w, "id: %d\ndata: %s\n\n", e.id, e.payload(sub.settings.Load().Context))
}
