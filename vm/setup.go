package vm

import (
	"context"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
)

// No boot order leads into OVMF's setup, so it is entered as a person would: the
// firmware is told to wait for a key, and the key is pressed. Nothing shows when
// the firmware waits, so it is pressed for as long as a slow one takes to get
// there. The setup itself ignores it.
const (
	setupKeyInterval = time.Second
	setupKeyPresses  = 120
)

var setupMenu = domxml.BootMenu{Enable: "yes", Timeout: "5000"}

// hasSetup is false for SeaBIOS, which has none, and for machines that may have no keyboard.
func (v *view) hasSetup() bool { return v.saved.Kind().X86() && v.saved.Firmware().UEFI }

func (v *view) refuseSetup() error {
	return refuse(ErrUnsupported, "%s cannot boot into %s: only an x86 machine in the UEFI boot mode has a setup", v.domain.Name, TargetSetup)
}

func (v *view) entersSetup() bool {
	return v.target() == TargetSetup && v.override() != OverrideDisabled
}

// applyBootMenu has the firmware wait for as long as the setup is the target.
func (e *edit) applyBootMenu() {
	switch applied := e.state.UserMenu != nil; {
	case e.entersSetup() && !applied:
		e.state.UserMenu = new(e.saved.SwapBootMenu(setupMenu))
		e.needFreshStart()
	case !e.entersSetup() && applied:
		// A running guest keeps the wait, which only delays its reboots.
		e.saved.SwapBootMenu(*e.state.UserMenu)
		e.state.UserMenu = nil
	}
}

// pressSetupKey ends the pressing for an earlier boot, and begins that for this one if it is wanted.
func (e *edit) pressSetupKey(wanted bool) {
	if release := e.entry.releaseSetupKey; release != nil {
		release()
	}
	if e.entry.releaseSetupKey = nil; !wanted {
		return
	}
	f, booting := e.fleet, e.domain
	ctx, release := context.WithCancel(f.ctx)
	e.entry.releaseSetupKey = release
	f.workers.Go(func() {
		defer release()
		for range setupKeyPresses {
			now, err := f.hv.LookupDomain(ctx, booting.UUID)
			if err == nil && now.Run != booting.Run {
				return
			} else if err == nil {
				err = f.hv.SignalDomain(ctx, booting.UUID, SignalSetupKey)
			}
			if err != nil {
				f.opts.Logger.Debug("cannot press the setup key", "machine", booting.Name, "error", err)
			}
			select {
			case <-time.After(setupKeyInterval):
			case <-ctx.Done():
				return
			}
		}
	})
}
