package ramdisk

import (
	"math/rand/v2"
	"time"
)

// These are multiples of [Options.Pause], which is two seconds.
const (
	// Ironic logs an error for each call that comes too early, so an agent that
	// has missed often is taken for one that Ironic does not want.
	eagerTries = 10
	eagerPause = 5
	weakPause  = 30

	// busyPause is the pause while Ironic has a result to fetch, or works on the node.
	busyPause = 4
	// idlePause is a third of Ironic's default heartbeat timeout.
	idlePause = 50
)

// pace decides when an agent calls Ironic next. Ironic drops a heartbeat while
// the node is locked, and a heartbeat that it takes locks the node. So an agent
// beats soon when Ironic may wait for it, and otherwise ever more rarely.
type pace struct {
	shortest time.Duration
	// longest is the pause of an idle agent, if Ironic has stated a timeout.
	longest time.Duration
	misses  int
	pause   time.Duration
	// unread tells that Ironic has not fetched the result of the last step.
	unread bool
}

// jittered keeps machines that were started together from calling together.
func jittered(least, most time.Duration) time.Duration { return least + rand.N(most-least+1) }

// soon is the pause before the first call, and after any that leaves Ironic waiting.
func (p *pace) soon() time.Duration {
	p.pause = p.shortest
	return jittered(p.shortest, p.shortest*5/4)
}

// missed is the pause after a call for which Ironic was not ready.
func (p *pace) missed() time.Duration {
	if p.misses++; p.misses > eagerTries {
		return jittered(p.shortest*weakPause*9/10, p.shortest*weakPause)
	}
	return jittered(p.shortest, p.shortest*time.Duration(min(p.misses+1, eagerPause)))
}

// beaten is the pause after a heartbeat, which Ironic may or may not have taken.
func (p *pace) beaten(answered bool) time.Duration {
	longest := p.idle()
	if p.unread && answered {
		longest = min(longest, p.shortest*busyPause)
	}
	p.pause = min(max(2*p.pause, p.shortest), longest)
	return p.pause
}

// busy is the pause after a call that shows Ironic at work on the node, with more to do.
func (p *pace) busy() time.Duration {
	p.pause = min(p.shortest*busyPause, p.idle())
	return p.pause
}

func (p *pace) idle() time.Duration {
	if p.longest > 0 {
		return max(p.longest, p.shortest)
	}
	return p.shortest * idlePause
}
