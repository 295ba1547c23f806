package ipmi

import (
	"context"
	"fmt"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/activity"
	"github.com/vino-bmc/vino-bmc/internal/eventlog"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	// answerWithin is how long an answer waits for its job. FreeIPMI gives a
	// request up after 0.4 s, and a guest takes seconds to start.
	answerWithin = 150 * time.Millisecond
	maxJobs      = 16
)

// A job is a change of the machine. Jobs run one at a time, in the order asked
// for, so a start never overtakes the choice of a boot device.
type job struct {
	// power and flags, where set, tell later requests what the job will do.
	power vm.PowerAction
	flags *bootFlags

	run func(context.Context) error
	// reply is the data of the answer that tells of success.
	reply []byte

	record *activity.Record
	// finish is called under the endpoint's lock, once the job has left the queue.
	finish func(error)
}

// enqueue answers with the job's result if that comes soon, and otherwise with
// success. A failure after that goes to the event log.
func (r *request) enqueue(summary string, j *job) ([]byte, error) {
	r.record.Summary = summary
	if len(r.jobs) >= maxJobs {
		return nil, codeBusy.because("%d requests are waiting for the machine", maxJobs)
	}
	answered := false
	patience := time.AfterFunc(answerWithin, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if !answered {
			answered = true
			r.send(answer{data: j.reply})
		}
	})
	j.record = &r.record
	j.finish = func(err error) {
		patience.Stop()
		if err == nil && j.flags != nil {
			r.lastFlags = j.flags
		}
		sent := codeOK
		if !answered {
			answered, sent = true, codeOf(err)
			r.send(answer{sent, j.reply})
		} else if err != nil {
			text := fmt.Sprintf("%s: %s was acknowledged over IPMI, and then failed: %v", r.machine.Name, summary, err)
			r.opts.EventLog.Add(eventlog.Entry{UUID: r.uuid, Kind: eventlog.Failed, Text: text})
		}
		r.report(sent, err)
	}
	r.queued = true
	r.push(j)
	return nil, nil
}

// update returns the job that applies a change.
func (e *Endpoint) update(change vm.Change) *job {
	return &job{run: func(ctx context.Context) error { return e.opts.Machines.Update(ctx, e.uuid, change) }}
}

func (e *Endpoint) push(j *job) {
	if e.jobs = append(e.jobs, j); len(e.jobs) == 1 {
		e.working.Go(func() {
			for j != nil {
				j = e.runJob(j)
			}
		})
	}
}

func (e *Endpoint) runJob(j *job) (next *job) {
	err := j.run(activity.NewContext(context.Background(), j.record))
	e.mu.Lock()
	defer e.mu.Unlock()
	e.jobs = e.jobs[1:]
	if j.finish(err); len(e.jobs) == 0 {
		e.jobs = nil
		return nil
	}
	return e.jobs[0]
}
