package redfish

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/vino-bmc/vino-bmc/redfish/internal/events"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
)

const (
	taskEventPrefix = "TaskEvent.1.0."

	maxTasks        = 1000
	maxRunningTasks = 256
)

// A task is work that goes on after its request has been answered.
type task struct {
	id, name string
	// key is the same for a request and its repetition.
	key string
	// systems holds the UUIDs that an account must see to learn of the task.
	systems []string
	start   time.Time
	cancel  context.CancelFunc

	// done is closed once the fields below are set.
	done     chan struct{}
	end      time.Time
	messages []odata.Message
	failed   bool
}

func (t *task) running() bool {
	select {
	case <-t.done:
		return false
	default:
		return true
	}
}

// A taskTable runs tasks and remembers the latest.
type taskTable struct {
	ctx     context.Context
	events  *events.Hub
	layout  *layout
	workers sync.WaitGroup

	mu    sync.Mutex
	tasks []*task
}

// start runs work as the task t. If a task with its key is running, the request
// is a client's retry, and gets that one.
func (tt *taskTable) start(t *task, work func(context.Context) (_ []odata.Message, ok bool)) (*task, error) {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	running := 0
	for _, other := range tt.tasks {
		if other.running() {
			if running++; other.key == t.key {
				return other, nil
			}
		}
	}
	if err := tt.ctx.Err(); err != nil {
		return nil, err
	}
	if running >= maxRunningTasks {
		return nil, odata.ServiceTemporarilyUnavailable.With(odata.RetryAfterSeconds).Because(strconv.Itoa(running) + " tasks are running")
	}
	if len(tt.tasks) >= maxTasks {
		oldest := slices.IndexFunc(tt.tasks, func(t *task) bool { return !t.running() })
		tt.tasks = slices.Delete(tt.tasks, oldest, oldest+1)
	}
	ctx, cancel := context.WithCancel(tt.ctx)
	t.id, t.start, t.cancel, t.done = randomID(), time.Now(), cancel, make(chan struct{})
	tt.tasks = append(tt.tasks, t)
	tt.announce(t, t.started())
	tt.workers.Go(func() {
		defer cancel()
		messages, ok := work(ctx)
		outcome := odata.NewMessage(taskEventPrefix+"TaskCompletedOK", odata.SeverityOK, "Task "+t.id+" succeeded.", t.id)
		if !ok && ctx.Err() != nil {
			outcome = odata.NewMessage(taskEventPrefix+"TaskCancelled", odata.SeverityWarning, "Task "+t.id+" was cancelled.", t.id)
		} else if !ok {
			outcome = odata.NewMessage(taskEventPrefix+"TaskAborted", odata.SeverityCritical, "Task "+t.id+" failed.", t.id)
		}
		messages = append(messages, outcome)
		t.end, t.messages, t.failed = time.Now(), messages, !ok
		close(t.done)
		tt.announce(t, outcome)
	})
	return t, nil
}

func (t *task) started() odata.Message {
	return odata.NewMessage(taskEventPrefix+"TaskStarted", odata.SeverityOK, "Task "+t.id+" has started.", t.id)
}

func (tt *taskTable) announce(t *task, m odata.Message) {
	tt.events.Publish(&events.Event{
		Type: events.StatusChange, Message: m, Origin: tt.layout.uriOf(taskPath, t.id), OriginType: "Task", Systems: t.systems,
	})
}

// visible returns the tasks that the caller may know of, oldest first.
func (tt *taskTable) visible(r *Request) []*task {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(tt.tasks), func(t *task) bool {
		return slices.ContainsFunc(t.systems, func(uuid string) bool { return !r.caller.Sees(uuid) })
	})
}

// remove cancels a task and forgets it.
func (tt *taskTable) remove(t *task) {
	t.cancel()
	<-t.done
	tt.mu.Lock()
	defer tt.mu.Unlock()
	tt.tasks = slices.DeleteFunc(tt.tasks, func(other *task) bool { return other == t })
}

func (tt *taskTable) wait() {
	// Taking the lock waits for a task that is just starting. No later one starts, since
	// the context has ended.
	defer tt.workers.Wait()
	tt.mu.Lock()
	defer tt.mu.Unlock()
}
