package web

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/vm"
)

// changeLog knows when each machine last changed, so that a page need not read
// the whole fleet twice a second. It keeps nothing for a page.
type changeLog struct {
	start time.Time

	mu sync.Mutex
	// at has times, since a counter would tell a limited account how much
	// happens to the machines that it cannot see.
	at map[string]time.Duration
}

func newChangeLog() *changeLog {
	return &changeLog{start: time.Now(), at: map[string]time.Duration{}}
}

func (l *changeLog) note(e vm.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e.After == nil {
		delete(l.at, e.Before.UUID)
	} else {
		l.at[e.After.UUID] = time.Since(l.start)
	}
}

// since returns the UUIDs of the machines that have changed since a cursor was
// made, and the next cursor. To a cursor of another process, or from when the
// account had other rights, all have changed.
func (l *changeLog) since(cursor string, a *auth.Account) (changed map[string]bool, all bool, next string) {
	scope := fmt.Sprintf("%.8x-", sha256.Sum256(fmt.Appendf(nil, "%d %s %#v", l.start.UnixNano(), a.Role, a.Systems)))
	nanos, inScope := strings.CutPrefix(cursor, scope)
	then, err := strconv.ParseInt(nanos, 10, 64)

	l.mu.Lock()
	defer l.mu.Unlock()
	changed = map[string]bool{}
	for uuid, at := range l.at {
		if at >= time.Duration(then) {
			changed[uuid] = true
		}
	}
	return changed, !inScope || err != nil, scope + strconv.FormatInt(int64(time.Since(l.start)), 10)
}
