// Package porttest finds runs of free loopback ports for tests.
package porttest

import (
	"math/rand/v2"
	"net"
	"strconv"
	"testing"
)

// Length is the number of ports in a run.
const Length = 15

// Run returns the first of [Length] ports that are free for TCP and UDP. They
// lie below those that the kernel hands out, and a listener on the port before
// them keeps other tests away until cleanup runs.
func Run(cleanup func(func())) (first int, _ error) {
	const lowest, runs = 10000, 600
	var err error
	for range 100 {
		first = lowest + rand.IntN(runs)*(Length+1) + 1
		var guard net.Listener
		if guard, err = net.Listen("tcp", Address(first-1)); err != nil {
			continue
		}
		if err = probe(first); err == nil {
			cleanup(func() { guard.Close() })
			return first, nil
		}
		guard.Close()
	}
	return 0, err
}

// MustRun is [Run] for a test.
func MustRun(t testing.TB) (first int) {
	t.Helper()
	first, err := Run(t.Cleanup)
	if err != nil {
		t.Fatal(err)
	}
	return first
}

// Address returns the loopback address with a port.
func Address(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func probe(first int) error {
	for port := first; port < first+Length; port++ {
		tcp, err := net.Listen("tcp", Address(port))
		if err != nil {
			return err
		}
		tcp.Close()
		udp, err := net.ListenPacket("udp", Address(port))
		if err != nil {
			return err
		}
		udp.Close()
	}
	return nil
}
