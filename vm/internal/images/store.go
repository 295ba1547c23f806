// Package images downloads virtual media into a storage pool, shares the copies
// between machines, and deletes those that nothing needs.
package images

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/internal/download"
	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/internal/statefile"
	"github.com/vino-bmc/vino-bmc/vm/internal/refusal"
	"github.com/vino-bmc/vino-bmc/vm/internal/storage"
)

const (
	// prefix marks the volumes that are ours to remove when nothing needs them.
	prefix       = "vino-bmc-media-"
	maxDownloads = 16
)

// IsStored tells that a file has the name of a stored image.
func IsStored(file string) bool { return HasName(file, prefix) }

// Host is the part of a hypervisor that a [Store] needs.
type Host interface {
	LookupPool(ctx context.Context, name string) (storage.Pool, error)
	ListVolumes(ctx context.Context, pool string) ([]string, error)
	LookupVolume(ctx context.Context, pool, name string) (storage.Volume, error)
	CreateVolume(ctx context.Context, pool string, spec storage.NewVolume) (storage.Volume, error)
	UploadVolume(ctx context.Context, pool, name string, r io.Reader) error
	DeleteVolume(ctx context.Context, pool, name string) error
}

// Config is what a [Store] works with.
type Config struct {
	Host Host
	// Pools names the pools that may hold images, and OpenPool returns the one
	// for new images, freshly scanned.
	Pools    []string
	OpenPool func(context.Context) (storage.Pool, error)
	// NeededFiles asks the host which files anything needs, by path.
	NeededFiles func(context.Context) (needed func(file string) bool, err error)
	Client      download.Client
	MaxBytes    int64
	// StateDir, if set, keeps the URLs that may hold a secret.
	StateDir string
	// MakerDir, if set, keeps the ID of the [Maker].
	MakerDir string
	Log      *slog.Logger
}

// Store keeps images for as long as they are used. Machines that only read an
// image share one copy.
type Store struct {
	Config
	Maker    Maker
	urlDir   string
	slots    chan struct{}
	deleting chan struct{} // held during a deletion

	mu   sync.Mutex
	urls map[string]string
	// latest has the newest image of each source, to be checked before it is reused.
	latest   map[sourceKey]*Image
	fetching map[sourceKey]*fetch
	// written counts the bytes of all downloads so far, and promised those that
	// the running ones have still to write.
	written, promised int64

	// usesMu guards the rest. It may be taken while mu is held.
	usesMu sync.Mutex
	// uses counts, by volume name, the drives and the requests that hold an image.
	uses map[string]int
	// unused has the candidates for deletion.
	unused map[string]bool
	// idle has the other servers' images that have no use.
	idle map[string]sighting
	// These keep a large host from being read all the time, and requests from waiting for that.
	deletingSince, restUntil time.Time
}

// sourceKey covers the credentials too, so that no client gets an image that
// the server would refuse it.
type sourceKey [sha256.Size]byte

// Image is a downloaded copy.
type Image struct {
	Volume storage.Volume
	// URL has no password.
	URL      string
	Writable bool
	// Program tells that it is an EFI program, not a disc.
	Program bool

	version download.Version
}

// fetch is a download that requests can join. Each of them gets one use of the image.
type fetch struct {
	waiters int
	// drives lists the drives that asked before the server began to answer.
	drives   []string
	answered atomic.Bool
	progress *progress
	done     chan struct{}
	image    *Image
	err      error
}

// Open returns a store that knows the URLs which earlier processes have kept.
func Open(config Config) (*Store, error) {
	s := &Store{
		Config:   config,
		deleting: make(chan struct{}, 1),
		slots:    make(chan struct{}, maxDownloads),
		urls:     map[string]string{},
		latest:   map[sourceKey]*Image{},
		fetching: map[sourceKey]*fetch{},
		uses:     map[string]int{},
		unused:   map[string]bool{},
		idle:     map[string]sighting{},
	}
	if config.StateDir != "" {
		s.urlDir = filepath.Join(config.StateDir, "media")
		files, _ := filepath.Glob(filepath.Join(s.urlDir, prefix+"*"))
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err != nil && !errors.Is(err, os.ErrNotExist) {
				return nil, err
			}
			s.urls[filepath.Base(file)] = string(text)
		}
	}
	s.Maker = newMaker(config.MakerDir)
	return s, nil
}

