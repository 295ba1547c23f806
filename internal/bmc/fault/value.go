package fault

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// duration is written with its unit: a bare 500 could be seconds or milliseconds.
type duration time.Duration

func (d duration) String() string               { return time.Duration(d).String() }
func (d duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

func (d *duration) UnmarshalJSON(data []byte) error {
	parsed, err := time.ParseDuration(strings.ToLower(compact(data)))
	if err != nil {
		return errors.New("must be a time with its unit, such as 500ms, 2s or 1m30s")
	}
	if parsed < 0 || parsed > maxDelay {
		return fmt.Errorf("must be from 0s to %s", maxDelay)
	}
	*d = duration(parsed)
	return nil
}

// chance is a probability, written as a fraction of one or as a percentage.
type chance float64

func (c *chance) UnmarshalJSON(data []byte) error {
	text, percent := strings.CutSuffix(compact(data), "%")
	p, err := strconv.ParseFloat(text, 64)
	if percent {
		p /= 100
	}
	if valid := err == nil && p >= 0 && p <= 1; !valid {
		return errors.New("must be from 0 to 1, such as 0.25, or a percentage, such as 25%")
	}
	*c = chance(p)
	return nil
}

// compact returns a JSON string or number without quotes and spaces.
func compact(data []byte) string {
	return strings.ReplaceAll(strings.Trim(string(data), `"`), " ", "")
}

// words is a list, which may also be written as one string with commas.
type words []string

func (w *words) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) == nil {
		*w = strings.Fields(strings.ReplaceAll(one, ",", " "))
	} else if json.Unmarshal(data, (*[]string)(w)) != nil {
		return errors.New("must be a word or a list of words")
	}
	if slices.Contains(*w, "*") {
		*w = nil
	}
	return nil
}

// allow reports whether the list has the word, or is empty.
func (w words) allow(word string) bool { return len(w) == 0 || slices.Contains(w, word) }
