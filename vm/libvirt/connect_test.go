package libvirt_test

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/libvirt"
)

func TestConnectWaitsForADaemonThatIsStarting(t *testing.T) {
	dir, err := os.MkdirTemp("", "lv") //nolint:usetesting // A socket's path must be short.
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	socket := filepath.Join(dir, "sock")
	start := func(error) {
		listener, err := net.Listen("unix", socket)
		if err != nil {
			t.Fatal(err)
		}
		go func() {
			defer listener.Close()
			if conn, err := listener.Accept(); err == nil {
				defer conn.Close()
				_, _ = firstCall(conn) // It ends with the client.
			}
		}()
	}
	client, err := libvirt.Options{StartWait: time.Minute, Waiting: start}.Connect(t.Context(), "qemu+unix:///system?socket="+socket)
	if err != nil {
		t.Fatal(err)
	}
	client.Close()
}

func TestConnectGivesUpSoonerOnWhatWaitingRarelyCures(t *testing.T) {
	for socket, want := range map[string]time.Duration{"/no/such/socket": 15 * time.Second, "/dev/null/socket": 0} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			_, err := libvirt.Options{StartWait: time.Hour}.Connect(t.Context(), "qemu+unix:///system?socket="+socket)
			if took := time.Since(began); !errors.Is(err, vm.ErrUnavailable) || took != want {
				t.Errorf("%s: %v after %v", socket, err, took)
			}
		})
	}
}
