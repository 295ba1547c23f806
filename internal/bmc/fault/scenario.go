package fault

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/strictyaml"
)

//go:embed scenarios.yaml
var scenariosYAML []byte

type scenario struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Rules       []Rule `json:"rules"`
}

// scenarios returns a fresh copy each time, for callers to change.
func scenarios() (all []scenario) {
	if problems := strictyaml.Unmarshal(scenariosYAML, "", &all); problems != nil {
		panic(problems)
	}
	return all
}

// ScenarioNames lists the scenarios.
func ScenarioNames() (names []string) {
	for _, s := range scenarios() {
		names = append(names, s.Name)
	}
	return names
}

// Scenario returns the rules of a named scenario.
func Scenario(name string) ([]Rule, error) {
	for _, s := range scenarios() {
		if strings.EqualFold(s.Name, name) {
			for i := range s.Rules {
				s.Rules[i].Name = s.Name
			}
			return s.Rules, nil
		}
	}
	return nil, fmt.Errorf("%.40q is not one of the scenarios %s", name, strings.Join(ScenarioNames(), ", "))
}
