package libvirt

import (
	"bytes"
	"image/color"
	"testing"
)

// The first pixel is white space, which must not pass for part of the header.
const twoPixels = "P6\n2 1\n255\n\n \t\x01\x02\x03"

func TestDecodePPM(t *testing.T) {
	screen, err := decodePPM(bytes.NewBufferString(twoPixels))
	if err != nil || screen.At(0, 0) != (color.RGBA{'\n', ' ', '\t', 255}) || screen.At(1, 0) != (color.RGBA{1, 2, 3, 255}) {
		t.Errorf("got %v, %v", screen, err)
	}
}

func FuzzDecodePPM(f *testing.F) {
	f.Add([]byte(twoPixels))
	f.Add([]byte("P6\n16384 16384\n255\n"))
	f.Fuzz(func(t *testing.T, file []byte) {
		if screen, err := decodePPM(bytes.NewBuffer(file)); err == nil && 3*screen.Bounds().Dx()*screen.Bounds().Dy() > len(file) {
			t.Errorf("%v from %d bytes", screen.Bounds(), len(file))
		}
	})
}
