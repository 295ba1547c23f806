package vbmc

import (
	"fmt"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/textfile"
)

const maxFileBytes = 1 << 20

// ini holds values by section and key, as Python's configparser reads them:
// quotes and a # after a value are part of it.
type ini map[string]map[string]string

// get falls back on [DEFAULT], from which every section inherits.
func (f ini) get(section, key string) string {
	if value, ok := f[section][key]; ok {
		return value
	}
	return f["DEFAULT"][key]
}

func readINI(path string) (ini, error) {
	text, err := textfile.ReadFile(path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	f, err := parseINI(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// parseINI quotes no line in its errors, since that may hold a password.
func parseINI(text string) (ini, error) {
	f := ini{}
	var section map[string]string
	key, keyIndent := "", 0
	for n, raw := range strings.Split(text, "\n") {
		line := strings.ReplaceAll(strings.TrimSpace(raw), "%%", "%")
		indent := len(raw) - len(strings.TrimLeft(raw, " \t"))
		end, delimiter := strings.LastIndex(line, "]"), strings.IndexAny(line, "=:")
		switch {
		case line == "" || line[0] == '#' || line[0] == ';':
		case key != "" && indent > keyIndent:
			section[key] = strings.TrimSpace(section[key] + "\n" + line)
		case line[0] == '[' && end > 0:
			name := line[1:end]
			if f[name] == nil {
				f[name] = map[string]string{}
			}
			section, key = f[name], ""
		case section == nil:
			return nil, fmt.Errorf("line %d comes before any [section]", n+1)
		case delimiter < 1:
			return nil, fmt.Errorf("line %d is not of the form key = value", n+1)
		default:
			key, keyIndent = strings.ToLower(strings.TrimSpace(line[:delimiter])), indent
			section[key] = strings.TrimSpace(line[delimiter+1:])
		}
	}
	return f, nil
}

func iniLine(key, value string) string {
	return key + " = " + strings.ReplaceAll(value, "%", "%%") + "\n"
}

func parseBool(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, true
	case "false", "no", "off", "0", "":
		return false, true
	}
	return false, false
}
