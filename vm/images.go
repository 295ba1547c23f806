package vm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/google/renameio/v2"

	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/vm/internal/domxml"
	"github.com/vino-bmc/vino-bmc/vm/internal/download"
)

const (
	// imagePrefix marks the volumes that are ours to remove when no domain names them.
	imagePrefix  = "vino-bmc-media-"
	maxDownloads = 16
)

// imageStore keeps the images in the media pool for as long as they are used.
// Machines that only read an image share one copy.
type imageStore struct {
	fleet  *Fleet
	client download.Client
	urlDir string
	slots  chan struct{}

	mu sync.Mutex
	// uses counts, by volume name, the drives and the requests that hold an image.
	uses   map[string]int
	unused map[string]bool // waiting for collect
	urls   map[string]string
	// latest has the newest image of each source, to be checked before it is reused.
	latest   map[sourceKey]*storedImage
	fetching map[sourceKey]*fetch
	// written counts the bytes of all downloads so far, and promised those that
	// the running ones have still to write.
	written, promised int64
}

// sourceKey covers the credentials too, so that no client gets an image that
// the server would refuse it.
type sourceKey [sha256.Size]byte

type storedImage struct {
	volume   Volume
	url      string
	writable bool
	version  download.Version
}

// fetch is a download that requests can join. It holds one use of its image for each.
type fetch struct {
	waiters  int
	answered atomic.Bool
	done     chan struct{}
	image    *storedImage
	err      error
}

func newImageStore(f *Fleet) (*imageStore, error) {
	policy := egress.Policy{AllowLinkLocal: f.opts.AllowLinkLocal, IPFamily: f.opts.IPFamily}
	s := &imageStore{
		fleet:    f,
		client:   download.Client{Policy: policy, Stall: f.opts.ImageStall},
		slots:    make(chan struct{}, maxDownloads),
		uses:     map[string]int{},
		unused:   map[string]bool{},
		urls:     map[string]string{},
		latest:   map[sourceKey]*storedImage{},
		fetching: map[sourceKey]*fetch{},
	}
	if f.opts.StateDir == "" {
		return s, nil
	}
	s.urlDir = filepath.Join(f.opts.StateDir, "media")
	files, _ := filepath.Glob(filepath.Join(s.urlDir, imagePrefix+"*"))
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return nil, err
		}
		s.urls[filepath.Base(file)] = string(text)
	}
	return s, nil
}

// acquire returns a current copy of an image, which stays until it is released.
// A writable copy is shared only by requests for the same drive.
func (s *imageStore) acquire(ctx context.Context, image Image, drive string) (*storedImage, error) {
	if _, err := s.client.Policy.Parse(image.URL); err != nil {
		return nil, refuse(ErrInvalid, "image: %v", err)
	}
	if !image.Writable {
		drive = ""
	}
	key := sourceKey(sha256.Sum256(fmt.Appendf(nil, "%#v %s", image, drive)))
	stored, late, err := s.share(ctx, key, image)
	if err != nil || !late || image.Writable || stored.version == (download.Version{}) {
		return stored, err
	}
	// The content may have been replaced between the server's answer and this request.
	defer s.release(ctx, stored)
	current, _, err := s.share(ctx, key, image)
	return current, err
}

// share downloads an image, or joins the download that is running. late tells
// that the server had already answered that one.
func (s *imageStore) share(ctx context.Context, key sourceKey, image Image) (_ *storedImage, late bool, _ error) {
	s.mu.Lock()
	job, joined := s.fetching[key]
	if joined {
		job.waiters++
		late = job.answered.Load()
		s.mu.Unlock()
		<-job.done
		return job.image, late, job.err
	}
	job = &fetch{done: make(chan struct{})}
	s.fetching[key] = job
	known := s.latest[key]
	if known != nil {
		s.hold(known.volume.Name, 1)
	}
	s.mu.Unlock()

	job.image, job.err = s.download(ctx, image, known, &job.answered)

	s.mu.Lock()
	delete(s.fetching, key)
	if known != nil && job.image != known {
		s.hold(known.volume.Name, -1)
	}
	if job.err == nil {
		s.hold(job.image.volume.Name, job.waiters)
		if !image.Writable {
			s.latest[key] = job.image
		}
	}
	s.mu.Unlock()
	close(job.done)
	return job.image, false, job.err
}

