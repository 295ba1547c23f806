package web

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"image/png"
	"net/http"
	"sync"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/caller"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	// screenLife is for how long all viewers get the same picture.
	screenLife    = time.Second
	screenTimeout = 20 * time.Second
	// maxCaptures bounds the pictures being taken at once, over all machines.
	maxCaptures = 4
)

// screens takes pictures, at a cost that does not grow with the viewers.
type screens struct {
	fleet *vm.Fleet
	slots chan struct{}

	mu     sync.Mutex
	recent map[*vm.Machine]*picture // by snapshot, so that a change of power ends it
}

type picture struct {
	ready chan struct{}
	png   []byte
	err   error
}

func newScreens(fleet *vm.Fleet) *screens {
	return &screens{fleet: fleet, slots: make(chan struct{}, maxCaptures), recent: map[*vm.Machine]*picture{}}
}

func (s *screens) get(ctx context.Context, m *vm.Machine) ([]byte, error) {
	s.mu.Lock()
	p := s.recent[m]
	if p == nil {
		p = &picture{ready: make(chan struct{})}
		s.recent[m] = p
		go s.take(m, p)
	}
	s.mu.Unlock()

	select {
	case <-p.ready:
		return p.png, p.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *screens) take(m *vm.Machine, p *picture) {
	s.slots <- struct{}{}
	p.png, p.err = s.capture(m.UUID)
	<-s.slots
	close(p.ready)
	time.AfterFunc(screenLife, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.recent, m)
	})
}

// capture has a context of its own, since no one viewer may cancel it.
func (s *screens) capture(uuid string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), screenTimeout)
	defer cancel()
	image, err := s.fleet.Screenshot(ctx, uuid)
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	encoder := png.Encoder{CompressionLevel: png.BestSpeed}
	err = encoder.Encode(&file, image)
	return file.Bytes(), err
}

func (d *Dashboard) getScreen(w http.ResponseWriter, r *http.Request, c caller.Caller) error {
	m, err := d.machine(c, r.PathValue("id"))
	if err != nil {
		return err
	}
	file, err := d.screens.get(r.Context(), m)
	if err != nil {
		return err
	}
	w.Header().Set("ETag", fmt.Sprintf(`"%08x"`, crc32.ChecksumIEEE(file)))
	http.ServeContent(w, r, "screen.png", time.Time{}, bytes.NewReader(file))
	return nil
}
