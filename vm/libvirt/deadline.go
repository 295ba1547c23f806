package libvirt

import (
	"context"
	"fmt"
	"go/token"
	"runtime"
	"strings"
	"time"

	"github.com/vino-bmc/vino-bmc/vm"
)

// TimeoutError is the [vm.ErrUnavailable] of a call that libvirt did not answer.
type TimeoutError struct {
	// Call is the name of the [Client]'s method, or "Connect".
	Call  string
	Limit time.Duration
}

func (e *TimeoutError) Error() string {
	return fmt.Sprintf("libvirt did not answer %s within %v", e.Call, e.Limit)
}

func (e *TimeoutError) Unwrap() error { return vm.ErrUnavailable }

// timeout is the error for the call that this goroutine is in, should it outlast its limit.
func (c *Client) timeout(limit time.Duration) *TimeoutError {
	return &TimeoutError{currentCall(), max(limit, c.opts.MinLimit)}
}

func (c *Client) deadline(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	timeout := c.timeout(limit)
	return context.WithTimeoutCause(ctx, timeout.Limit, timeout)
}

// currentCall finds the nearest exported function on the stack, which spares
// every method from passing its own name down.
func currentCall() string {
	var callers [12]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(1, callers[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if name := frame.Function[strings.LastIndexByte(frame.Function, '.')+1:]; token.IsExported(name) {
			return name
		}
	}
	return "a call"
}
