package ramdisk

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

const grub = "set default=0\nmenuentry \"boot\" {\nlinux /vmlinuz nofb ipa-api-url=http://a ipa-agent-token=t ipa-insecure=1 --\n}\n"

var fromGRUB = settings{API: "http://a", Token: "t", trust: trust{Insecure: true}}

var scanned = map[string]settings{
	grub: fromGRUB,
	"default boot\r\nAPPEND initrd=/i ipa-inspection-callback-url=http://b/v1?x=y BOOTIF=01-52-54-00-AA-00-02 --": {
		Inspection: "http://b/v1?x=y", BootMAC: "52:54:00:aa:00:02",
	},
	"\uFEFFipa-api-url=http://a\r\nipa-insecure=True\r\nipa-agent-token=t":           fromGRUB,
	"linuxefi /k \"ipa-api-url=http://old\" ipa-api-url='http://a' ipa-insecure=0":   {API: "http://a"},
	"# linux /k ipa-api-url=http://old\n" + grub + "linux /k ipa-api-url=http://new": fromGRUB,
	"linux /k ipa-api-url=http://old\x00" + grub:                                     fromGRUB,
	grub + "\x00help: pass ipa-api-url=URL to the kernel":                            fromGRUB,
	"linux /k ipa-debug=1 not-ipa-api-url=http://a ipa-api-url=":                     {},
	"": {},
}

func TestScan(t *testing.T) {
	for text, want := range scanned {
		if got, err := scan(strings.NewReader(text)); got != want || err != nil {
			t.Errorf("%q: got %+v, %v; want %+v", text, got, err, want)
		}
	}
	broken := io.MultiReader(strings.NewReader(grub), iotest.ErrReader(io.ErrUnexpectedEOF))
	if _, err := scan(broken); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a broken download gave %v", err)
	}
}

func TestScanFindsAFileAcrossItsChunks(t *testing.T) {
	noise := make([]byte, 3*scanChunk)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for _, edge := range []int{maxText + scanChunk, 2*maxText + scanChunk, maxText + 2*scanChunk, len(noise) - 1} {
		for at := edge - len(grub) - 1; at <= edge; at += 3 {
			image := slices.Concat(noise[:at], []byte("\x00"+grub+"\x00"), noise[at:])
			if got, err := scan(iotest.HalfReader(bytes.NewReader(image))); got != fromGRUB || err != nil {
				t.Fatalf("at %d: got %+v, %v", at, got, err)
			}
		}
	}
}

// FuzzScan checks that nothing before a boot loader's file hides it.
func FuzzScan(f *testing.F) {
	for text := range scanned {
		f.Add([]byte(text), uint32(scanChunk))
	}
	f.Add([]byte("-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"), uint32(0))
	f.Fuzz(func(t *testing.T, data []byte, padding uint32) {
		image := slices.Concat(make([]byte, padding%(2*scanChunk)), data)
		alone, err := scan(bytes.NewReader(image))
		if err != nil || !bytes.Contains(data, []byte(alone.API)) || !bytes.Contains(data, []byte(alone.Token)) {
			t.Errorf("got %+v, %v", alone, err)
		}
		got, err := scan(bytes.NewReader(append(image, "\x00"+grub...)))
		if got.CA = ""; got != fromGRUB || err != nil {
			t.Errorf("the last file reads %+v, %v", got, err)
		}
	})
}

func FuzzScript(f *testing.F) {
	f.Add("#!ipxe\ngoto deploy\n:deploy\nkernel /k ipa-api-url=http://a || goto retry\n")
	f.Add(":loop\ngoto loop")
	f.Fuzz(func(t *testing.T, script string) {
		if s := parseScript(script); !strings.Contains(script, s.API) || s.found() && !strings.Contains(script, "kernel") {
			t.Errorf("got %+v", s)
		}
	})
}

func FuzzChecksumFile(f *testing.F) {
	f.Add("00ff  a.img\nMD5 (b.img) = 00aa\n= =", "b.img")
	f.Fuzz(func(t *testing.T, file, name string) {
		if value, ok := findChecksum(file, name); ok != isHex(value) || !strings.Contains(file, value) {
			t.Errorf("got %q, %v", value, ok)
		}
	})
}

func FuzzHint(f *testing.F) {
	f.Add("/dev/vda", "<or> a <or> b")
	f.Add("40", ">= 4")
	f.Fuzz(func(t *testing.T, value, expression string) {
		matches(value, expression)
		if value = strings.TrimSpace(value); !matches(value, "s== "+value) || matches(value, "s!= "+value) {
			t.Errorf("%q does not equal itself", value)
		}
	})
}

func TestPace(t *testing.T) {
	beats := func(p pace, answered bool) (pauses []time.Duration) {
		p.shortest = defaultPause
		for p.soon(); len(pauses) < 6; {
			pauses = append(pauses, p.beaten(answered))
		}
		return pauses
	}
	for want, got := range map[string][]time.Duration{
		"[4s 8s 16s 32s 1m4s 1m40s]": beats(pace{}, true),
		"[4s 8s 16s 20s 20s 20s]":    beats(pace{longest: 20 * time.Second}, true),
		"[4s 8s 8s 8s 8s 8s]":        beats(pace{unread: true}, true),
		"[4s 8s 16s 30s 30s 30s]":    beats(pace{unread: true, longest: 30 * time.Second}, false),
	} {
		if fmt.Sprint(got) != want {
			t.Errorf("the pauses are %v, want %s", got, want)
		}
	}
	p := pace{shortest: defaultPause}
	for try := 1; try < 20; try++ {
		least, most := 2*time.Second, 10*time.Second
		if try > 10 {
			least, most = 54*time.Second, time.Minute
		}
		if pause := p.missed(); pause < least || pause > most {
			t.Errorf("the pause after miss %d is %v", try, pause)
		}
	}
}
