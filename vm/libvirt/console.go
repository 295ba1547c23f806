package libvirt

import (
	"context"
	"io"
	"sync"

	golibvirt "github.com/digitalocean/go-libvirt"
)

// console is a serial port on a connection of its own.
type console struct {
	*io.PipeReader
	input *io.PipeWriter
	drop  func()
}

// OpenConsole implements [vm.Domains].
func (c *Client) OpenConsole(ctx context.Context, id string, force bool) (io.ReadWriteCloser, error) {
	domain, err := domainRef(id)
	if err != nil {
		return nil, err
	}
	var flags golibvirt.DomainConsoleFlags
	if force {
		flags = golibvirt.DomainConsoleForce
	}
	conn, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}
	outputReader, output := io.Pipe()
	inputReader, input := io.Pipe()
	port := &console{PipeReader: outputReader, input: input, drop: func() { c.drop(conn) }}

	// go-libvirt first reads our input when the daemon has accepted the call.
	opened := make(chan error, 2)
	source := &firstRead{Reader: inputReader, notify: func() { opened <- nil }}
	go func() {
		opened <- conn.attach(context.WithoutCancel(ctx), func(l *golibvirt.Libvirt) error {
			return l.DomainOpenConsoleBidirectional(domain, nil, source, lossy{output}, uint32(flags))
		})
		output.Close()
		inputReader.Close()
		port.drop()
	}()

	opening, cancel := c.deadline(ctx, quickCall)
	defer cancel()
	select {
	case err = <-opened:
	case <-opening.Done():
		err = context.Cause(opening)
	}
	if err != nil {
		port.Close()
		return nil, err
	}
	return port, nil
}

func (c *console) Write(p []byte) (int, error) { return c.input.Write(p) }

func (c *console) Close() error {
	c.drop()
	c.input.Close()
	return c.PipeReader.Close()
}

type firstRead struct {
	io.Reader
	once   sync.Once
	notify func()
}

func (r *firstRead) Read(p []byte) (int, error) {
	r.once.Do(r.notify)
	return r.Reader.Read(p)
}

// lossy hides write errors: go-libvirt can deadlock if it leaves a stream
// while data is still arriving.
type lossy struct{ w io.Writer }

func (l lossy) Write(p []byte) (int, error) {
	_, _ = l.w.Write(p)
	return len(p), nil
}
