package ramdisk

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"net/url"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/download"
	"github.com/vino-bmc/vino-bmc/internal/egress"
)

const (
	maxDownloads     = 16
	maxKnownImages   = 1024
	maxChecksumBytes = 1 << 20
	imageStall       = time.Minute
)

// images checks the images that agents deploy. It reads each once, and after
// that only asks its server whether it has changed.
type images struct {
	service *Service
	client  download.Client
	slots   chan struct{}

	mu      sync.Mutex
	known   map[imageKey]imageFacts
	reading map[readingKey]*reading
}

// imageKey covers credentials and trust, so that no agent passes with an image that it could not fetch.
type imageKey struct {
	url, user, password, algorithm string
	trust                          trust
}

type imageFacts struct {
	digest string
	// length is the file's, and size that of the disk in it.
	length, size int64
	version      download.Version
}

type readingKey struct {
	imageKey
	expected string
}

// reading is a check that agents can join.
type reading struct {
	done  chan struct{}
	facts imageFacts
	err   error
}

func newImages(s *Service) *images {
	return &images{
		service: s, client: download.Client{Policy: s.opts.Policy, Stall: imageStall},
		slots: make(chan struct{}, maxDownloads), known: map[imageKey]imageFacts{}, reading: map[readingKey]*reading{},
	}
}

// verify returns the room that an image takes on a disk. It tries each URL until one can be read.
func (im *images) verify(ctx context.Context, info imageInfo, t trust) (size int64, err error) {
	key := imageKey{url: info.URLs[0], user: info.User, password: info.Password, trust: t}
	want, err := im.expected(ctx, info, key)
	if err != nil {
		return 0, err
	}
	key.algorithm = want.algorithm
	for _, key.url = range info.URLs {
		var facts imageFacts
		if facts, err = im.join(ctx, readingKey{key, want.value}); err != nil {
			err = fmt.Errorf("cannot download the image %s: %w", egress.Redact(key.url), err)
			continue
		}
		if facts.digest != want.value {
			return 0, fmt.Errorf("the image's %s checksum is %s, not the expected %.128s", want.algorithm, facts.digest, want.value)
		}
		return facts.size, nil
	}
	return 0, err
}

func (im *images) expected(ctx context.Context, info imageInfo, image imageKey) (checksum, error) {
	algorithm, value := info.HashAlgorithm, info.HashValue
	if value == "" {
		algorithm, value = "", info.Checksum
	}
	if !strings.Contains(value, "://") {
		return newChecksum(algorithm, value)
	}
	file := image
	file.url = value
	text, err := im.readText(ctx, file)
	if err != nil {
		return checksum{}, fmt.Errorf("cannot download the checksum file %s: %w", egress.Redact(file.url), err)
	}
	var name string
	if u, err := url.Parse(image.url); err == nil {
		name = path.Base(u.Path)
	}
	value, ok := findChecksum(text, name)
	if !ok {
		return checksum{}, fmt.Errorf("the checksum file %s has no line for %s", egress.Redact(file.url), name)
	}
	return newChecksum(algorithm, value)
}

func (im *images) readText(ctx context.Context, key imageKey) (string, error) {
	im.slots <- struct{}{}
	defer func() { <-im.slots }()
	body, err := im.open(ctx, key, download.Version{})
	if err != nil {
		return "", err
	}
	defer body.Close()
	text, err := io.ReadAll(io.LimitReader(body, maxChecksumBytes+1))
	if len(text) > maxChecksumBytes {
		return "", errors.New("it is longer than 1 MiB")
	}
	return string(text), err
}

func (im *images) open(ctx context.Context, key imageKey, known download.Version) (*download.Body, error) {
	if _, err := im.client.Policy.Parse(key.url); err != nil {
		return nil, err
	}
	req := download.Request{URL: key.url, Username: key.user, Password: key.password, VerifyTLS: !key.trust.Insecure}
	if key.trust.CA != "" {
		req.CAs = []string{key.trust.CA}
	}
	return im.client.Open(ctx, req, known)
}

// join waits for a check, which goes on if the agent that began it ends.
func (im *images) join(ctx context.Context, key readingKey) (imageFacts, error) {
	im.mu.Lock()
	r := im.reading[key]
	if r == nil {
		r = &reading{done: make(chan struct{})}
		im.reading[key] = r
		im.service.spawn(func() { im.check(key, r) })
	}
	im.mu.Unlock()
	select {
	case <-r.done:
		return r.facts, r.err
	case <-ctx.Done():
		return imageFacts{}, ctx.Err()
	}
}

func (im *images) check(key readingKey, r *reading) {
	defer close(r.done)
	im.slots <- struct{}{}
	defer func() { <-im.slots }()
	im.mu.Lock()
	known := im.known[key.imageKey]
	im.mu.Unlock()

	r.facts, r.err = im.read(key, known)

	im.mu.Lock()
	defer im.mu.Unlock()
	delete(im.reading, key)
	if r.err == nil {
		if len(im.known) == maxKnownImages && known.digest == "" {
			clear(im.known)
		}
		im.known[key.imageKey] = r.facts
	}
}

func (im *images) read(key readingKey, known imageFacts) (imageFacts, error) {
	body, err := im.open(im.service.ctx, key.imageKey, known.version)
	if errors.Is(err, download.ErrUnchanged) {
		return known, nil
	} else if err != nil {
		return imageFacts{}, err
	}
	defer body.Close()
	// Where the server cannot prove that the file is the same, as behind a
	// redirect, its length and a user who still expects the same digest will do.
	if known.version == (download.Version{}) && known.digest == key.expected && cmp.Or(max(body.Length, 0), known.length) == known.length {
		return known, nil
	}
	limit := im.service.opts.MaxImageBytes
	errTooLarge := fmt.Errorf("it is larger than the limit of %d bytes", limit)
	if body.Length > limit {
		return imageFacts{}, errTooLarge
	}
	var head bytes.Buffer
	digest := algorithms[key.algorithm]()
	length, err := io.Copy(io.MultiWriter(digest, &head), io.LimitReader(body, qcow2HeadBytes))
	if err == nil {
		var rest int64
		rest, err = io.Copy(digest, io.LimitReader(body, limit))
		length += rest
	}
	if length > limit {
		err = errTooLarge
	}
	return imageFacts{hex.EncodeToString(digest.Sum(nil)), length, diskSize(head.Bytes(), length), body.Version}, err
}

// qcow2HeadBytes reaches to the end of the field that has the disk's size.
const qcow2HeadBytes = 32

func diskSize(head []byte, length int64) int64 {
	if len(head) == qcow2HeadBytes && bytes.HasPrefix(head, []byte("QFI\xfb")) {
		return int64(min(binary.BigEndian.Uint64(head[24:]), math.MaxInt64))
	}
	return length
}
