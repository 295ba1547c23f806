package web

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"image/png"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/caller"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	// All viewers get the same picture for a time between these. Each one costs
	// the host: under AppArmor, libvirt reloads the guest's profile for it.
	minScreenLife = time.Second
	maxScreenLife = 15 * time.Second
	// stillFrames is how many pictures a screen may alternate between and yet
	// stand still, since a cursor and text each blink.
	stillFrames   = 4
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
	sum   uint32
	err   error

	// Guarded by screens.mu. expires is zero while the picture is being taken.
	expires time.Time
	motion  motion
}

// motion remembers when a screen last showed something new.
type motion struct {
	changed time.Time
	sums    []uint32
}

// see returns the life of a picture: a quarter of the time that the screen has stood still.
func (m *motion) see(sum uint32) time.Duration {
	if !slices.Contains(m.sums, sum) {
		m.changed = time.Now()
		m.sums = append([]uint32{sum}, m.sums[:min(len(m.sums), stillFrames-1)]...)
	}
	return min(max(time.Since(m.changed)/4, minScreenLife), maxScreenLife)
}

func newScreens(fleet *vm.Fleet) *screens {
	return &screens{fleet: fleet, slots: make(chan struct{}, maxCaptures), recent: map[*vm.Machine]*picture{}}
}

func (s *screens) get(ctx context.Context, m *vm.Machine) (*picture, error) {
	s.mu.Lock()
	p := s.recent[m]
	if p == nil || !p.expires.IsZero() && !time.Now().Before(p.expires) {
		next := &picture{ready: make(chan struct{})}
		if p != nil {
			next.motion = p.motion
		}
		p, s.recent[m] = next, next
		go s.take(m, p)
	}
	s.mu.Unlock()

	select {
	case <-p.ready:
		return p, p.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *screens) take(m *vm.Machine, p *picture) {
	s.slots <- struct{}{}
	p.png, p.err = s.capture(m.UUID)
	<-s.slots
	p.sum = crc32.ChecksumIEEE(p.png)

	s.mu.Lock()
	defer s.mu.Unlock()
	life := p.motion.see(p.sum)
	p.expires = time.Now().Add(life)
	close(p.ready)
	// It is kept a while longer, to hand its motion on to the next.
	time.AfterFunc(life+maxScreenLife, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.recent[m] == p {
			delete(s.recent, m)
		}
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
	p, err := d.screens.get(r.Context(), m)
	if err != nil {
		return err
	}
	w.Header().Set("ETag", fmt.Sprintf(`"%08x"`, p.sum))
	http.ServeContent(w, r, "screen.png", time.Time{}, bytes.NewReader(p.png))
	return nil
}
