package client

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/stmcginnis/gofish/common"
	"github.com/stmcginnis/gofish/redfish"
)

type task struct {
	TaskState  redfish.TaskState
	TaskStatus common.Health
	Messages   []common.ErrExtendedInfo
}

// finish follows the task that an answer started, if it did, to its end.
func (c *Client) finish(resp *http.Response) error {
	resp.Body.Close()
	monitor := resp.Header.Get("Location")
	if resp.StatusCode != http.StatusAccepted || monitor == "" {
		return nil
	}
	for polls := 0; ; polls++ {
		if err := c.pause(polls); err != nil {
			return fmt.Errorf("the task %s is still running: %w", Printable(local(monitor)), err)
		}
		switch done, err := c.checkTask(monitor); {
		case errors.Is(err, ErrNotFound): // Some monitors end with their task.
			return nil
		case done:
			return err
		}
	}
}

// checkTask reads a monitor, which answers 202 until it has the action's own
// answer, or else is the task itself.
func (c *Client) checkTask(monitor string) (done bool, _ error) {
	resp, err := c.api.Get(local(monitor))
	if err != nil {
		err = explain(err)
		return !errors.Is(err, ErrUnreachable), err
	}
	var t task
	_ = decode(resp, &t) // The body is optional.
	switch t.TaskState {
	case "":
		return resp.StatusCode != http.StatusAccepted, nil
	case redfish.CompletedTaskState:
		if t.TaskStatus != common.CriticalHealth {
			return true, nil
		}
	case redfish.ExceptionTaskState, redfish.KilledTaskState, redfish.CancelledTaskState:
	default:
		return false, nil
	}
	return true, fmt.Errorf("the task failed: %s", describe(t.Messages, string(t.TaskState)))
}
