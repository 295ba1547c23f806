package libvirt_test

import (
	"context"
	"encoding/binary"
	"errors"
	"image/color"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/digitalocean/go-libvirt/socket"

	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/libvirt"
)

const (
	procOpen     = 1
	procAuthList = 66

	domainID = "11111111-1111-4111-8111-111111111111"
)

// call is a request that a daemon has received. Its header has the program,
// version, procedure, type, serial and status.
type call struct {
	conn   net.Conn
	header [6]uint32
}

func (c call) send(kind, status uint32, payload string) error {
	c.header[3], c.header[5] = kind, status
	words := append([]uint32{uint32(4 + 4*len(c.header) + len(payload))}, c.header[:]...)
	head, err := binary.Append(nil, binary.BigEndian, words)
	if err == nil {
		_, err = c.conn.Write(append(head, payload...))
	}
	return err
}

func (c call) answer() error { return c.send(socket.Reply, socket.StatusOK, "\x00\x00\x00\x00") }

// stream sends data, or ends the stream if there is none.
func (c call) stream(data string) error { return c.send(socket.Stream, socket.StatusContinue, data) }

// firstCall lets a client in, and returns what it asks first.
func firstCall(conn net.Conn) (call, error) {
	for {
		var packet struct {
			Length uint32
			Header [6]uint32
		}
		err := binary.Read(conn, binary.BigEndian, &packet)
		if err == nil {
			_, err = io.CopyN(io.Discard, conn, int64(packet.Length)-int64(binary.Size(packet)))
		}
		c := call{conn, packet.Header}
		if proc := c.header[2]; err != nil || proc != procAuthList && proc != procOpen {
			return c, err
		}
		if err := c.answer(); err != nil {
			return c, err
		}
	}
}

// stalledDaemon accepts connections, and leaves their calls to the test.
func stalledDaemon(t *testing.T) (*libvirt.Client, <-chan call) {
	t.Helper()
	dir, err := os.MkdirTemp("", "lv") //nolint:usetesting // A socket's path must be short.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	listener, err := net.Listen("unix", filepath.Join(dir, "sock"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	calls := make(chan call, 1)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			context.AfterFunc(t.Context(), func() { conn.Close() })
			go func() {
				if c, err := firstCall(conn); err == nil {
					calls <- c
				}
			}()
		}
	}()
	client, err := libvirt.Connect(t.Context(), "qemu+unix:///session?socket="+listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client, calls
}

func readWithin(conn net.Conn, limit time.Duration) error {
	if err := conn.SetReadDeadline(time.Now().Add(limit)); err != nil {
		return err
	}
	_, err := conn.Read(make([]byte, 1))
	return err
}

// libvirtd 9.0 can crash if its client leaves during one of these calls.
func TestAnAbandonedCallKeepsItsConnectionUntilTheAnswer(t *testing.T) {
	for name, begin := range map[string]func(context.Context, *libvirt.Client) error{
		"upload": func(ctx context.Context, c *libvirt.Client) error {
			return c.UploadVolume(ctx, "pool", "volume", strings.NewReader("image"))
		},
		"console": func(ctx context.Context, c *libvirt.Client) error {
			_, err := c.OpenConsole(ctx, domainID, false)
			return err
		},
		"screenshot": func(ctx context.Context, c *libvirt.Client) error {
			_, err := c.Screenshot(ctx, domainID)
			return err
		},
		"watch": func(ctx context.Context, c *libvirt.Client) error {
			_, err := c.Watch(ctx)
			return err
		},
	} {
		for ending, want := range map[string]error{"cancelled": context.Canceled, "closed": vm.ErrUnavailable} {
			t.Run(name+"/"+ending, func(t *testing.T) {
				t.Parallel()
				client, calls := stalledDaemon(t)
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				result := make(chan error, 1)
				go func() { result <- begin(ctx, client) }()
				pending := <-calls

				if ending == "closed" {
					client.Close()
				} else {
					cancel()
				}
				if err := <-result; !errors.Is(err, want) {
					t.Errorf("the call returned %v, want %v", err, want)
				}
				if err := pending.stream("not the answer"); err != nil {
					t.Fatal(err)
				}
				if err := readWithin(pending.conn, 50*time.Millisecond); !errors.Is(err, os.ErrDeadlineExceeded) {
					t.Fatalf("before the answer, the daemon read %v", err)
				}
				if err := pending.answer(); err != nil {
					t.Fatal(err)
				}
				if err := readWithin(pending.conn, time.Minute); !errors.Is(err, io.EOF) {
					t.Errorf("after the answer, the daemon read %v, want the end", err)
				}
			})
		}
	}
}

// streamEarly answers the next call as libvirtd now and then does: after the start of its stream.
func streamEarly(t *testing.T, calls <-chan call, early, late string) {
	t.Helper()
	var daemon sync.WaitGroup
	t.Cleanup(daemon.Wait)
	daemon.Go(func() {
		select {
		case c := <-calls:
			if err := errors.Join(c.stream(early), c.answer(), c.stream(late), c.stream("")); err != nil {
				t.Error(err)
			}
		case <-t.Context().Done():
		}
	})
}

func TestAScreenshotThatOvertakesTheAnswerIsWhole(t *testing.T) {
	client, calls := stalledDaemon(t)
	streamEarly(t, calls, "P6\n1 1\n255\n\x01", "\x02\x03")
	screen, err := client.Screenshot(t.Context(), domainID)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := screen.At(0, 0), (color.RGBA{R: 1, G: 2, B: 3, A: 0xFF}); got != want {
		t.Errorf("the pixel is %v, want %v", got, want)
	}
}

func TestConsoleOutputThatOvertakesTheAnswerIsKept(t *testing.T) {
	client, calls := stalledDaemon(t)
	streamEarly(t, calls, "log", "in: ")
	console, err := client.OpenConsole(t.Context(), domainID, false)
	if err != nil {
		t.Fatal(err)
	}
	defer console.Close()
	if got, err := io.ReadAll(console); string(got) != "login: " || err != nil {
		t.Errorf("the console printed %q, %v", got, err)
	}
}

func TestAnUploadFailsAtOnceThoughItsStreamEndsTwice(t *testing.T) {
	client, calls := stalledDaemon(t)
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	// A code, a domain and the message, and then the fields that are unset.
	failure := "\x00\x00\x00\x26\x00\x00\x00\x12\x00\x00\x00\x01\x00\x00\x00\x04full" + strings.Repeat("\x00", 64)
	for range 200 { // go-libvirt hangs only if the second end comes before the caller wakes.
		result := make(chan error, 1)
		go func() { result <- client.UploadVolume(ctx, "pool", "volume", strings.NewReader("image")) }()
		c := <-calls
		// What comes before the answer is delivered in one piece with it.
		if err := errors.Join(c.send(socket.Stream, socket.StatusError, failure), c.send(socket.Stream, socket.StatusOK, ""), c.answer()); err != nil {
			t.Fatal(err)
		}
		if err := <-result; err == nil || !strings.Contains(err.Error(), "full") {
			t.Fatalf("the upload returned %v", err)
		}
	}
}
