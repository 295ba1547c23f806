package vm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/vm/internal/download"
)

const (
	// downloadTime bounds a server that drips just fast enough not to stall.
	downloadTime = 2 * time.Hour
	minReserve   = 64 << 20
	maxReserve   = 4 << 30
)

// reserve is what images leave free, for the guests' sparse disks to grow into.
func reserve(pool Pool) int64 { return min(max(pool.TotalBytes/20, minReserve), maxReserve) }

// download streams an image into a new volume, and holds one use of it. If the
// server proves that known is current, it returns that instead.
func (s *imageStore) download(ctx context.Context, image Image, known *storedImage, answered *atomic.Bool) (*storedImage, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, downloadTime, fmt.Errorf("it took more than %v", downloadTime))
	defer cancel()
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-ctx.Done():
		return nil, refuse(ErrUnavailable, "the download could not be started")
	}

	var version download.Version
	if known != nil {
		if _, err := s.host.LookupVolume(ctx, known.volume.Pool, known.volume.Name); err == nil {
			version = known.version
		}
	}
	body, err := s.client.Open(ctx, download.Request{
		URL: image.URL, Username: image.Username, Password: image.Password, VerifyTLS: image.VerifyTLS, CAs: image.CAs,
	}, version)
	if errors.Is(err, download.ErrUnchanged) {
		return known, nil
	} else if err != nil {
		return nil, imageError(image, err)
	}
	defer body.Close()
	answered.Store(true)

	name := s.files.maker.name(imagePrefix, randomID())
	stored := &storedImage{volume: Volume{Name: name}, url: withoutPassword(image.URL), writable: image.Writable, version: body.Version}
	// The hold comes first, or a sweep would take the volume for an orphan.
	s.files.hold(1, name)
	if err := s.store(ctx, stored, body); err != nil {
		s.release(stored)
		return nil, imageError(image, err)
	}
	return stored, nil
}

func (s *imageStore) store(ctx context.Context, image *storedImage, body *download.Body) error {
	hv, name := s.host, image.volume.Name
	guard, err := s.guard(ctx, body)
	if err != nil {
		return err
	}
	defer guard.finish()
	// A file begins empty, so that its size tells how much of it was written.
	spec := NewVolume{Name: name, Format: "raw"}
	if guard.pool.Block {
		spec.Bytes = max(body.Length, 0)
	}
	volume, err := hv.CreateVolume(ctx, guard.pool.Name, spec)
	if err != nil {
		return err
	}
	if err := hv.UploadVolume(ctx, guard.pool.Name, name, guard); err != nil {
		return err
	}
	if guard.finish() == 0 {
		return refuse(ErrInvalid, "the image is empty")
	}
	image.volume, image.program = volume, body.IsProgram()
	return s.rememberURL(name, image.url)
}

// sizeGuard stops an image at the size limit, and before it fills the pool.
type sizeGuard struct {
	store *imageStore
	body  io.Reader
	pool  Pool
	// writtenAtScan is imageStore.written at the time that the pool's free space tells of.
	writtenAtScan int64

	// These are guarded by store.mu: a failed upload may leave a Read behind.
	read, promised int64
}

func (g *sizeGuard) Read(p []byte) (int, error) {
	n, err := g.body.Read(p)
	s := g.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if extra := int64(n) - g.promised; extra > 0 {
		if err := g.promise(extra); err != nil {
			return 0, err
		}
	}
	g.read, g.promised = g.read+int64(n), g.promised-int64(n)
	s.written, s.promised = s.written+int64(n), s.promised-int64(n)
	return n, err
}

// promise sets room aside for more of the image. It needs store.mu.
func (g *sizeGuard) promise(more int64) error {
	s, before := g.store, g.read+g.promised
	if limit := s.maxBytes; more > limit-before {
		return refuse(ErrInvalid, "the image is larger than the limit of %d bytes", limit)
	}
	if free := max(g.pool.FreeBytes-reserve(g.pool)-(s.written-g.writtenAtScan)-s.promised, 0); more > free {
		return refuse(ErrNoSpace, "the image needs at least %d bytes, and pool %s has room for %d", before+more, g.pool.Name, before+free)
	}
	g.promised, s.promised = g.promised+more, s.promised+more
	return nil
}

// guard scans the pool, and sets the stated length aside at once.
func (s *imageStore) guard(ctx context.Context, body *download.Body) (g *sizeGuard, err error) {
	s.mu.Lock()
	g = &sizeGuard{store: s, body: body, writtenAtScan: s.written}
	s.mu.Unlock()
	if g.pool, err = s.pool(ctx); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return g, g.promise(max(body.Length, 0))
}

// finish gives back the room that was not used, and returns the image's size.
func (g *sizeGuard) finish() int64 {
	g.store.mu.Lock()
	defer g.store.mu.Unlock()
	g.store.promised -= g.promised
	g.promised = 0
	return g.read
}

func imageError(image Image, err error) error {
	failure, ok := errors.AsType[*download.Error](err)
	if !ok {
		return err
	}
	kind := ErrImageServer
	if failure.Refused {
		kind = ErrInvalid
	}
	return refuse(kind, "cannot download from %s: %v", egress.Redact(image.URL), failure)
}
