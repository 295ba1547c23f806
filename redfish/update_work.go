package redfish

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	updatePrefix = "Update.1.3."

	maxFirmwareBytes = 2 << 30
	firmwareStall    = 30 * time.Second
	firmwareDeadline = 30 * time.Minute
)

// A firmwareUpdate is the work of one SimpleUpdate. The image is fetched, so
// that a wrong URL fails as it would on hardware, and then thrown away.
type firmwareUpdate struct {
	service   *Service
	image     updateParameters
	imageName string // fit for messages
	targets   []firmware
	booted    sync.Map // of the targets' UUIDs
}

// watchBoots notes the targets that boot from now on. Ironic reboots a system
// without waiting for the task, and then expects the new version.
func (u *firmwareUpdate) watchBoots() (stop func()) {
	return u.service.machines.Subscribe(func(e vm.Event) {
		isTarget := func(f firmware) bool { return f.machine.UUID == e.After.UUID }
		if e.Booted && e.After != nil && slices.ContainsFunc(u.targets, isTarget) {
			u.booted.Store(e.After.UUID, true)
		}
	})
}

func (u *firmwareUpdate) run(ctx context.Context) (messages []message, ok bool) {
	if !u.service.opts.SkipFirmwareDownload {
		if err := u.download(ctx); err != nil {
			text := fmt.Sprintf("%s could not be fetched: %v.", u.imageName, err)
			return []message{newMessage(updatePrefix+"TransferFailed", severityCritical, text, u.imageName, u.targets[0].uri())}, false
		}
	}
	ok = true
	for _, f := range u.targets {
		subject := "The " + f.id + " of " + f.machine.Name
		switch version, staged, err := u.install(ctx, f); {
		case err != nil:
			ok = false
			text := fmt.Sprintf("%s could not be updated: %v.", subject, err)
			messages = append(messages, newMessage(updatePrefix+"ApplyFailed", severityCritical, text, u.imageName, f.uri()))
		case staged:
			text := subject + " changes to version " + version + " at the next boot."
			messages = append(messages, newMessage(updatePrefix+"AwaitToActivate", severityOK, text, u.imageName, f.uri()))
		default:
			text := subject + " is at version " + version + "."
			messages = append(messages, newMessage(updatePrefix+"UpdateSuccessful", severityOK, text, f.uri(), u.imageName))
		}
	}
	return messages, ok
}

var errOvertaken = errors.New("the machine changed meanwhile")

// install raises a component's version, now or at the next boot.
func (u *firmwareUpdate) install(ctx context.Context, f firmware) (version string, staged bool, err error) {
	waitsForBoot := func() bool {
		_, booted := u.booted.Load(f.machine.UUID)
		return f.atBoot && !booted
	}
	for {
		m, err := u.service.machines.Machine(f.machine.UUID)
		if err != nil {
			return "", false, err
		}
		current := firmwareVersion(m, f.firmwareComponent)
		version, staged = nextVersion(current), waitsForBoot()
		change := vm.Change{If: func(m *vm.Machine) error {
			if firmwareVersion(m, f.firmwareComponent) != current || waitsForBoot() != staged {
				return errOvertaken
			}
			return nil
		}}
		if staged {
			change.Versions = map[string]string{f.id: version}
		} else {
			change.VersionsNow = map[string]string{f.id: version}
		}
		if err := u.service.machines.Update(ctx, m.UUID, change); !errors.Is(err, errOvertaken) || ctx.Err() != nil {
			return version, staged, err
		}
	}
}

func (u *firmwareUpdate) download(ctx context.Context) error {
	ctx, stop := context.WithTimeoutCause(ctx, firmwareDeadline, fmt.Errorf("it took more than %v", firmwareDeadline))
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(firmwareStall, func() { cancel(fmt.Errorf("the server sent nothing for %v", firmwareStall)) })
	defer stall.Stop()

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.image.ImageURI, nil)
	if err != nil {
		return egress.Cause(err)
	}
	if u.image.Username != "" {
		req.SetBasicAuth(u.image.Username, u.image.Password)
	}
	s := u.service
	resp, err := s.events.policy.Client(&tls.Config{InsecureSkipVerify: !s.opts.VerifyImageTLS}).Do(req)
	if err != nil {
		return egress.Cause(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("the server answered %d", resp.StatusCode)
	}
	size := resp.ContentLength
	if size <= maxFirmwareBytes {
		size, err = io.Copy(discardAndWait{stall}, io.LimitReader(resp.Body, maxFirmwareBytes+1))
	}
	if size > maxFirmwareBytes {
		return fmt.Errorf("it is larger than %d bytes", int64(maxFirmwareBytes))
	}
	return err
}

// discardAndWait drops what it is given, and restarts the stall timer.
type discardAndWait struct{ stall *time.Timer }

func (d discardAndWait) Write(p []byte) (int, error) {
	d.stall.Reset(firmwareStall)
	return len(p), nil
}
