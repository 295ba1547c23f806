package ramdisk

import (
	"bytes"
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

	"golang.org/x/sync/singleflight"

	"github.com/vino-bmc/vino-bmc/internal/download"
	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/internal/keylock"
)

const (
	maxDownloads     = 16
	maxKnownImages   = 1024
	maxChecksumBytes = 1 << 20
	imageStall       = time.Minute
	downloadTries    = 3
	// downloadPause is a multiple of [Options.Pause].
	downloadPause = 5
)

// images checks the images that agents deploy. It reads each once, and after
// that only asks its server whether it has changed.
type images struct {
	service *Service
	// Agents with the same orders share a check, and other checks of that image wait for it.
	checks  singleflight.Group
	reading keylock.Table
	// slots has an element for each download that is running.
	slots chan struct{}

	mu sync.Mutex
	// known is by [imageInfo.origin] and algorithm.
	known map[string]imageFacts
}

type imageFacts struct {
	url, digest string
	// length is the file's, and size that of the disk in it.
	length, size int64
	version      download.Version
}

// verify returns the room that an image takes on a disk. The check goes on if ctx ends.
func (im *images) verify(ctx context.Context, info imageInfo, t trust) (size int64, _ error) {
	check := imageCheck{im, info, t}
	select {
	case result := <-im.checks.DoChan(fmt.Sprintf("%#v %#v", info, t), func() (any, error) { return check.run(im.service.ctx) }):
		return result.Val.(int64), result.Err
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func (im *images) recall(key string) imageFacts {
	im.mu.Lock()
	defer im.mu.Unlock()
	return im.known[key]
}

func (im *images) note(key string, facts imageFacts) {
	im.mu.Lock()
	defer im.mu.Unlock()
	if im.known == nil || len(im.known) > maxKnownImages {
		im.known = map[string]imageFacts{}
	}
	im.known[key] = facts
}

// imageCheck always asks the server with its own credentials and trust, so that
// no agent passes with an image that it could not fetch.
type imageCheck struct {
	*images
	info  imageInfo
	trust trust
}

// run rides out a server's passing trouble, as a real agent does.
func (c imageCheck) run(ctx context.Context) (size int64, err error) {
	for try := 1; ; try++ {
		size, err = c.try(ctx)
		failure, broke := errors.AsType[*download.Error](err)
		if !broke || failure.Refused || try == downloadTries || !sleep(ctx, downloadPause*c.service.opts.Pause) {
			return size, err
		}
	}
}

// try takes the first URL that can be read.
func (c imageCheck) try(ctx context.Context) (size int64, _ error) {
	want, err := c.expected(ctx)
	if err != nil {
		return 0, err
	}
	for _, location := range c.info.URLs {
		var facts imageFacts
		if facts, err = c.facts(ctx, location, want); err != nil {
			err = fmt.Errorf("cannot download the image %s: %w", egress.Redact(location), err)
			continue
		}
		if facts.digest != want.value {
			return 0, fmt.Errorf("the image's %s checksum is %s, not the expected %.128s", want.algorithm, facts.digest, want.value)
		}
		return facts.size, nil
	}
	return 0, err
}

func (c imageCheck) expected(ctx context.Context) (checksum, error) {
	algorithm, value := c.info.HashAlgorithm, c.info.HashValue
	if value == "" {
		algorithm, value = "", c.info.Checksum
	}
	if !strings.Contains(value, "://") {
		return newChecksum(algorithm, value)
	}
	file := egress.Redact(value)
	text, err := c.readText(ctx, value)
	if err != nil {
		return checksum{}, fmt.Errorf("cannot download the checksum file %s: %w", file, err)
	}
	var name string
	if u, err := url.Parse(c.info.URLs[0]); err == nil {
		name = path.Base(u.Path)
	}
	value, ok := findChecksum(text, name)
	if !ok {
		return checksum{}, fmt.Errorf("the checksum file %s has no line for %s", file, name)
	}
	return newChecksum(algorithm, value)
}

func (c imageCheck) readText(ctx context.Context, location string) (string, error) {
	c.slots <- struct{}{}
	defer func() { <-c.slots }()
	body, err := c.open(ctx, location, download.Version{})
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

func (c imageCheck) open(ctx context.Context, location string, known download.Version) (*download.Body, error) {
	client := download.Client{Policy: c.service.opts.Policy, Stall: imageStall}
	if _, err := client.Policy.Parse(location); err != nil {
		return nil, err
	}
	req := download.Request{
		URL: location, Username: c.info.User, Password: c.info.Password, Authorization: string(c.info.Authorization),
		VerifyTLS: !c.trust.Insecure,
	}
	if c.trust.CA != "" {
		req.CAs = []string{c.trust.CA}
	}
	return client.Open(ctx, req, known)
}

func (c imageCheck) facts(ctx context.Context, location string, want checksum) (imageFacts, error) {
	key := want.algorithm + " " + c.info.origin(location)
	unlock, err := c.reading.Lock(ctx, key)
	if err != nil {
		return imageFacts{}, err
	}
	defer unlock()
	c.slots <- struct{}{}
	defer func() { <-c.slots }()

	known, proof := c.recall(key), download.Version{}
	if known.url == location {
		proof = known.version
	}
	body, err := c.open(ctx, location, proof)
	if errors.Is(err, download.ErrUnchanged) {
		return known, nil
	} else if err != nil {
		return imageFacts{}, err
	}
	defer body.Close()
	// Behind a redirect or at another URL, the server cannot prove that the file is the
	// same. It will do that nothing speaks against it, and that the user expects it.
	if known.digest == want.value && known.version == body.Version && (body.Length < 0 || body.Length == known.length) {
		return known, nil
	}
	facts, err := readImage(body, want.algorithm, c.service.opts.MaxImageBytes)
	if facts.url = location; err == nil {
		c.note(key, facts)
	}
	return facts, err
}

func readImage(body *download.Body, algorithm string, limit int64) (imageFacts, error) {
	errTooLarge := fmt.Errorf("it is larger than the limit of %d bytes", limit)
	if body.Length > limit {
		return imageFacts{}, errTooLarge
	}
	var head bytes.Buffer
	digest := algorithms[algorithm]()
	length, err := io.Copy(io.MultiWriter(digest, &head), io.LimitReader(body, qcow2HeadBytes))
	if err == nil {
		var rest int64
		rest, err = io.Copy(digest, io.LimitReader(body, limit))
		length += rest
	}
	if length > limit {
		err = errTooLarge
	}
	return imageFacts{digest: hex.EncodeToString(digest.Sum(nil)), length: length, size: diskSize(head.Bytes(), length), version: body.Version}, err
}

// qcow2HeadBytes reaches to the end of the field that has the disk's size.
const qcow2HeadBytes = 32

func diskSize(head []byte, length int64) int64 {
	if len(head) == qcow2HeadBytes && bytes.HasPrefix(head, []byte("QFI\xfb")) {
		return int64(min(binary.BigEndian.Uint64(head[24:]), math.MaxInt64))
	}
	return length
}
