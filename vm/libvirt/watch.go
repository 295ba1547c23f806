package libvirt

import (
	"context"
	"sync"
	"time"

	golibvirt "github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"

	"github.com/vino-bmc/vino-bmc/vm"
)

// A daemon that hangs closes nothing, so only a missing answer gives it away.
const (
	pingEvery = 2 * time.Second
	pingLimit = 8 * time.Second
)

var watchedEvents = []golibvirt.DomainEventID{
	golibvirt.DomainEventIDLifecycle,
	golibvirt.DomainEventIDReboot,
	golibvirt.DomainEventIDMetadataChange,
	golibvirt.DomainEventIDDeviceAdded,
	golibvirt.DomainEventIDDeviceRemoved,
	golibvirt.DomainEventIDTrayChange,
}

// Watch implements [vm.Domains]. When it finds the daemon lost or hung, it also
// fails the calls that are waiting for it.
func (c *Client) Watch(ctx context.Context) (<-chan vm.DomainEvent, error) {
	// libvirtd 9.0 can crash if a connection with subscriptions is closed during
	// a call, even by our exit. So pings go over another.
	pinger, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}
	listener, err := c.dial(ctx)
	if err != nil {
		c.drop(pinger)
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	c.rewound.Clear() // Those events went to an earlier watch, or to none.
	events := make(chan vm.DomainEvent)
	var forwarders sync.WaitGroup

	subscribing, done := c.deadline(ctx, pingLimit)
	defer done()
	for _, id := range watchedEvents {
		var stream <-chan any
		if stream, err = subscribe(subscribing, listener, id); err != nil {
			cancel()
			break
		}
		forwarders.Go(func() { c.forward(ctx, stream, events); cancel() })
	}
	go func() {
		if !c.answersPings(ctx, pinger) || listener.broken.Load() {
			c.dropAll()
		}
		cancel()
		c.drop(pinger)
		c.drop(listener)
		forwarders.Wait()
		close(events)
	}()
	return events, err
}

// subscribe returns a stream that ends with the connection.
func subscribe(ctx context.Context, conn *conn, id golibvirt.DomainEventID) (<-chan any, error) {
	var stream <-chan any
	if err := conn.attach(ctx, func(l *golibvirt.Libvirt) (err error) {
		stream, err = l.SubscribeEvents(context.WithoutCancel(ctx), id, nil)
		return err
	}); err != nil {
		return nil, err
	}
	return stream, nil
}

// forward reads the stream to its end, which go-libvirt needs to stop its goroutines.
func (c *Client) forward(ctx context.Context, stream <-chan any, events chan<- vm.DomainEvent) {
	for message := range stream {
		event := eventOf(message)
		if _, ours := c.rewound.LoadAndDelete(event); ours {
			continue
		}
		select {
		case events <- event:
		case <-ctx.Done():
		}
	}
}

// answersPings returns true when ctx ends, and false when the daemon is lost.
func (c *Client) answersPings(ctx context.Context, conn *conn) bool {
	for {
		select {
		case <-ctx.Done():
			return !conn.broken.Load()
		case <-time.After(pingEvery):
		}
		pinging, done := c.deadline(context.WithoutCancel(ctx), pingLimit)
		err := conn.run(pinging, func(l *golibvirt.Libvirt) error {
			_, err := l.ConnectGetLibVersion() // libvirtd answers this even when all workers are busy.
			return err
		})
		done()
		if err != nil {
			return false
		}
	}
}

func eventOf(message any) vm.DomainEvent {
	var domain golibvirt.Domain
	kind := vm.DomainChanged
	switch m := message.(type) {
	case *golibvirt.DomainEventCallbackLifecycleMsg:
		domain = m.Msg.Dom
		if m.Msg.Event == int32(golibvirt.DomainEventStarted) && m.Msg.Detail == int32(golibvirt.DomainEventStartedBooted) {
			kind = vm.DomainStarted
		}
	case *golibvirt.DomainEventCallbackRebootMsg:
		domain, kind = m.Msg.Dom, vm.DomainRebooted
	case *golibvirt.DomainEventCallbackMetadataChangeMsg:
		domain = m.Dom
	case *golibvirt.DomainEventCallbackDeviceAddedMsg:
		domain = m.Dom
	case *golibvirt.DomainEventCallbackDeviceRemovedMsg:
		domain = m.Msg.Dom
	case *golibvirt.DomainEventCallbackTrayChangeMsg:
		domain = m.Msg.Dom
	}
	event := vm.DomainEvent{UUID: uuid.UUID(domain.UUID).String(), Kind: kind}
	if kind != vm.DomainChanged {
		event.Run = max(int(domain.ID), 0)
	}
	return event
}
