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
	each := func(names []string, do func(context.Context, string) error) error {
		var failures []error
		for _, name := range names {
			failures = append(failures, d.locked(ctx, name, do))
		}
		return errors.Join(failures...)
	}
	switch {
	case r.Verb == "add":
		return Table{}, each([]string{r.Config.Domain}, func(ctx context.Context, _ string) error { return d.add(ctx, r.Config) })
	case r.Verb == "start" || r.Verb == "stop":
		return Table{}, each(r.Names, func(ctx context.Context, name string) error { return d.setActive(ctx, name, r.Verb == "start") })
	case r.Verb == "delete":
		return Table{}, each(r.Names, d.delete)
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
	if d.store.has(c.Domain) {
		return fmt.Errorf("domain %s already exists in %s", c.Domain, d.store)
	}
	return d.store.write(c.Domain, c)
}

func (d *daemon) setActive(ctx context.Context, name string, active bool) error {
	c, err := d.store.read(name)
	if err == nil && c.Active != active {
		c.Active = active
		err = d.store.write(name, c)
	}
	if err != nil {
		return err
	}
	return d.reconcile(ctx, name)
}

func (d *daemon) delete(_ context.Context, name string) error {
	if err := d.store.remove(name); err != nil {
		return err
	}
	d.stop(name)
	return nil
}

func (d *daemon) list() (Table, error) {
	names, err := d.store.names()
	table := Table{Columns: []string{"Domain name", "Status", "Address", "Port"}}
	for _, name := range names {
		if c, err := d.store.read(name); err == nil {
			table.Rows = append(table.Rows, []any{name, d.bmc(name).status(), c.Address, c.Port})
		} else if d.store.has(name) { // One damaged file must not hide the rest. show names its fault.
			table.Rows = append(table.Rows, []any{name, "error", nil, nil})
		}
	}
	return table, err
}

func (d *daemon) show(name string) (Table, error) {
	c, err := d.store.read(name)
	if err != nil {
		return Table{}, err
	}
	properties := append(c.properties(), property{"status", d.bmc(name).status()})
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
