package libvirt

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"

	golibvirt "github.com/digitalocean/go-libvirt"
)

const maxScreenSide = 16384

// Screenshot implements [vm.Domains].
func (c *Client) Screenshot(ctx context.Context, id string) (image.Image, error) {
	domain, err := domainRef(id)
	if err != nil {
		return nil, err
	}
	ctx, cancel := c.deadline(ctx, quickCall)
	defer cancel()
	if err := c.awaitJob(ctx, domain); err != nil {
		return nil, err
	}
	// go-libvirt never finishes the stream, so the connection cannot be used again.
	conn, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}
	defer c.drop(conn)

	var file bytes.Buffer
	err = conn.attach(ctx, func(l *golibvirt.Libvirt) error {
		// It also looks for the media type in the wrong packet, and fails after the image.
		if _, err := l.DomainScreenshot(domain, &file, 0, 0); hasReply(err) || file.Len() == 0 {
			return err
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(file.Bytes(), []byte("P6")) {
		return decodePPM(&file)
	}
	return png.Decode(&file)
}

// decodePPM reads the format that QEMU wrote before it learnt PNG.
func decodePPM(file *bytes.Buffer) (image.Image, error) {
	var width, height int
	if _, err := fmt.Fscanf(file, "P6\n%d %d\n255\n", &width, &height); err != nil {
		return nil, fmt.Errorf("reading the screenshot's header: %w", err)
	}
	if width < 1 || height < 1 || width > maxScreenSide || height > maxScreenSide {
		return nil, errors.New("the screenshot has an impossible size")
	}
	rgb := file.Bytes()
	if len(rgb) < 3*width*height {
		return nil, io.ErrUnexpectedEOF
	}
	screen := image.NewRGBA(image.Rect(0, 0, width, height))
	for i := range width * height {
		copy(screen.Pix[4*i:], rgb[3*i:3*i+3])
		screen.Pix[4*i+3] = 0xFF
	}
	return screen, nil
}
