package images

import (
	"sync/atomic"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/egress"
)

// Progress tells how far the download for a drive is.
type Progress struct {
	Drive string
	// URL has neither credentials nor a query.
	URL   string
	Start time.Time
	// Total is zero unless the server has stated the length.
	Bytes, Total int64
}

// progress counts the bytes that are written to it.
type progress struct {
	url          string
	start        time.Time
	drives       map[string]bool // those that wait; guarded by Store.mu
	bytes, total atomic.Int64
}

func newProgress(url, drive string) *progress {
	return &progress{url: egress.Redact(url), start: time.Now(), drives: map[string]bool{drive: true}}
}

func (p *progress) Write(data []byte) (int, error) {
	p.bytes.Add(int64(len(data)))
	return len(data), nil
}

// Downloads returns each running download once for each drive that waits for it, in no order.
func (s *Store) Downloads() (list []Progress) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, job := range s.fetching {
		p := job.progress
		for drive := range p.drives {
			list = append(list, Progress{Drive: drive, URL: p.url, Start: p.start, Bytes: p.bytes.Load(), Total: p.total.Load()})
		}
	}
	return list
}
