package main

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/bmc"
	"github.com/vino-bmc/vino-bmc/internal/vino/lab"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

func credentialsOf(served *lab.Served) []auth.Credential {
	if served == nil {
		return nil
	}
	return []auth.Credential{{Name: served.Username, Password: served.Password}}
}

// labFollower keeps a BMC's credentials and its machines' endpoints those of its
// lab, which an apply in another process may change.
type labFollower struct {
	bmc *bmc.BMC
	// only names the one lab to follow. Without it, the credentials are those
	// of whichever lab the state directory has, and end with that lab.
	only v1.NamespacedName
	// problem is the last error, which is logged only once.
	problem string
}

func (f *labFollower) run(ctx context.Context) error {
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
			f.update()
		}
	}
}

func (f *labFollower) update() {
	if err := f.read(); err == nil {
		f.problem = ""
	} else if err.Error() != f.problem {
		f.problem = err.Error()
		slog.Warn("cannot follow the lab", "error", err)
	}
}

func (f *labFollower) read() error {
	served, err := lab.ReadServed(f.bmc.StateDir)
	if err != nil || f.only.Name != "" && (served == nil || served.Vino != f.only) {
		return err
	}
	latest, credentials := cmp.Or(served, &lab.Served{}), credentialsOf(served)
	err = serveMachineBMCs(f.bmc, latest.BMCs, latest.Key)
	if err != nil || f.bmc.Auth.Open || slices.Equal(credentials, f.bmc.Auth.Credentials) {
		return err
	}
	if err := f.bmc.SetCredentials(credentials); err != nil {
		return err
	}
	slog.Info("the lab's credentials have changed")
	return nil
}
