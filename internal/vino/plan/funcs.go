package plan

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
)

// templateFuncs is Sprig without the functions that read the environment, the
// network or the clock, that are random, or that are slow by design. The same
// Vino must always give the same Secrets.
func templateFuncs() template.FuncMap {
	funcs := sprig.HermeticTxtFuncMap()
	for name := range strings.FieldsSeq(`ago durationRound shuffle randInt bcrypt htpasswd derivePassword
		encryptAES buildCustomCert genPrivateKey genCA genCAWithKey genSelfSignedCert
		genSelfSignedCertWithKey genSignedCert genSignedCertWithKey`) {
		delete(funcs, name)
	}
	// Sprig's versions of these two return their items in random order.
	funcs["keys"] = func(dicts ...map[string]any) (keys []string) {
		for _, dict := range dicts {
			keys = append(keys, slices.Sorted(maps.Keys(dict))...)
		}
		return keys
	}
	funcs["values"] = func(dict map[string]any) (values []any) {
		for _, key := range slices.Sorted(maps.Keys(dict)) {
			values = append(values, dict[key])
		}
		return values
	}
	// The built-ins that make strings are named again so that they are guarded too.
	maps.Copy(funcs, template.FuncMap{
		"print": fmt.Sprint, "println": fmt.Sprintln, "printf": fmt.Sprintf,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
	})
	return funcs
}

// estimate predicts a call's time or the size of its result from its arguments.
type estimate func(args []reflect.Value) float64

// effortOf is nil for a function whose time is linear in its arguments. The
// others could run for minutes, and no call can be interrupted.
func effortOf(name string) estimate {
	switch name = strings.ToLower(strings.TrimPrefix(name, "must")); {
	case name == "uniq":
		return compared
	case name == "without" || name == "trimall":
		return product(0, 1)
	case strings.HasPrefix(name, "regex") && name != "regexquotemeta":
		return matched
	}
	return nil
}

// compared is the effort of comparing each item of a list with every other.
func compared(args []reflect.Value) float64 {
	if list := args[0].Elem(); list.Kind() == reflect.Slice {
		return float64(list.Len()) * magnitude(list)
	}
	return 0
}

// matched allows for counted repeats, each of which can make a pattern a thousand times as long.
func matched(args []reflect.Value) float64 {
	pattern := args[0].String()
	return float64(len(pattern)+1000*strings.Count(pattern, "{")) * magnitude(args[1])
}

// growth estimates the result's size for each function that can build a huge value
// from small arguments. Measuring afterwards would be too late, as the memory would be
// spent.
var growth = map[string]estimate{
	"repeat":  product(0, 1),
	"indent":  indented,
	"nindent": indented,
	"until":   product(0),
	"untilStep": func(args []reflect.Value) float64 {
		return magnitude(args[0]) + magnitude(args[1]) + magnitude(args[2])
	},
	"seq": func(args []reflect.Value) (sum float64) {
		for _, arg := range args[0].Seq2() {
			sum += magnitude(arg)
		}
		return sum
	},
	"join":                       product(0, 1),
	"replace":                    product(1, 2),
	"wrapWith":                   product(1, 2),
	"regexReplaceAll":            product(1, 2),
	"mustRegexReplaceAll":        product(1, 2),
	"regexReplaceAllLiteral":     product(1, 2),
	"mustRegexReplaceAllLiteral": product(1, 2),
	"printf":                     formatted,
}

// magnitude is a number's value, or the size of anything else.
func magnitude(v reflect.Value) float64 {
	if v.CanInt() {
		return math.Abs(float64(v.Int()))
	}
	return float64(weigh(v, maxNesting, maxTemplate))
}

func product(indexes ...int) estimate {
	return func(args []reflect.Value) float64 {
		result := 1.0
		for _, i := range indexes {
			result *= magnitude(args[i])
		}
		return result
	}
}

func indented(args []reflect.Value) float64 {
	return magnitude(args[0]) * float64(1+strings.Count(args[1].String(), "\n"))
}

var formatFlags = regexp.MustCompile(`%[^a-zA-Z%]*`)

// formatted assumes that each verb prints every argument, and pads each byte.
func formatted(args []reflect.Value) (size float64) {
	given := magnitude(args[1])
	for _, flags := range formatFlags.FindAllString(args[0].String(), -1) {
		width := 1.0
		if strings.Contains(flags, "*") {
			width = 1e6 // the most that fmt accepts
		}
		for digits := range strings.FieldsFuncSeq(flags, func(r rune) bool { return r < '0' || r > '9' }) {
			n, _ := strconv.ParseFloat(digits, 64)
			width += n
		}
		size += width * given
	}
	return size
}
