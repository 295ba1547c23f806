package main

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/lab"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

func credentialsOf(served *lab.Served) []auth.Credential {
	if served == nil {
		return nil
	}
	return []auth.Credential{{Name: served.Username, Password: served.Password}}
}

// labFollower keeps a BMC's credentials those of its lab, which an apply in
// another process may change.
type labFollower struct {
	bmc         *bmc
	credentials []auth.Credential
	// only names the one lab to follow. Without it, the credentials are those
	// of whichever lab the state directory has, and end with that lab.
	only v1.NamespacedName
	// problem is the last error, which is logged only once.
	problem string
}

func (f *labFollower) run(ctx context.Context) {
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			f.update()
		}
	}
}

func (f *labFollower) update() {
	if f.bmc.auth.Open {
		return
	}
	if err := f.read(); err == nil {
		f.problem = ""
	} else if err.Error() != f.problem {
		f.problem = err.Error()
		slog.Warn("cannot follow the lab's credentials", "error", err)
	}
}

func (f *labFollower) read() error {
	served, err := lab.ReadServed(f.bmc.stateDir)
	credentials := credentialsOf(served)
	if err != nil || slices.Equal(credentials, f.credentials) {
		return err
	}
	if f.only.Name != "" && (served == nil || served.Vino != f.only) {
		return nil
	}
	if err := f.bmc.accounts.SetCredentials(credentials); err != nil {
		return err
	}
	f.credentials = credentials
	if served == nil {
		err = os.RemoveAll(filepath.Join(f.bmc.stateDir, curlConfigFile))
	} else {
		_, err = curlConfigLogin(f.bmc.stateDir, credentials[0])
	}
	slog.Info("the lab's credentials have changed")
	return err
}
