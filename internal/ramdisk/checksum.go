package ramdisk

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"path"
	"slices"
	"strings"
)

var algorithms = map[string]func() hash.Hash{
	"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
}

// checksum is what an image should hash to, in lower case.
type checksum struct{ algorithm, value string }

// newChecksum tells a missing algorithm by the value's length.
func newChecksum(algorithm, value string) (checksum, error) {
	sum := checksum{strings.ToLower(algorithm), strings.ToLower(strings.TrimSpace(value))}
	if sum.value == "" {
		return sum, errors.New("the image has no checksum")
	}
	for name, newHash := range algorithms {
		if name == sum.algorithm || sum.algorithm == "" && hex.EncodedLen(newHash().Size()) == len(sum.value) {
			sum.algorithm = name
			return sum, nil
		}
	}
	if sum.algorithm == "" {
		return sum, errors.New("the checksum's length fits no known algorithm")
	}
	return sum, fmt.Errorf("%.40q is not a known algorithm for a checksum", algorithm)
}

// findChecksum reads a file as sha256sum writes it, with or without --tag, or
// one that has nothing but a checksum.
func findChecksum(file, imageName string) (value string, ok bool) {
	file = strings.TrimSpace(strings.TrimPrefix(file, "\uFEFF"))
	if isHex(file) {
		return file, true
	}
	for line := range strings.Lines(file) {
		words := strings.Fields(line)
		if len(words) < 2 {
			continue
		}
		value, name := words[0], strings.TrimPrefix(strings.Join(words[1:], " "), "*")
		if i := slices.Index(words, "="); i == len(words)-2 && i > 1 {
			value, name = words[i+1], strings.Trim(strings.Join(words[1:i], " "), "()")
		}
		if isHex(value) && path.Base(name) == imageName {
			return value, true
		}
	}
	return "", false
}

func isHex(text string) bool {
	_, err := hex.DecodeString(text)
	return err == nil && text != ""
}
