package ramdisk

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"io"
	"strings"
)

const (
	// maxText is how far a text file is followed to either side of what is sought in it.
	maxText   = 16 << 10
	scanChunk = 64 << 10
)

// Scan implements [sim.Software]. ISO and FAT images hold their small files whole
// and uncompressed, so it looks for text and needs to know no file system.
func (*Service) Scan(volume io.Reader) (notes string, err error) {
	found, err := scan(volume)
	if err != nil || !found.found() {
		return "", err
	}
	encoded, err := json.Marshal(found)
	return string(encoded), err
}

// scan takes the last settings, since the boot loader's lie after the ramdisk itself.
func scan(volume io.Reader) (found settings, _ error) {
	var ca string
	buf := make([]byte, maxText+scanChunk+maxText)
	// buf[:filled] is read, and buf[:searched] is only there as context.
	for filled, searched := 0, 0; ; {
		n, err := fill(volume, buf[filled:])
		if err != nil {
			return settings{}, err
		}
		filled += n
		last, limit := filled < len(buf), filled
		if !last {
			limit -= maxText
		}
		for _, text := range textsWith("ipa-", buf[:filled], searched, limit) {
			if s := parseFile(string(text)); s.found() {
				found = s
			}
		}
		for _, text := range textsWith("-----BEGIN CERTIFICATE-----", buf[:filled], searched, limit) {
			if certificates := certificatesIn(text); certificates != "" {
				ca = certificates
			}
		}
		if last {
			if !found.Insecure {
				found.CA = ca
			}
			return found, nil
		}
		filled, searched = copy(buf, buf[limit-maxText:]), maxText
	}
}

// fill is io.ReadFull, except that it tells a short volume from a broken download.
func fill(r io.Reader, buf []byte) (n int, err error) {
	for n < len(buf) && err == nil {
		var more int
		more, err = r.Read(buf[n:])
		n += more
	}
	if err == io.EOF {
		return n, nil
	}
	return n, err
}

// textsWith returns the runs of text in which a marker begins within data[from:to].
func textsWith(marker string, data []byte, from, to int) (texts [][]byte) {
	for from < to {
		i := bytes.Index(data[from:min(to+len(marker)-1, len(data))], []byte(marker))
		if i < 0 {
			break
		}
		at := from + i
		start, end := at, at
		for start > max(at-maxText, 0) && isText(data[start-1]) {
			start--
		}
		for end < min(at+maxText, len(data)) && isText(data[end]) {
			end++
		}
		texts, from = append(texts, data[start:end]), end
	}
	return texts
}

func isText(b byte) bool { return b >= ' ' || b == '\t' || b == '\n' || b == '\r' }

// parseFile reads a boot loader's first entry that has settings, or a file with one to a line.
func parseFile(text string) settings {
	var single []string
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		words := strings.Fields(line)
		switch {
		case len(words) == 1:
			single = append(single, words[0])
		case len(words) > 1 && passesParameters(words[0]):
			if s := parseWords(line); s.found() {
				return s
			}
		}
	}
	return parseWords(strings.Join(single, " "))
}

// passesParameters knows the commands of GRUB and ISOLINUX.
func passesParameters(command string) bool {
	switch strings.ToLower(command) {
	case "linux", "linuxefi", "linux16", "$linux", "append", "kernel":
		return true
	}
	return false
}

func certificatesIn(text []byte) string {
	var all []byte
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			all = append(all, pem.EncodeToMemory(block)...)
		}
	}
	return string(all)
}
