package images

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/download"
	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/vm/internal/refusal"
	"github.com/vino-bmc/vino-bmc/vm/internal/storage"
)

const (
	// downloadTime bounds a server that sends just often enough not to stall.
	downloadTime = 2 * time.Hour
	minReserve   = 64 << 20
	maxReserve   = 4 << 30
)

// reserve is what images leave free, for the guests' sparse disks to grow into.
func reserve(pool storage.Pool) int64 { return min(max(pool.TotalBytes/20, minReserve), maxReserve) }

// download streams an image into a new volume, and holds one use of it. If the
// server proves that known is current, it returns that instead.
func (s *Store) download(ctx context.Context, image Request, known *Image, job *fetch) (*Image, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, downloadTime, fmt.Errorf("it took more than %v", downloadTime))
	defer cancel()
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-ctx.Done():
		return nil, refusal.New(refusal.ErrUnavailable, "the download could not be started")
	}

	var version download.Version
	if known != nil {
		if _, err := s.Host.LookupVolume(ctx, known.Volume.Pool, known.Volume.Name); err == nil {
			version = known.version
		}
	}
	body, err := s.Client.Open(ctx, image.Request, version)
	if errors.Is(err, download.ErrUnchanged) {
		return known, nil
	} else if err != nil {
		return nil, imageError(image, err)
	}
	defer body.Close()
	job.answered.Store(true)
	job.progress.total.Store(max(body.Length, 0))

	name := s.Maker.Name(prefix, RandomID())
	stored := &Image{Volume: storage.Volume{Name: name}, URL: withoutPassword(image.URL), Writable: image.Writable, version: body.Version}
	// The hold comes first, or a sweep would take the volume for an orphan.
	s.hold(1, name)
	if err := s.store(ctx, stored, body, job.progress); err != nil {
		s.Release(stored)
		return nil, imageError(image, err)
	}
	return stored, nil
}

func (s *Store) store(ctx context.Context, image *Image, body *download.Body, counter io.Writer) error {
	hv, name := s.Host, image.Volume.Name
	content := &contentCheck{body: io.TeeReader(body, counter), statedType: body.ContentType}
	guard, err := s.guard(ctx, content, body.Length)
	if err != nil {
		return err
	}
	defer guard.finish()
	// A file begins empty, so that its size tells how much of it was written.
	spec := storage.NewVolume{Name: name, Format: "raw"}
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
		return refusal.New(refusal.ErrInvalid, "the image is empty")
	}
	image.Volume, image.Program = volume, content.isProgram()
	return s.rememberURL(name, image.URL)
}

// sizeGuard stops an image at the size limit, and before it fills the pool.
type sizeGuard struct {
	store *Store
	body  io.Reader
	pool  storage.Pool
	// writtenAtScan is Store.written when the pool's free space was measured.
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
	if limit := s.MaxBytes; more > limit-before {
		return refusal.New(refusal.ErrInvalid, "the image is larger than the limit of %d bytes", limit)
	}
	if free := max(g.pool.FreeBytes-reserve(g.pool)-(s.written-g.writtenAtScan)-s.promised, 0); more > free {
		return refusal.New(refusal.ErrNoSpace, "the image needs at least %d bytes, and pool %s has room for %d", before+more, g.pool.Name, before+free)
	}
	g.promised, s.promised = g.promised+more, s.promised+more
	return nil
}

// guard scans the pool, and sets the stated length aside at once.
func (s *Store) guard(ctx context.Context, body io.Reader, length int64) (g *sizeGuard, err error) {
	s.mu.Lock()
	g = &sizeGuard{store: s, body: body, writtenAtScan: s.written}
	s.mu.Unlock()
	if g.pool, err = s.OpenPool(ctx); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return g, g.promise(max(length, 0))
}

// finish gives back the room that was not used, and returns the image's size.
func (g *sizeGuard) finish() int64 {
	g.store.mu.Lock()
	defer g.store.mu.Unlock()
	g.store.promised -= g.promised
	g.promised = 0
	return g.read
}

func imageError(image Request, err error) error {
	failure, ok := errors.AsType[*download.Error](err)
	if !ok {
		return err
	}
	kind := refusal.ErrImageServer
	if failure.Refused {
		kind = refusal.ErrInvalid
	}
	return refusal.New(kind, "cannot download from %s: %v", egress.Redact(image.URL), failure)
}
