package vm

import (
	"errors"
	"slices"
)

// bootTable says what happens to a machine's power: the first row applies that
// matches its stored state, what the hypervisor shows of its guest, and the event.
//
// A row is one step. After it the domain is read again and the rows for
// [reread] are followed, until none applies. So a job is finished in the same
// way whether or not vino-bmc died halfway.
var bootTable = []bootRow{
	// A start, in the order of its steps.
	{"stop the old process", starting | startingOnce, outdated, reread, (*edit).destroy},
	{"start", starting | startingOnce, off, reread, (*edit).start},
	{"set the one-time order", startingOnce | waitingOnce, held, reread, (*edit).loadOneTimeOrder},
	{"let the guest run", anyState, held, reread, (*edit).resume},
	{"finish a start from a one-time definition", startingOnce | waitingOnce, oneTime, reread, (*edit).finishBoot},
	{"stop a guest that missed its one-time order", startingOnce, current, reread, (*edit).destroy},
	{"finish a start", starting, current | oneTime, reread, (*edit).finishBoot},

	// What other steps and other programs leave behind.
	{"take back a one-time definition", savedOneTime, anyGuest, reread, (*edit).save},
	{"finish a graceful restart", restartAsked, off, reread, (*edit).finishRestart},
	{"clear the live definition's marks", anyState, marked, reread, (*edit).clearLiveMarks},

	// Boots that vino-bmc did not cause. A reboot keeps the QEMU process, and with it
	// the firmware and drives, so a process that cannot boot as asked is replaced.
	{"note a boot that needs nothing", readOnly, launched, started | rebooted, (*edit).noteBoot},
	{"note a start that came before a change", anyState, outdated, started, (*edit).noteBoot},
	{"replace a guest that something waits for", waitingOnce | waitingReset, launched, started | rebooted, (*edit).beginStart},
	{"replace a guest that is out of date", anyState, outdated | oneTime, rebooted, (*edit).beginStart},
	{"finish another's boot", anyState, launched, started | rebooted, (*edit).finishBoot},

	// Requests.
	{"force off", anyState, anyGuest, askedOff, (*edit).forceOff},
	{"resume saved memory, or boot", anyState, off, askedOn | askedReboot | askedButton, (*edit).powerOn},
	{"boot", anyState, off, askedRestart, (*edit).boot},
	{"refuse while off", anyState, off, askedNMI | askedPause | askedResume, (*edit).refuseWhileOff},
	{"shut down", anyState, anyGuest, askedShutdown | askedButton, (*edit).shutDown},
	{"reset a guest that could not be started again", readOnly, running, askedRestart, (*edit).reset},
	{"restart", anyState, running, askedRestart, (*edit).beginStart},
	{"shut down, to start again", anyState, stopsOnReboot, askedReboot, (*edit).shutDownForRestart},
	{"reboot", anyState, running, askedReboot, (*edit).reboot},
	{"resume", anyState, running, askedOn | askedResume, (*edit).resume},
	{"pause", anyState, running, askedPause, (*edit).pause},
	{"interrupt", anyState, running, askedNMI, (*edit).nmi},
}

// bootRow matches if each of its three sets shares a member with the machine's.
type bootRow struct {
	name   string
	stored storedState
	guest  guestState
	event  bootEvent
	do     func(*edit) error
}

// storedState is what the saved definition says.
type storedState uint

const (
	// A machine is in one of these.
	idle         storedState = 1 << iota
	waitingOnce              // A one-time boot is armed.
	waitingReset             // The UEFI variables are to be reset, and no one-time boot is armed.
	starting                 // vino-bmc has begun to start it.
	startingOnce             // The same, for a one-time boot.
	readOnly                 // It is transient, or its state cannot be read.

	// It may also be in these.
	savedOneTime // The saved definition is a one-time one.
	restartAsked // A graceful restart waits for the guest to shut down.

	anyState = ^storedState(0)
)

func (v *view) storedState() storedState {
	var also storedState
	if v.state.OneTime {
		also |= savedOneTime
	}
	if v.state.RestartBy != 0 {
		also |= restartAsked
	}
	switch {
	case v.domain.Transient || v.stateErr != nil:
		return readOnly
	case v.state.Starting && v.armedOnce():
		return also | startingOnce
	case v.state.Starting:
		return also | starting
	case v.armedOnce():
		return also | waitingOnce
	case v.state.ResetNVRAM:
		return also | waitingReset
	default:
		return also | idle
	}
}

