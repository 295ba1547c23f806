package main

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/cobra"

	"github.com/vino-bmc/vino-bmc/internal/bmc"
	"github.com/vino-bmc/vino-bmc/internal/vino/lab"
	"github.com/vino-bmc/vino-bmc/internal/vino/provision"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// runService is serve with --config-dir. Nobody is there to answer a question
// or to read a password, and the machines need their BMC whatever the state of
// the lab's files. So what is wrong with those is logged, and ends nothing.
func (c *serveCommand) runService(cmd *cobra.Command) error {
	if _, err := os.ReadDir(c.configDir); err != nil {
		return usageError("--config-dir: %w", err)
	}
	if len(c.labs.files) == 0 {
		c.labs.files = []string{c.configDir}
	}
	source, err := c.labs.source(cmd, &c.host)
	if err != nil {
		return err
	}
	loaded, loadErr := lab.Load(source)
	config, err := c.serviceConfig(loaded)
	if err != nil {
		return err
	}
	b, err := c.open(cmd, config, loaded) // No password is generated, as it would end in the log.
	if err != nil {
		return err
	}
	defer b.Close()

	follower := labFollower{bmc: b}
	follower.update() // The machines' endpoints must not wait for the lab to be applied.
	return b.Serve(cmd.Context(), func(ctx context.Context) error {
		err := loadErr
		if err == nil {
			err = c.applyUnattended(ctx, cmd, loaded, b)
		}
		if err != nil && !errors.Is(err, lab.ErrNoFiles) && ctx.Err() == nil {
			slog.Error("the lab was not applied", "error", err)
		}
		follower.update()
		if !config.Auth.Open && len(b.Accounts.Accounts()) == 0 {
			slog.Warn("nobody can log in yet: there is neither a lab nor an htpasswd file", "dir", c.configDir)
		}
		warnOfStaleManifests(b)
		if _, err := daemon.SdNotify(false, daemon.SdNotifyReady); err != nil {
			slog.Warn("cannot tell systemd that the service is ready", "error", err)
		}
		return follower.run(ctx)
	})
}

// serviceConfig starts from the lab as it was last applied. loaded is nil if
// the files hold no valid lab.
func (c *serveCommand) serviceConfig(loaded *lab.Lab) (bmc.Config, error) {
	served, err := lab.ReadServed(c.host.stateDir)
	if err != nil {
		return bmc.Config{}, err
	}
	var wanted v1.BMC
	if loaded != nil {
		wanted = loaded.BMC
	} else if served != nil {
		wanted = served.BMC
	}
	if htpasswd := filepath.Join(c.configDir, "htpasswd"); c.authFile == "" && !c.noAuth {
		if _, err := os.Lstat(htpasswd); !errors.Is(err, fs.ErrNotExist) {
			c.authFile = htpasswd
		}
	}
	return c.configFor(wanted, credentialsOf(served))
}

// applyUnattended reports to the log, and never destroys a disk.
func (c *serveCommand) applyUnattended(ctx context.Context, cmd *cobra.Command, loaded *lab.Lab, b *bmc.BMC) error {
	host := c.labs.labHost(&c.host, &b.Endpoint, b.Hypervisor, b.Machines)
	host.Progress = func(_, _ int, next provision.Change) { slog.Info("applying the lab", "step", next.String()) }
	host.Approve = func(result *lab.Result) error {
		var disks []string
		for _, change := range result.Changes {
			disks = append(disks, change.Destroys...)
		}
		if len(disks) == 0 {
			return nil
		}
		slog.Warn("the lab's files would destroy disks", "disks", disks)
		return consentError(cmd, c.labs.files)
	}
	result, err := loaded.Apply(ctx, host)
	if err != nil {
		return err
	}
	for _, warning := range result.Warnings {
		slog.Warn(warning)
	}
	slog.Info("applied the lab", "lab", loaded.Name.String(), "changes", len(result.Changes), "manifests", manifestsPath(b))
	return nil
}
