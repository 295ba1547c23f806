package vm

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/vm/internal/download"
)

const (
	// downloadTime bounds a server that drips just fast enough not to stall.
	downloadTime = 2 * time.Hour
	// poolReserve is left free, for the guests' sparse disks to grow into.
	poolReserve = 64 << 20
)

// download streams an image into a new volume, and holds one use of it. If the
// server proves that known is current, it returns that instead.
func (s *imageStore) download(ctx context.Context, image Image, known *storedImage) (*storedImage, error) {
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
		if _, err := s.fleet.hv.LookupVolume(ctx, known.volume.Pool, known.volume.Name); err == nil {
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

	name := imagePrefix + randomID() + ".img"
	stored := &storedImage{volume: Volume{Name: name}, url: withoutPassword(image.URL), writable: image.Writable, version: body.Version}
	// The hold comes first, or a sweep would take the volume for an orphan.
	s.swapUses(nil, []string{name})
	if err := s.store(ctx, stored, body); err != nil {
		s.release(ctx, stored, false)
		return nil, imageError(image, err)
	}
	return stored, nil
}

func (s *imageStore) store(ctx context.Context, image *storedImage, body *download.Body) error {
	hv, name := s.fleet.hv, image.volume.Name
	pool, err := s.fleet.Pool(ctx, s.fleet.opts.MediaPool)
	if err != nil {
		return err
	}
	guard := &sizeGuard{store: s, body: body, pool: pool}
	defer guard.unreserve()
	if err := guard.reserve(max(body.Length, 0)); err != nil {
		return err
	}
	volume, err := hv.CreateVolume(ctx, pool.Name, NewVolume{Name: name, Format: "raw", Bytes: max(body.Length, 0)})
	if err != nil {
		return err
	}
	if err := hv.UploadVolume(ctx, pool.Name, name, guard); err != nil {
		return err
	}
	if guard.read == 0 {
		return refuse(ErrInvalid, "the image is empty")
	}
	image.volume = volume
	return s.rememberURL(name, image.url)
}

// sizeGuard stops an image at the size limit, and before it fills the pool. It
// reserves the stated length at once, and an unstated one as it arrives.
type sizeGuard struct {
	store          *imageStore
	body           io.Reader
	pool           Pool
	read, reserved int64
}

func (g *sizeGuard) Read(p []byte) (int, error) {
	n, err := g.body.Read(p)
	if g.read += int64(n); g.read > g.reserved {
		if err := g.reserve(g.read); err != nil {
			return 0, err
		}
	}
	return n, err
}

func (g *sizeGuard) reserve(total int64) error {
	s := g.store
	if limit := s.fleet.opts.MaxImageBytes; total > limit {
		return refuse(ErrInvalid, "the image is larger than the limit of %d bytes", limit)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	others := s.reserved - g.reserved
	if free := max(g.pool.FreeBytes-poolReserve-others, 0); total > free {
		return refuse(ErrNoSpace, "the image needs at least %d bytes, and pool %s has room for %d", total, g.pool.Name, free)
	}
	s.reserved, g.reserved = others+total, total
	return nil
}

func (g *sizeGuard) unreserve() {
	g.store.mu.Lock()
	defer g.store.mu.Unlock()
	g.store.reserved -= g.reserved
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

func randomID() string { return strings.ToLower(rand.Text()[:16]) }
