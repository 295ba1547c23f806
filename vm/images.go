package vm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/internal/statefile"
	"github.com/vino-bmc/vino-bmc/vm/internal/download"
)

const (
	// imagePrefix marks the volumes that are ours to remove when nothing needs them.
	imagePrefix  = "vino-bmc-media-"
	maxDownloads = 16
)

// imageStore keeps the images in the media pool for as long as they are used.
// Machines that only read an image share one copy.
type imageStore struct {
	host imageHost
	// pool returns the pool for new images, freshly scanned.
	pool     func(context.Context) (Pool, error)
	files    *collector
	client   download.Client
	maxBytes int64
	urlDir   string
	slots    chan struct{}

	mu   sync.Mutex
	urls map[string]string
	// latest has the newest image of each source, to be checked before it is reused.
	latest   map[sourceKey]*storedImage
	fetching map[sourceKey]*fetch
	// written counts the bytes of all downloads so far, and promised those that
	// the running ones have still to write.
	written, promised int64
}

// imageHost is the part of a [Hypervisor] that an imageStore needs.
type imageHost interface {
	collectorHost
	LookupPool(ctx context.Context, name string) (Pool, error)
	CreateVolume(ctx context.Context, pool string, spec NewVolume) (Volume, error)
	UploadVolume(ctx context.Context, pool, name string, r io.Reader) error
}

// sourceKey covers the credentials too, so that no client gets an image that
// the server would refuse it.
type sourceKey [sha256.Size]byte

type storedImage struct {
	volume   Volume
	url      string
	writable bool
	version  download.Version
	// program tells that it is an EFI program, not a disc.
	program bool
}

// fetch is a download that requests can join. It holds one use of its image for each.
type fetch struct {
	waiters int
	// drives has those whose requests came before the server's answer.
	drives   []string
	answered atomic.Bool
	done     chan struct{}
	image    *storedImage
	err      error
}

func newImageStore(host imageHost, pool func(context.Context) (Pool, error), opts Options) (*imageStore, error) {
	policy := egress.Policy{AllowLinkLocal: opts.AllowLinkLocal, IPFamily: opts.IPFamily}
	s := &imageStore{
		host:     host,
		pool:     pool,
		client:   download.Client{Policy: policy, Stall: opts.ImageStall},
		maxBytes: opts.MaxImageBytes,
		slots:    make(chan struct{}, maxDownloads),
		urls:     map[string]string{},
		latest:   map[sourceKey]*storedImage{},
		fetching: map[sourceKey]*fetch{},
	}
	if opts.StateDir != "" {
		s.urlDir = filepath.Join(opts.StateDir, "media")
		if err := s.readURLs(); err != nil {
			return nil, err
		}
	}
	makerDir := ""
	if opts.StateDir != "" && !opts.Passive { // A passing command must not take the server's ID.
		makerDir = filepath.Join(opts.StateDir, "makers")
	}
	s.files = newCollector(host, mediaPools(opts.MediaPool), newMaker(makerDir), opts.Logger, s.forget)
	return s, nil
}

func (s *imageStore) readURLs() error {
	files, _ := filepath.Glob(filepath.Join(s.urlDir, imagePrefix+"*"))
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
		s.urls[filepath.Base(file)] = string(text)
	}
	return nil
}

// acquire returns a current copy of an image, which stays until it is released.
// A writable copy is shared only by requests for the same drive.
func (s *imageStore) acquire(ctx context.Context, image Image, drive string) (*storedImage, error) {
	if _, err := s.client.Policy.Parse(image.URL); err != nil {
		return nil, refuse(ErrInvalid, "image: %v", err)
	}
	owner := ""
	if image.Writable {
		owner = drive
	}
	key := sourceKey(sha256.Sum256(fmt.Appendf(nil, "%#v %s", image, owner)))
	stored, doubtful, err := s.share(ctx, key, image, drive)
	if err != nil || !doubtful {
		return stored, err
	}
	defer s.release(stored)
	current, _, err := s.share(ctx, key, image, drive)
	return current, err
}

