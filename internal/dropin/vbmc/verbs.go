package vbmc

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/vm"
)

func (d *daemon) run(ctx context.Context, r Request) (Table, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTime)
	defer cancel()
	each := func(do func(name string) error) (Table, error) {
		var failures []error
		for _, name := range r.Names {
			failures = append(failures, do(name))
		}
		return Table{}, errors.Join(failures...)
	}
	switch {
	case r.Verb == "add":
		return Table{}, d.add(ctx, r.Config)
	case r.Verb == "start" || r.Verb == "stop":
		return each(func(name string) error { return d.setActive(ctx, name, r.Verb == "start") })
	case r.Verb == "delete":
		return each(d.delete)
	case r.Verb == "list":
		return d.list()
	case r.Verb == "show" && len(r.Names) == 1:
		return d.show(r.Names[0])
	}
	return Table{}, fmt.Errorf("this vbmcd has no command %q", r.Verb)
}

func (d *daemon) add(ctx context.Context, c Config) error {
	if err := c.check(); err != nil {
		return err
	}
	hypervisor, err := d.opts.Connect(ctx, c.LibvirtURI)
	if err != nil {
		return err
	}
	defer hypervisor.Close()
	domains, err := hypervisor.ListDomains(ctx)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(domains, func(d vm.Domain) bool { return d.Name == c.Domain }) {
		return unknownError(c.Domain)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.store.has(c.Domain) {
		return fmt.Errorf("domain %s already exists in %s", c.Domain, d.store)
	}
	return d.store.write(c.Domain, c)
}

func (d *daemon) setActive(ctx context.Context, name string, active bool) error {
	d.mu.Lock()
	c, err := d.store.read(name)
	if err == nil && c.Active != active {
		c.Active = active
		err = d.store.write(name, c)
	}
	d.mu.Unlock()
	if err != nil {
		return err
	}
	return d.reconcile(ctx, name)
}

func (d *daemon) delete(name string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.store.remove(name); err != nil {
		return err
	}
	d.stop(name)
	return nil
}

func (d *daemon) status(name string) string {
	switch b := d.bmcs[name]; {
	case b != nil && b.endpoint != nil:
		return "running"
	case b != nil && b.err != nil:
		return "error"
	}
	return "down"
}

func (d *daemon) list() (Table, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	names, err := d.store.names()
	table := Table{Columns: []string{"Domain name", "Status", "Address", "Port"}}
	for _, name := range names {
		row := []any{name, "error", nil, nil} // One damaged file must not hide the rest. show names its fault.
		if c, err := d.store.read(name); err == nil {
			row = []any{name, d.status(name), c.Address, c.Port}
		}
		table.Rows = append(table.Rows, row)
	}
	return table, err
}

func (d *daemon) show(name string) (Table, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	c, err := d.store.read(name)
	if err != nil {
		return Table{}, err
	}
	properties := append(c.properties(), property{"status", d.status(name)})
	slices.SortFunc(properties, func(a, b property) int { return strings.Compare(a.key, b.key) })
	table := Table{Columns: []string{"Property", "Value"}}
	for _, p := range properties {
		var value any
		switch {
		case strings.HasSuffix(p.key, "password") && !d.opts.ShowPasswords:
			value = "***"
		case p.key == "port":
			value = c.Port
		case p.value != "":
			value = p.value
		}
		table.Rows = append(table.Rows, []any{p.key, value})
	}
	return table, nil
}
