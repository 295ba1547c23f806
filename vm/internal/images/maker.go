package images

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gofrs/flock"

	"github.com/vino-bmc/vino-bmc/internal/statefile"
)

// Maker identifies a process in the names of the volumes that it creates. No
// domain names a volume while it is being made, so only the name tells the
// servers that share a pool whose it is.
type Maker struct {
	id   string
	lock *flock.Flock // nil if the ID is this process's alone
}

// newMaker takes over the ID of an ended process that used dir, so that a
// restarted server knows its leftovers. Without a dir that it can write, it
// has a new ID, and those are removed later, as anyone else's are.
func newMaker(dir string) Maker {
	if dir != "" && statefile.MakeFolder(dir) == nil {
		for n := 0; ; n++ {
			lock := flock.New(filepath.Join(dir, fmt.Sprint("maker-", n)))
			if free, err := lock.TryLock(); err != nil {
				break
			} else if free {
				return Maker{id: storedID(lock.Path()), lock: lock}
			}
		}
	}
	return Maker{id: makerID(rand.Text())}
}

// storedID mixes in the file's place, so that a copied state directory gets another ID.
func storedID(file string) string {
	seed, _ := os.ReadFile(file) // Any failure here only makes the ID a new one.
	if len(seed) == 0 {
		seed = []byte(rand.Text())
		_ = os.WriteFile(file, seed, 0o600)
		_ = statefile.Share(file)
	}
	host, _ := os.Hostname()
	place, _ := filepath.Abs(file)
	return makerID(string(seed) + host + place)
}

func makerID(seed string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(seed))) }

// Close frees the ID for the next process.
func (m Maker) Close() {
	if m.lock != nil {
		m.lock.Close()
	}
}

// Name returns the name for a new volume.
func (m Maker) Name(prefix, unique string) string { return prefix + m.id + "-" + unique + ".img" }

// HasName tells that a file is named as [Maker.Name] does with a prefix. The
// suffix matters too: libvirt names a snapshot's overlay by replacing it.
func HasName(file, prefix string) bool {
	return strings.HasPrefix(path.Base(file), prefix) && strings.HasSuffix(file, ".img")
}

var madeBy = regexp.MustCompile(`-([0-9a-f]{12})-[a-z2-7]{16}\.img$`)

// foreign tells that a volume's name is that of another maker.
func (m Maker) foreign(name string) bool {
	match := madeBy.FindStringSubmatch(name)
	return match != nil && match[1] != m.id
}

// RandomID returns the unique part of a name.
func RandomID() string { return strings.ToLower(rand.Text()[:16]) }
