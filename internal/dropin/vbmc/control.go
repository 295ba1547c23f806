package vbmc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

const (
	socketName = ".vbmcd.sock"
	// commandTime bounds the daemon's wait for libvirt during one command.
	commandTime = 30 * time.Second
)

// Request is a command of vbmc.
type Request struct {
	// Verb is add, delete, start, stop, list or show.
	Verb   string
	Names  []string
	Config Config // of add
}

type response struct {
	Table Table
	Error string
}

// withSocketPath calls use with a path to the control socket. Such a path holds
// about a hundred bytes, so a long directory goes by its descriptor.
func withSocketPath[T any](dir string, use func(path string) (T, error)) (result T, err error) {
	if path := filepath.Join(dir, socketName); len(path) < len(syscall.RawSockaddrUnix{}.Path) {
		return use(path)
	}
	f, err := os.Open(dir)
	if err != nil {
		return result, err
	}
	defer f.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", f.Fd(), socketName))
}

// controlListener removes its socket by the real path.
type controlListener struct {
	*net.UnixListener
	path string
}

func (l controlListener) Close() error {
	return errors.Join(os.Remove(l.path), l.UnixListener.Close())
}

// listenControl needs the directory's lock, since it replaces a socket that a crash has left.
func listenControl(dir string) (net.Listener, error) {
	path := filepath.Join(dir, socketName)
	os.Remove(path)
	defer syscall.Umask(syscall.Umask(0o077)) // A chmod would leave a moment for others to connect.
	listener, err := withSocketPath(dir, func(path string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: path})
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	return controlListener{listener, path}, nil
}

func (d *daemon) acceptCommands(ctx context.Context, listener net.Listener) {
	var clients sync.WaitGroup
	defer clients.Wait()
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(time.Second) // Descriptors have run out.
			continue
		}
		clients.Go(func() { d.answer(ctx, conn) })
	}
}

func (d *daemon) answer(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	var request Request
	if json.NewDecoder(io.LimitReader(conn, maxFileBytes)).Decode(&request) != nil {
		return
	}
	table, err := d.run(ctx, request)
	reply := response{Table: table}
	if err != nil {
		reply.Error = err.Error()
	}
	_ = json.NewEncoder(conn).Encode(reply) // A client that left needs no answer.
}

// Send has the daemon run a command. The table is empty but for list and show.
func Send(ctx context.Context, s Settings, request Request) (Table, error) {
	conn, err := dial(ctx, s)
	if err != nil {
		return Table{}, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	var reply response
	decoder := json.NewDecoder(conn)
	decoder.UseNumber()
	if err = conn.SetDeadline(time.Now().Add(4 * commandTime)); err == nil {
		err = json.NewEncoder(conn).Encode(request)
	}
	if err == nil {
		err = decoder.Decode(&reply)
	}
	if err != nil {
		return Table{}, fmt.Errorf("vbmcd did not answer: %w", err)
	}
	if reply.Error != "" {
		return Table{}, errors.New(reply.Error)
	}
	return reply.Table, nil
}

// dial waits, since installers run vbmc as soon as they have started vbmcd.
func dial(ctx context.Context, s Settings) (net.Conn, error) {
	for deadline := time.Now().Add(s.DaemonWait); ; time.Sleep(50 * time.Millisecond) {
		conn, err := withSocketPath(s.ConfigDir, func(path string) (net.Conn, error) { return net.Dial("unix", path) })
		switch {
		case err == nil:
			return conn, nil
		case errors.Is(err, fs.ErrPermission):
			return nil, fmt.Errorf("%w; run vbmc as the user that runs vbmcd", err)
		case ctx.Err() != nil || time.Now().After(deadline):
			return nil, fmt.Errorf("no vbmcd is running for %s: %w", s.ConfigDir, err)
		}
	}
}