// share downloads an image, or joins the download that is running. doubtful
// tells that the content may have been replaced between the server's answer to
// that one and this request. A drive's retry is spared a check that would take
// a whole download, or a client with a short timeout would never get its image.
func (s *imageStore) share(ctx context.Context, key sourceKey, image Image, drive string) (_ *storedImage, doubtful bool, _ error) {
	s.mu.Lock()
	job, joined := s.fetching[key]
	if joined {
		job.waiters++
		late, retry := job.answered.Load(), slices.Contains(job.drives, drive)
		if !late {
			job.drives = append(job.drives, drive)
		}
		s.mu.Unlock()
		<-job.done
		if job.err != nil {
			return nil, false, job.err
		}
		quickCheck := !image.Writable && job.image.version != (download.Version{})
		return job.image, late && (quickCheck || !retry), nil
	}
	job = &fetch{drives: []string{drive}, done: make(chan struct{})}
	s.fetching[key] = job
	known := s.latest[key]
	if known != nil && !s.files.holdIfUsed(known.volume.Name) {
		known = nil
	}
	s.mu.Unlock()

	job.image, job.err = s.download(ctx, image, known, &job.answered)

	s.mu.Lock()
	delete(s.fetching, key)
	if known != nil && job.image != known {
		s.release(known)
	}
	if job.err == nil {
		s.files.hold(job.waiters, job.image.volume.Name)
		if !image.Writable {
			s.latest[key] = job.image
		}
	}
	s.mu.Unlock()
	close(job.done)
	return job.image, false, job.err
}

// release gives up a request's hold.
func (s *imageStore) release(image *storedImage) { s.files.hold(-1, image.volume.Name) }

// swapUses records that a domain now names other images.
func (s *imageStore) swapUses(before, after []string) {
	s.files.hold(1, slices.DeleteFunc(slices.Clone(after), func(name string) bool { return slices.Contains(before, name) })...)
	s.files.hold(-1, slices.DeleteFunc(slices.Clone(before), func(name string) bool { return slices.Contains(after, name) })...)
}

// review has the collector look again at every image that has no use.
func (s *imageStore) review(ctx context.Context) {
	names := append(s.files.list(ctx), s.files.idleNames()...)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files.hold(0, slices.AppendSeq(names, maps.Keys(s.urls))...)
}

// forget drops all that is known of an image that is gone.
func (s *imageStore) forget(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.latest, func(_ sourceKey, image *storedImage) bool { return image.volume.Name == name })
	delete(s.urls, name)
	if s.urlDir != "" {
		os.Remove(filepath.Join(s.urlDir, name))
	}
}

// lost tells that a file is an image which its pool no longer has. Nothing is
// known of a pool that is stopped.
func (s *imageStore) lost(ctx context.Context, file string) (bool, error) {
	if !isStoredImage(file) {
		return false, nil
	}
	for _, name := range s.files.pools {
		pool, err := s.host.LookupPool(ctx, name)
		if err == nil && pool.Active && path.Clean(pool.Path) == path.Dir(file) {
			if _, err = s.host.LookupVolume(ctx, name, path.Base(file)); errors.Is(err, ErrNotFound) {
				// It may have been put back since the last scan.
				names, err := s.host.ListVolumes(ctx, name)
				return err == nil && !slices.Contains(names, path.Base(file)), nil
			}
		}
		if errors.Is(err, ErrUnavailable) {
			return false, err
		}
	}
	return false, nil
}

// rememberURL keeps a URL that may be signed out of the domain's metadata.
func (s *imageStore) rememberURL(volume, imageURL string) error {
	s.mu.Lock()
	s.urls[volume] = imageURL
	s.mu.Unlock()
	if s.urlDir == "" || imageURL == egress.Redact(imageURL) {
		return nil
	}
	err := statefile.MakeFolder(s.urlDir)
	if err == nil {
		err = statefile.WriteFile(filepath.Join(s.urlDir, volume), []byte(imageURL))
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
