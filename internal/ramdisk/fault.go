package ramdisk

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/activity"
)

// Stage is a part of an agent's life at which it can be made to misbehave.
type Stage string

// The stages.
const (
	StageBoot       Stage = "boot"
	StageInspection Stage = "inspection"
	StageHeartbeat  Stage = "heartbeat"
	StageStep       Stage = "step"
)

// A Moment is an agent's arrival at a stage.
type Moment struct {
	// UUID and Name are the machine's.
	UUID, Name string
	Stage      Stage
	// Step is the name of the step, such as "write_image", at [StageStep].
	Step string
}

// Fault is what goes wrong at a [Moment]. The zero value is nothing.
type Fault struct {
	Delay time.Duration
	// Fail is the error of a boot, an inspection or a step. A heartbeat is lost.
	Fail string
	// Hang stops the stage until the next boot.
	Hang bool
	// Cause describes the fault for the timeline.
	Cause string
}

var errHung = errors.New("it hangs")

// suffer waits out a fault's delay, and returns its failure or errHung.
func (a *agent) suffer(stage Stage, step string) error {
	fault := a.service.opts.Fault(Moment{a.guest.UUID, a.guest.Name, stage, step})
	if fault.Cause != "" {
		what := strings.TrimSpace(fmt.Sprint("The ramdisk's ", stage, " ", step))
		a.record(activity.Record{Start: time.Now(), Summary: what, Fault: fault.Cause, Reads: stage == StageHeartbeat}, nil)
	}
	if fault.Delay > 0 {
		a.service.turns.stepAside(func() { sleep(a.ctx, fault.Delay) })
	}
	if fault.Hang || a.ctx.Err() != nil {
		return errHung
	}
	if fault.Fail != "" {
		return errors.New(fault.Fail)
	}
	return nil
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
