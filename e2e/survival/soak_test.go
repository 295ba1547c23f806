//go:build e2e

package survival_test

import (
	"context"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

func (l *lab) metric(name string) int {
	l.t.Helper()
	_, page := l.page("/metrics")
	match := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindStringSubmatch(page)
	if match == nil {
		l.t.Fatalf("there is no metric %s", name)
	}
	value, err := strconv.ParseFloat(match[1], 64)
	if err != nil {
		l.t.Fatal(err)
	}
	return int(value)
}

func TestSoak(t *testing.T) {
	// The slack is for idle connections and copy buffers. One leak a round exceeds it.
	const warmUp, rounds = 5, 20
	slack := map[string]int{"go_goroutines": 15, "process_open_fds": 10, "go_memstats_next_gc_bytes": 64 << 20}

	l := newLab(t)
	good := newImageServer(t, 2<<20, 0).url
	cut := serveRaw(t, "HTTP/1.1 200 OK\r\nContent-Length: 2000000\r\n\r\n"+strings.Repeat("x", 1<<20))
	l.do(insert(good), reset("On"))
	before := map[string]int{}
	for n := range warmUp + rounds {
		if n == warmUp {
			for name := range slack {
				before[name] = l.metric(name)
			}
		}
		l.mixedWork(good, cut)
		if n%5 == 4 {
			l.do(reset("ForceRestart"))
			l.proxy.cut()
			l.awaitPage("/readyz", http.StatusServiceUnavailable)
			l.proxy.restore()
			l.awaitRecovery()
			l.awaitTidy()
		}
	}
	for name, slack := range slack {
		t.Logf("%s went from %d to %d", name, before[name], l.metric(name))
		harness.Eventually(t, name+" to settle", func() bool { return l.metric(name) <= before[name]+slack })
	}
	if stored := l.stored(); len(stored) > 0 {
		t.Errorf("the pool holds %v", stored)
	}
}

func (l *lab) mixedWork(good, cut string) {
	var clients sync.WaitGroup
	for r, want := range map[request]int{insert(good): 204, insert(cut): 502, boot("Pxe", "Once"): 204, getSystem: 200, getCD: 200} {
		clients.Go(func() {
			if resp := l.send(r); resp.Status != want {
				l.t.Errorf("%v: status %d: %s", r, resp.Status, resp.Body)
			}
		})
	}
	clients.Wait()
	l.do(eject)
	l.proxy.intercept(func(proc uint32) bool { return proc != procUpload })
	l.send(insert(good)).Want(http.StatusServiceUnavailable)
	l.proxy.restore()
}

func TestSIGTERMDrains(t *testing.T) {
	l := newLab(t)
	l.do(insert(newImageServer(t, 1<<20, 0).url), reset("On"))
	run := l.virsh("domid", l.Name)
	wanted, abandoned := newImageServer(t, 4<<20, 1<<20), newImageServer(t, 4<<20, 1<<20)
	impatient, giveUp := context.WithCancel(t.Context())
	l.start(impatient, insert(abandoned.url))
	harness.Eventually(t, "one upload", func() bool { return len(l.stored()) == 2 })
	giveUp()
	inserted := l.start(t.Context(), insert(wanted.url))
	harness.Eventually(t, "both uploads", func() bool { return len(l.stored()) == 3 })

	exited := make(chan int)
	go func() { exited <- l.server.Stop(syscall.SIGTERM) }()
	l.awaitPage("/healthz", 0) // New connections are refused.
	wanted.release()
	if status, exit := <-inserted, <-exited; status != http.StatusNoContent || exit != 0 {
		t.Errorf("the insert got %d, and the exit status is %d", status, exit)
	}
	if stored := l.stored(); len(stored) != 1 || l.virsh("domid", l.Name) != run {
		t.Errorf("the pool holds %v, and the guest is %s", stored, l.virsh("domstate", l.Name))
	}
	l.serve()
	l.get(getCD).Has("Image", wanted.url)
}
