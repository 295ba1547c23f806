package sim

import (
	"context"
	"fmt"
	"image"
	"image/color"
	"io"
	"strings"
	"sync"

	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"

	"github.com/vino-bmc/vino-bmc/vm"
)

// banner is what a simulated guest has shown since it booted.
func (d *domain) banner() string {
	boot, firmware := d.guest.boot, "BIOS"
	if boot.UEFI {
		firmware = "UEFI"
	}
	result := fmt.Sprintf("Booted from %s (%s).", boot.Kind, boot.Device)
	if boot.Kind == vm.TargetNone {
		result = "No bootable device."
	} else if boot.Installed != "" {
		result += "\r\nRunning " + boot.Installed + "."
	}
	return fmt.Sprintf("%s: simulated %s machine, boot %d\r\n%s\r\n%s", d.name, firmware, boot.Count, result, strings.Join(d.guest.lines, ""))
}

// Screenshot implements [vm.Domains].
func (h *Host) Screenshot(ctx context.Context, uuid string) (image.Image, error) {
	text, err := onDomain(ctx, h, "Screenshot", uuid, func(d *domain) (string, error) { return d.banner(), d.mustRun() })
	if err != nil {
		return nil, err
	}
	screen := image.NewGray(image.Rect(0, 0, 640, 400))
	pen := font.Drawer{Dst: screen, Src: image.NewUniform(color.Gray{Y: 0xC0}), Face: basicfont.Face7x13}
	for row, line := range strings.Split(text, "\r\n") {
		pen.Dot = fixed.P(8, 20+16*row)
		pen.DrawString(line)
	}
	return screen, nil
}

// OpenConsole implements [vm.Domains]. The guest prints its banner and echoes input.
func (h *Host) OpenConsole(ctx context.Context, uuid string, force bool) (io.ReadWriteCloser, error) {
	return onDomain(ctx, h, "OpenConsole", uuid, func(d *domain) (io.ReadWriteCloser, error) {
		if err := d.mustRun(); err != nil {
			return nil, err
		}
		if c := d.guest.console; c != nil && c.isOpen() && !force {
			return nil, fmt.Errorf("%w: the console of %s is in use", vm.ErrConflict, d.name)
		}
		d.guest.hangUp()
		d.guest.console = &console{output: make(chan byte, 4096), closed: make(chan struct{})}
		d.guest.print(d.banner())
		return d.guest.console, nil
	})
}

func (g *guest) print(text string) {
	if g.console != nil {
		g.console.send(text)
	}
}

func (g *guest) hangUp() {
	if g.console != nil {
		g.console.Close()
		g.console = nil
	}
}

// console is a serial line: what nobody reads in time is lost.
type console struct {
	sending sync.Mutex // keeps each text whole
	output  chan byte
	closed  chan struct{}
	once    sync.Once
}

func (c *console) send(text string) {
	c.sending.Lock()
	defer c.sending.Unlock()
	for i := range len(text) {
		select {
		case c.output <- text[i]:
		default:
		}
	}
}

func (c *console) Read(p []byte) (n int, err error) {
	for ; n < len(p) && (n == 0 || len(c.output) > 0); n++ {
		select {
		case p[n] = <-c.output:
		case <-c.closed:
			return n, io.EOF
		}
	}
	return n, nil
}

func (c *console) Write(p []byte) (int, error) {
	if !c.isOpen() {
		return 0, io.ErrClosedPipe
	}
	c.send(strings.ReplaceAll(string(p), "\r", "\r\n"))
	return len(p), nil
}

func (c *console) isOpen() bool {
	select {
	case <-c.closed:
		return false
	default:
		return true
	}
}

func (c *console) Close() error {
	c.once.Do(func() { close(c.closed) })
	return nil
}
