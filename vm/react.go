package vm

import "time"

// othersStartTime is how long a start that another process has begun is left to it.
const othersStartTime = time.Minute

// noteWork notes what a new reading leaves for [edit.react] to do.
func (e *entry) noteWork(v *view) {
	// A daemon that has been restarted gives out the numbers of ended runs again.
	if e.bootedRun != v.domain.Run {
		e.bootedRun = 0
	}
	e.noteStart(v)
	// A new run may come from saved memory, with the media of that time.
	e.mediaMayLag = (e.mediaMayLag || e.seenRun != v.domain.Run) && v.mediaLag()
	e.seenRun = v.domain.Run
	e.needsWork = v.rowFor(reread) != nil || len(v.staleTrays()) > 0 || e.mediaMayLag
}

// noteStart notices a start that another server has begun, one that does not share
// this one's locks. A start found at the first reading was left by a crash instead.
func (e *entry) noteStart(v *view) {
	underWay := v.state.Starting || v.liveState.Starting
	if !underWay {
		e.othersStartUntil = time.Time{}
	} else if !e.knowsStart && e.machine != nil {
		e.othersStartUntil = time.Now().Add(othersStartTime)
	}
	e.knowsStart = underWay
}

// bootedBy tells that an event reports a new boot of the guest that now runs.
// Events of an earlier QEMU process are ignored.
func (e *entry) bootedBy(event DomainEvent) bool {
	return event.Run != 0 && event.Run == e.domain.Run &&
		(event.Kind == DomainRebooted || event.Kind == DomainStarted && event.Run != e.bootedRun)
}

// react finishes interrupted work, and follows a boot that vino-bmc did not cause.
func (e *edit) react(event DomainEvent) error {
	e.entry.digest = 0
	if err := e.followBoot(event); err != nil {
		return err
	}
	// Media never wait for another server's start, whose mark may only be a leftover in saved memory.
	if e.entry.mediaMayLag {
		return e.catchUpMedia()
	}
	return e.syncTrays(e.staleTrays())
}

func (e *edit) followBoot(event DomainEvent) error {
	if e.entry.noteStart(e.view); time.Now().Before(e.entry.othersStartUntil) {
		return nil
	}
	if err := e.settle(); err != nil {
		return err
	}
	if e.entry.domain.Run = e.domain.Run; !e.entry.bootedBy(event) {
		return nil
	}
	if event.Kind == DomainStarted {
		return e.take(started)
	}
	return e.take(rebooted)
}
