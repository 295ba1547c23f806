package client

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/stmcginnis/gofish/common"
	"github.com/stmcginnis/gofish/redfish"
	"golang.org/x/sync/errgroup"
)

const systemsPath = "/redfish/v1/Systems"

// System is what the commands read of a ComputerSystem.
type System struct {
	resource
	UUID, Manufacturer, Model, SerialNumber string

	PowerState       redfish.PowerState
	Boot             Boot
	ProcessorSummary struct{ Count, LogicalProcessorCount int }
	MemorySummary    struct{ TotalSystemMemoryGiB float64 }

	VirtualMedia common.Link
	Links        struct{ ManagedBy common.Links }
	Settings     struct{ SettingsObject common.Link } `json:"@Redfish.Settings"`
	Actions      struct {
		Reset struct {
			action
			Allowed []redfish.ResetType `json:"ResetType@Redfish.AllowableValues"`
		} `json:"#ComputerSystem.Reset"`
	}
}

// Label names the system for people.
func (s System) Label() string { return cmp.Or(s.Name, s.ID, s.Path) }

func (c *Client) system(link string) (s System, err error) {
	_, err = c.get(link, &s)
	s.Path = local(cmp.Or(s.Path, link))
	return s, err
}

// Systems finds systems by id, name, UUID, serial number or path: all of those
// named, or an error. Without names it returns the one that the address named,
// or else all that can be read, with an error for the rest.
func (c *Client) Systems(names []string) ([]System, error) {
	if len(names) == 0 && c.endpoint.System != "" {
		names = []string{c.endpoint.System}
	}
	systems, err := c.find(names)
	if hasStatus(err, http.StatusUnauthorized) && c.logIn() {
		return c.find(names)
	}
	return systems, err
}

func (c *Client) find(names []string) (found []System, _ error) {
	if len(names) == 0 {
		return c.allSystems()
	}
	var all []System
	for _, name := range names {
		s, err := c.byID(name)
		if hasStatus(err, http.StatusBadRequest, http.StatusNotFound) || errors.Is(err, ErrNotFound) {
			if all == nil {
				if all, err = c.allSystems(); err != nil {
					return nil, err
				}
			}
			s, err = search(all, name)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", Printable(name), err)
		}
		if !slices.ContainsFunc(found, func(other System) bool { return other.Path == s.Path }) {
			found = append(found, s)
		}
	}
	return found, nil
}

// byID asks for one system, which spares a large service from being listed.
func (c *Client) byID(name string) (System, error) {
	switch {
	case strings.HasPrefix(strings.ToLower(name), strings.ToLower(systemsPath)+"/"):
		return c.system(name)
	case strings.Trim(name, ".") == "" || strings.Contains(name, "/"): // It would address something else.
		return System{}, ErrNotFound
	}
	return c.system(systemsPath + "/" + url.PathEscape(name))
}

// search ignores letter case only if nothing matches exactly.
func search(all []System, name string) (System, error) {
	for _, equal := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		var matches []System
		for _, s := range all {
			if name != "" && (equal(s.ID, name) || equal(s.Name, name) || equal(s.UUID, name) || equal(s.SerialNumber, name)) {
				matches = append(matches, s)
			}
		}
		switch len(matches) {
		case 0:
		case 1:
			return matches[0], nil
		default:
			return System{}, failure(ErrAmbiguous, "%d systems go by that name; give an id, such as %s", len(matches), matches[0].ID)
		}
	}
	return System{}, failure(ErrNotFound, "there is no such system")
}

func (c *Client) allSystems() ([]System, error) {
	listed, err := c.listSystems()
	if err != nil {
		return nil, err
	}
	return each(listed, func(s System) ([]System, error) {
		if s.ID != "" && s.PowerState != "" { // It came expanded.
			s.Path = local(s.Path)
			return []System{s}, nil
		}
		switch s, err := c.system(s.Path); {
		case errors.Is(err, ErrNotFound): // It was removed after it was listed.
			return nil, nil
		case err != nil:
			return nil, err
		default:
			return []System{s}, nil
		}
	})
}

// listSystems asks for whole systems where that is offered, and works.
func (c *Client) listSystems() ([]System, error) {
	if c.api.Service.ProtocolFeaturesSupported.ExpandQuery.NoLinks {
		listed, err := members[System](c, systemsPath+"?$expand=.")
		if !hasStatus(err, http.StatusBadRequest, http.StatusInternalServerError, http.StatusNotImplemented) {
			return listed, err
		}
	}
	return members[System](c, systemsPath)
}

// each works on a few systems at a time, and goes on after a failure. Results
// keep the systems' order, and each error names its system.
func each[T any](systems []System, do func(System) ([]T, error)) ([]T, error) {
	results, failures := make([][]T, len(systems)), make([]error, len(systems))
	var group errgroup.Group
	group.SetLimit(parallelReads)
	for i, s := range systems {
		group.Go(func() (err error) {
			if results[i], err = do(s); err != nil {
				failures[i] = fmt.Errorf("%s: %w", Printable(s.Label()), err)
			}
			return nil
		})
	}
	_ = group.Wait() // The failures are collected above.
	return slices.Concat(results...), errors.Join(failures...)
}

// offer returns the first of the wanted values that a service allows. One that
// does not say is given the first.
func offer[S ~string](wanted, allowed []S) (S, error) {
	for _, w := range wanted {
		if len(allowed) == 0 || slices.Contains(allowed, w) {
			return w, nil
		}
	}
	return "", errors.New(Printable(fmt.Sprintf("it does not offer %s, only %v", wanted[0], allowed)))
}
