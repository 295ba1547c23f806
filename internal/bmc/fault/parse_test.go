package fault_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/bmc/fault"
)

const oneRule = `[{"system":"sim-0","method":["GET","PATCH"],"probability":0.25,"delay":"1.5s","drop":"after"}]`

var spellings = []string{
	oneRule,
	`{"version": 1, "rules": ` + oneRule + `}`,
	"\ufeff# rules\r\n---\r\n---\r\nsystem: sim-0\r\nmethod: get, Patch\r\nprobability: 25 %\r\ndelay: 1500 MS\r\ndrop: After\r\n",
	"rules:\n- system: /redfish/v1/Systems/sim-0\n  method: [GET, PATCH]\n  probability: '.25'\n  delay: 1.5s\n  drop: after\n  count:\n",
	"{\n\t\"system\": \"sim-0\",\n\t\"method\": \"GET PATCH\",\n\t\"probability\": 25e-2,\n\t\"delay\": \"1.5s\",\n\t\"drop\": \"after\"\n}",
	`{"system": "\/redfish\/v1\/Systems\/sim-0", "method": ["GET", "PATCH"], "probability": 0.25, "delay": "1.5s", "drop": "after"}`,
}

func TestSpellingsOfOneRule(t *testing.T) {
	for _, text := range spellings {
		rules, err := fault.Parse(strings.NewReader(text), "f")
		if got := string(must(json.Marshal(rules))); got != oneRule {
			t.Errorf("%q gives %s, %v", text, got, err)
		}
	}
}

var mistakes = map[string]string{
	"rules:\n- status: 500\n- status: 99":            "f:3: rules[1].status: 99 is not from 200 to 599",
	"MessageId: InternalError":                       "did you mean messageId?",
	"staus: 500":                                     "f:1: staus: unknown field",
	"system: sim-0":                                  "the rule does nothing",
	"delay: 500":                                     "must be a time with its unit",
	"delay: 2h":                                      "must be from 0s to 1h",
	"{status: 500, probability: 25}":                 "must be from 0 to 1",
	"{status: 500, count: 0}":                        "count: must be 1 or more",
	"{status: 500, seed: 1}":                         "needs a probability",
	"{status: 500, every: 2, probability: 0.5}":      "cannot go with probability",
	"{status: 500, drop: after}":                     "cannot go with drop",
	"{status: 500, method: FETCH}":                   `"FETCH" is not one of`,
	"{status: 500, path: Systems}":                   "must start with /redfish or *",
	"{status: 500, path: '/redfish/.*(a|b)'}":        "only wildcard",
	"{status: 200, message: fine}":                   "must be 400 or more",
	"{status: 500, messageId: two words}":            "must look like",
	"{drop: true}":                                   "is not one of [before after]",
	"{ignorePower: true, method: GET}":               "leaves out POST",
	"{ignorePower: true, delay: 1s}":                 "write two rules",
	"hang: true":                                     "need a step, or a ramdisk",
	"{ramdisk: kernel, hang: true}":                  "is not one of [boot inspection heartbeat step]",
	"ramdisk: boot":                                  "does nothing to the ramdisk",
	"{ramdisk: boot, step: write_image, hang: true}": "cannot go with ramdisk: boot",
	"{step: write_image, hang: true, fail: oops}":    "cannot go with hang",
	"{ramdisk: heartbeat, status: 500}":              "can only delay, fail or hang",
	"{scenario: bad-disk, user: admin}":              "matches by system and step",
	"{scenario: calm}":                               "is not one of the scenarios",
	"{scenario: busy, count: 1}":                     "goes only with system and user",
	"{version: 2, rules: []}":                        "reads version 1",
	"status: 500\nstatus: 503":                       "is given twice",
	"path: */Reset":                                  "starts with * needs quotes",
	"{status: 500":                                   "neither YAML nor JSON",
	"flaky":                                          "must be a mapping",
	"&a [*a]":                                        "expands to more than",
}

func TestMistakesAreNamed(t *testing.T) {
	check := func(text, want string) {
		if rules, err := fault.Parse(strings.NewReader(text), "f"); err == nil || rules != nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want an error with %q", text, err, want)
		}
	}
	for text, want := range mistakes {
		check(text, want)
	}
	check(strings.Repeat("- scenario: flaky\n", 50), "limit of 256 rules")
	check(strings.Repeat("#", 1<<20+1), "larger than the limit")
}

// FuzzParse checks that rules which were accepted can be listed, and loaded again unchanged.
func FuzzParse(f *testing.F) {
	for _, text := range append(spellings, "scenario: flaky", "scenario: in-post", "{step: deploy.write_image, fail: oops}") {
		f.Add(text)
	}
	for text := range mistakes {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rules, err := fault.Parse(strings.NewReader(text), "f")
		if err != nil {
			return
		}
		listed := must(json.Marshal(rules))
		again, err := fault.Parse(bytes.NewReader(listed), "listing")
		if relisted := must(json.Marshal(again)); !bytes.Equal(listed, relisted) {
			t.Errorf("%s\nloads as %s, %v", listed, relisted, err)
		}
	})
}