// Request asks for an image to put in a drive.
type Request struct {
	download.Request
	// Writable asks for a copy that only requests for the same drive share.
	Writable bool
}

// Acquire returns a current copy of an image, which stays until it is released.
// drive is any text that tells one drive from all others.
func (s *Store) Acquire(ctx context.Context, image Request, drive string) (*Image, error) {
	if _, err := s.Client.Policy.Parse(image.URL); err != nil {
		return nil, refusal.New(refusal.ErrInvalid, "image: %v", err)
	}
	owner := ""
	if image.Writable {
		owner = drive
	}
	key := sourceKey(sha256.Sum256(fmt.Appendf(nil, "%#v %s", image, owner)))
	stored, recheck, err := s.share(ctx, key, image, drive)
	if err != nil || !recheck {
		return stored, err
	}
	defer s.Release(stored)
	current, _, err := s.share(ctx, key, image, drive)
	return current, err
}

// share downloads an image, or joins the download that is running. recheck tells
// that this request came after the server had begun to answer, so the file may
// have been replaced in between. A retry for the same drive is not rechecked if
// that takes a whole download: a client with a short timeout would never finish.
func (s *Store) share(ctx context.Context, key sourceKey, image Request, drive string) (_ *Image, recheck bool, _ error) {
	s.mu.Lock()
	job, joined := s.fetching[key]
	if joined {
		job.waiters++
		job.progress.drives[drive] = true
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
	job = &fetch{drives: []string{drive}, progress: newProgress(image.URL, drive), done: make(chan struct{})}
	s.fetching[key] = job
	known := s.latest[key]
	if known != nil && !s.holdIfUsed(known.Volume.Name) {
		known = nil
	}
	s.mu.Unlock()

	job.image, job.err = s.download(ctx, image, known, job)

	s.mu.Lock()
	delete(s.fetching, key)
	if known != nil && job.image != known {
		s.Release(known)
	}
	if job.err == nil {
		s.hold(job.waiters, job.image.Volume.Name)
		if !image.Writable {
			s.latest[key] = job.image
		}
	}
	s.mu.Unlock()
	close(job.done)
	return job.image, false, job.err
}

// Release gives up a request's hold.
func (s *Store) Release(image *Image) { s.hold(-1, image.Volume.Name) }

// SwapUses records that a domain now names other images.
func (s *Store) SwapUses(before, after []string) {
	s.hold(1, after...)
	s.hold(-1, before...)
}

// Review makes every known image that has no use a candidate for deletion.
func (s *Store) Review(ctx context.Context) {
	names := s.List(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.usesMu.Lock()
	names = slices.AppendSeq(names, maps.Keys(s.idle)) // Their servers may have deleted them since.
	s.usesMu.Unlock()
	s.hold(0, slices.AppendSeq(names, maps.Keys(s.urls))...)
}

// forget drops all that is known of an image that is gone.
func (s *Store) forget(name string) {
	s.usesMu.Lock()
	delete(s.idle, name)
	s.usesMu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.latest, func(_ sourceKey, image *Image) bool { return image.Volume.Name == name })
	delete(s.urls, name)
	if s.urlDir != "" {
		os.Remove(filepath.Join(s.urlDir, name))
	}
}

// Lost tells that a file is an image which its pool no longer has. Nothing is
// known of a pool that is stopped.
func (s *Store) Lost(ctx context.Context, file string) (bool, error) {
	if !IsStored(file) {
		return false, nil
	}
	for _, name := range s.Pools {
		pool, err := s.Host.LookupPool(ctx, name)
		if err == nil && pool.Active && path.Clean(pool.Path) == path.Dir(file) {
			if _, err = s.Host.LookupVolume(ctx, name, path.Base(file)); errors.Is(err, refusal.ErrNotFound) {
				// It may have been put back since the last scan.
				names, err := s.Host.ListVolumes(ctx, name)
				return err == nil && !slices.Contains(names, path.Base(file)), nil
			}
		}
		if errors.Is(err, refusal.ErrUnavailable) {
			return false, err
		}
	}
	return false, nil
}

// rememberURL keeps a URL that may be signed out of the domain's metadata.
func (s *Store) rememberURL(volume, imageURL string) error {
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
		return refusal.New(refusal.ErrNoSpace, "the disk of the state directory is full")
	}
	return err
}

// URLOf returns the URL of a medium, with the query that the metadata leaves out.
func (s *Store) URLOf(m domxml.Medium) string {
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
