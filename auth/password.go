package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"runtime"
	"strings"
	"sync/atomic"

	"golang.org/x/crypto/bcrypt"
)

// maxWaiting bounds the requests queued for one hash.
const maxWaiting = 256

// A digest is a fast keyed hash of a password. It never leaves memory.
type digest [sha256.Size]byte

func (d *digest) equal(other *digest) bool {
	return d != nil && subtle.ConstantTimeCompare(d[:], other[:]) == 1
}

// A secret is one password. A hash has a single right password, so once that
// has been seen, right and wrong ones alike are judged without bcrypt. A new
// password is a new secret, which is how the old one is forgotten.
type secret struct {
	hash  string // empty if the password was given in the clear
	right atomic.Pointer[digest]

	// Checks take turns, so that identical ones in flight cost one bcrypt, and
	// guesses at one account hold one place in the queue for a processor.
	turn      chan struct{}
	waiting   atomic.Int32
	lastWrong *digest // guarded by turn
}

func hashedSecret(hash string) *secret {
	return &secret{hash: hash, turn: make(chan struct{}, 1)}
}

// A checker compares passwords with secrets, and keeps bcrypt to half of the
// processors.
type checker struct {
	key   [16]byte
	slots chan struct{}
}

func newChecker() *checker {
	c := &checker{slots: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2))}
	rand.Read(c.key[:])
	return c
}

func (c *checker) digest(password string) digest {
	buf := make([]byte, 0, 128)
	return sha256.Sum256(append(append(buf, c.key[:]...), password...))
}

func (c *checker) plainSecret(password string) *secret {
	s, d := &secret{}, c.digest(password)
	s.right.Store(&d)
	return s
}

// newSecret hashes a password.
func (c *checker) newSecret(password string, cost int) (*secret, error) {
	c.slots <- struct{}{}
	defer func() { <-c.slots }()
	hash, err := bcrypt.GenerateFromPassword([]byte(password), cost)
	if err != nil {
		return nil, err
	}
	s, d := hashedSecret(string(hash)), c.digest(password)
	s.right.Store(&d)
	return s, nil
}

// check reports whether the password matches one of the secrets.
func (c *checker) check(ctx context.Context, secrets []*secret, password string) (bool, error) {
	for _, s := range secrets {
		if ok, err := c.matches(ctx, s, password); ok || err != nil {
			return ok, err
		}
	}
	return false, nil
}

func (c *checker) matches(ctx context.Context, s *secret, password string) (bool, error) {
	if s.hash != "" {
		// bcrypt ignores what follows 72 bytes, and takes "a\x00a" for "a".
		// Rule both out, so that one digest stands for all that it accepts.
		password = password[:min(len(password), MaxPasswordLength)]
		if strings.ContainsRune(password, 0) {
			return false, nil
		}
	}
	d := c.digest(password)
	if right := s.right.Load(); right != nil {
		return right.equal(&d), nil
	}
	return c.compare(ctx, s, password, d)
}

// compare waits for its turn at bcrypt.
func (c *checker) compare(ctx context.Context, s *secret, password string, d digest) (bool, error) {
	defer s.waiting.Add(-1)
	if s.waiting.Add(1) > maxWaiting {
		return false, ErrBusy
	}
	if err := acquire(ctx, s.turn); err != nil {
		return false, err
	}
	defer func() { <-s.turn }()
	if right := s.right.Load(); right != nil || s.lastWrong.equal(&d) {
		return right.equal(&d), nil
	}
	if err := acquire(ctx, c.slots); err != nil {
		return false, err
	}
	defer func() { <-c.slots }()
	ok := bcrypt.CompareHashAndPassword([]byte(s.hash), []byte(password)) == nil
	if ok {
		s.right.Store(&d)
	} else {
		s.lastWrong = &d
	}
	return ok, nil
}

func acquire(ctx context.Context, semaphore chan<- struct{}) error {
	select {
	case semaphore <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
