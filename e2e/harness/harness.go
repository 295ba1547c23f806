//go:build e2e

// Package harness starts the real components for the end-to-end suites. A
// component that is missing fails the test.
package harness

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// Patience is how long a test waits for anything. Emulated guests on a busy machine are slow.
const Patience = 3 * time.Minute

var root = sync.OnceValue(func() string {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		panic(err)
	}
	return filepath.Dir(string(goMod))
})

// Path returns the path of a file in the repository.
func Path(elem ...string) string { return filepath.Join(root(), filepath.Join(elem...)) }

// Rig returns the path of one of the scripts in e2e/rig.
func Rig(name string) string { return Path("e2e", "rig", name) }

var build = sync.OnceValues(func() (string, error) {
	binary := Path("bin", "vino-bmc")
	cmd := exec.Command("go", "build", "-o", binary, "./cmd/vino-bmc")
	cmd.Dir, cmd.Stderr = Path(), os.Stderr
	return binary, cmd.Run()
})

// Binary returns the path of vino-bmc, which it builds once.
func Binary(t testing.TB) string {
	t.Helper()
	binary, err := build()
	if err != nil {
		t.Fatalf("building vino-bmc: %v", err)
	}
	return binary
}

// Run runs a program that must succeed, and returns its standard output.
func Run(t testing.TB, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s%s", filepath.Base(program), strings.Join(args, " "), err, out, &stderr)
	}
	return string(out)
}

// Eventually waits until ok returns true. It is at most 2% late, so benchmarks can time it.
func Eventually(t testing.TB, what string, ok func() bool) {
	t.Helper()
	for began := time.Now(); !ok(); time.Sleep(min(time.Millisecond+time.Since(began)/50, 100*time.Millisecond)) {
		if time.Since(began) > Patience {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

// Output collects what a process prints, while tests read it.
type Output struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buf.Write(p)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buf.String()
}
