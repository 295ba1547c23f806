package events

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
)

// The retry policies of a subscription.
const (
	RetryForever          = "RetryForever"
	TerminateAfterRetries = "TerminateAfterRetries"
)

const deliveryTimeout = 10 * time.Second

// deliver posts a subscription's events, in order, until it ends.
func (h *Hub) deliver(sub *Subscription) {
	for {
		select {
		case <-sub.ctx.Done():
			return
		case e := <-sub.queue:
			if notice := h.lossNotice(sub); notice != nil {
				h.deliverOne(sub, notice)
			}
			h.deliverOne(sub, e)
		}
	}
}

func (h *Hub) deliverOne(sub *Subscription, e *Event) {
	for retries := 0; ; retries++ {
		rejected, err := h.post(sub, e)
		if err == nil || sub.ctx.Err() != nil {
			return
		}
		log := h.log.With("subscription", sub.ID, "destination", egress.Origin(sub.Destination), "error", err)
		_, retry := h.Snapshot()
		switch {
		case retries < retry.Attempts:
		case sub.settings.Load().RetryPolicy == TerminateAfterRetries:
			log.Warn("deleting a subscription whose destination keeps failing")
			if err := h.Remove(func(other *Subscription) bool { return other == sub }); err != nil {
				h.log.Error("cannot delete a subscription", "subscription", sub.ID, "error", err)
			}
			return
		case rejected:
			// Repeating it would block the events behind it for ever.
			log.Warn("dropping an event that its destination rejects")
			return
		case retries == retry.Attempts:
			log.Warn("an event's destination keeps failing; still trying")
		}
		select {
		case <-sub.ctx.Done():
			return
		case <-time.After(time.Duration(retry.IntervalSeconds) * time.Second):
		}
	}
}

// post sends one event. It is rejected if the destination is up but will not
// take it.
func (h *Hub) post(sub *Subscription, e *Event) (rejected bool, _ error) {
	// The owner's rights may have shrunk while the event waited.
	if !h.mayKnow(sub, e) {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(sub.ctx, deliveryTimeout)
	defer cancel()
	d := sub.settings.Load()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, sub.Destination, bytes.NewReader(e.payload(d.Context)))
	if err != nil {
		return true, egress.Cause(err)
	}
	req.Header.Set("Content-Type", odata.MediaJSON)
	for name, value := range d.Headers {
		req.Header.Set(name, value)
	}
	client := h.policy.Client(&tls.Config{InsecureSkipVerify: !d.VerifyCertificate})
	// A redirect would lose the body, or carry the headers to another host.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	resp, err := client.Do(req)
	if err != nil {
		return false, egress.Cause(err)
	}
	resp.Body.Close()
	if code := resp.StatusCode; code >= http.StatusMultipleChoices {
		passing := code >= http.StatusInternalServerError || code == http.StatusRequestTimeout || code == http.StatusTooManyRequests
		return !passing, fmt.Errorf("it answered %d", code)
	}
	return false, nil
}