// release gives up a request's hold.
func (s *imageStore) release(ctx context.Context, image *storedImage) {
	s.swapUses([]string{image.volume.Name}, nil)
	s.collect(context.WithoutCancel(ctx))
}

// hold changes an image's number of uses. It needs s.mu.
func (s *imageStore) hold(name string, n int) {
	if s.uses[name] += n; s.uses[name] > 0 {
		delete(s.unused, name)
		return
	}
	delete(s.uses, name)
	s.unused[name] = true
}

// swapUses records that a domain now names other images.
func (s *imageStore) swapUses(before, after []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range after {
		s.hold(name, 1)
	}
	for _, name := range before {
		s.hold(name, -1)
	}
}

// collect deletes the images whose last use has ended. During an outage it
// waits, since a domain that has not been read yet may name them.
func (s *imageStore) collect(ctx context.Context) {
	if s.fleet.Ready() == nil {
		s.deleteUnused(ctx)
	}
}

// sweep also finds the images that a crash left behind. All domains must have been read.
func (s *imageStore) sweep(ctx context.Context) {
	if s.fleet.opts.Passive {
		return
	}
	// A missing or stopped pool has nothing to sweep.
	names, _ := s.fleet.hv.ListVolumes(ctx, s.fleet.opts.MediaPool)
	s.mu.Lock()
	for name := range s.urls {
		names = append(names, name)
	}
	for _, name := range names {
		if isStoredImage(name) {
			s.hold(name, 0)
		}
	}
	s.mu.Unlock()
	s.deleteUnused(ctx)
}

func (s *imageStore) deleteUnused(ctx context.Context) {
	names := s.takeUnused()
	for i, name := range names {
		err := s.fleet.hv.DeleteVolume(ctx, s.fleet.opts.MediaPool, name)
		if errors.Is(err, ErrUnavailable) {
			s.swapUses(names[i:], names[i:]) // They wait for the next time.
			return
		}
		if err != nil && !errors.Is(err, ErrNotFound) {
			s.fleet.opts.Logger.Warn("cannot remove an unused image yet", "volume", name, "error", err)
		}
		if s.urlDir != "" {
			os.Remove(filepath.Join(s.urlDir, name))
		}
	}
}

func (s *imageStore) takeUnused() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	// A domain that could not be read after a write may name any of them.
	if len(s.unused) == 0 || s.fleet.opts.Passive || s.fleet.anyStale() {
		return nil
	}
	for key, image := range s.latest {
		if s.unused[image.volume.Name] {
			delete(s.latest, key)
		}
	}
	var names []string
	for name := range s.unused {
		names = append(names, name)
		delete(s.urls, name)
	}
	clear(s.unused)
	return names
}

// rememberURL keeps a URL that may be signed out of the domain's metadata.
func (s *imageStore) rememberURL(volume, imageURL string) error {
	s.mu.Lock()
	s.urls[volume] = imageURL
	s.mu.Unlock()
	if s.urlDir == "" || imageURL == egress.Redact(imageURL) {
		return nil
	}
	err := os.MkdirAll(s.urlDir, 0o700)
	if err == nil {
		err = renameio.WriteFile(filepath.Join(s.urlDir, volume), []byte(imageURL), 0o600, renameio.WithTempDir(s.urlDir))
	}
	if errors.Is(err, syscall.ENOSPC) {
		return refuse(ErrNoSpace, "the disk of the state directory is full")
	}
	return err
}

func (s *imageStore) urlOf(m domxml.Medium) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.urls[path.Base(m.Path)], m.URL)
}

// withoutPassword leaves a URL that has no password exactly as it was written.
func withoutPassword(raw string) string {
	u, err := url.Parse(raw)
	if err != nil {
		return ""
	}
	if _, has := u.User.Password(); !has {
		return raw
	}
	u.User = url.User(u.User.Username())
	return u.String()
}