// guestState is what the hypervisor shows.
type guestState uint

const (
	// A guest is in one of these.
	off       guestState = 1 << iota
	launching            // The hypervisor is still starting it, and sends an event when it is done.
	outdated             // It was started before a change that needs a new process.
	held                 // It was started paused for a one-time boot, and has not run yet.
	oneTime              // It runs from a one-time definition.
	current              // It runs as the saved definition says.

	// It may also be in these.
	stopsOnReboot // libvirt stops it instead of resetting it.
	marked        // Its live definition has marks of work that is over.

	launched = outdated | held | oneTime | current
	running  = launching | launched
	anyGuest = off | running
)

func (v *view) guestState() guestState {
	if v.live == nil {
		return off
	}
	if v.domain.Launching {
		return launching
	}
	var also guestState
	if v.live.StopsOnReboot() {
		also |= stopsOnReboot
	}
	live := v.liveState
	forOnce := live.Override == string(OverrideOnce)
	if live.Starting || live.OneTime && forOnce || live.Paused && !v.paused() {
		also |= marked
	}
	switch {
	case !v.current():
		return also | outdated
	// One-time definitions without the user's order date from before guests were held.
	case v.paused() && live.Starting && forOnce && (!live.OneTime || live.UserOrder != nil):
		return also | held
	case live.OneTime:
		return also | oneTime
	default:
		return also | current
	}
}

// current tells that the guest was started after the last change that needs a start.
func (v *view) current() bool { return v.live != nil && v.liveState.Generation == v.state.Generation }

// bootEvent is why the table is consulted.
type bootEvent uint

const (
	reread   bootEvent = 1 << iota // The domain was read.
	started                        // Another program started the guest.
	rebooted                       // The guest was reset.
	askedOn
	askedOff
	askedShutdown
	askedReboot
	askedRestart
	askedButton
	askedNMI
	askedPause
	askedResume
)

// rowFor returns nil if there is nothing to do.
func (v *view) rowFor(event bootEvent) *bootRow {
	stored, guest := v.storedState(), v.guestState()
	i := slices.IndexFunc(bootTable, func(row bootRow) bool {
		return row.stored&stored != 0 && row.guest&guest != 0 && row.event&event != 0
	})
	if i < 0 {
		return nil
	}
	return &bootTable[i]
}

func (e *edit) follow(row *bootRow) error {
	e.fleet.opts.Logger.Debug("boot step", "machine", e.domain.Name, "step", row.name)
	return row.do(e)
}

// take follows the row for an event, and then all that it leads to.
func (e *edit) take(event bootEvent) error {
	if row := e.rowFor(event); row != nil {
		if err := e.follow(row); err != nil {
			return err
		}
	}
	return e.settle()
}

// maxSteps is above the longest job, and stops a job that another program keeps undoing.
const maxSteps = 16

// settle follows the table until the machine is at rest, and leaves a fresh reading.
func (e *edit) settle() error {
	uuid := e.domain.UUID
	var last *bootRow
	for range maxSteps {
		var row *bootRow
		err := e.attempt(uuid, func(e *edit) error {
			// Clearing the live marks is tried once: they do no harm, and a retry would fail too.
			if row = e.rowFor(reread); row == nil || row == last && row.guest == marked {
				row = nil
				return nil
			}
			return e.follow(row)
		})
		switch {
		case errors.Is(err, ErrNotFound) && last == nil:
			return nil // A transient domain goes with its guest.
		case err != nil:
			return e.giveUp(uuid, err)
		case row == nil:
			return nil
		}
		last = row
	}
	return e.giveUp(uuid, refuse(ErrConflict, "another libvirt client keeps changing domain %s", e.domain.Name))
}

// giveUp ends a start that failed. Left marked, it would be tried for ever.
func (e *edit) giveUp(uuid string, cause error) error {
	if errors.Is(cause, ErrUnavailable) || errors.Is(cause, ErrNotFound) {
		return cause
	}
	if errors.Is(cause, ErrConflict) {
		cause = refuse(ErrConflict, "%v", cause) // It has had its attempts, so the request gets no more.
	}
	return errors.Join(cause, e.attempt(uuid, (*edit).abandonStart))
}
