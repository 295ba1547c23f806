package redfish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/download"
	"github.com/vino-bmc/vino-bmc/internal/eventlog"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	updatePrefix = "Update.1.3."

	maxFirmwareBytes = 2 << 30
	firmwareStall    = 30 * time.Second
	firmwareDeadline = 30 * time.Minute
)

// A firmwareUpdate is the work of one SimpleUpdate. The image is fetched, so
// that a wrong URL fails as it would on hardware, and only its header is used.
type firmwareUpdate struct {
	service   *service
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

func (u *firmwareUpdate) run(ctx context.Context) (messages []odata.Message, ok bool) {
	fail := func(id, what string, err error) []odata.Message {
		text := fmt.Sprintf("%s %s: %v.", u.imageName, what, err)
		for _, f := range u.targets {
			u.logFailure(ctx, f, text)
		}
		return []odata.Message{odata.NewMessage(updatePrefix+id, odata.SeverityCritical, text, u.imageName, u.service.uriOf(SystemPath, u.targets[0].machine.UUID))}
	}
	start, err := u.download(ctx)
	if err != nil {
		return fail("TransferFailed", "could not be fetched", err), false
	}
	header, err := parseImageHeader(start)
	if err != nil {
		return fail("VerificationFailed", "is not valid", err), false
	}
	targets, err := resolveTargets(u.targets, header, u.image.ImageURI)
	if err != nil {
		return fail("VerificationFailed", "does not fit", err), false
	}
	ok = true
	for _, f := range targets {
		subject, uri := "The "+f.id+" of "+f.machine.Name, u.service.uriOf(firmwarePath, f.key())
		switch version, staged, err := u.install(ctx, f, header.version); {
		case err != nil:
			ok = false
			text := fmt.Sprintf("%s could not be updated: %v.", subject, err)
			u.logFailure(ctx, f, text)
			messages = append(messages, odata.NewMessage(updatePrefix+"ApplyFailed", odata.SeverityCritical, text, u.imageName, uri))
		case staged:
			text := subject + " changes to version " + version + " at the next boot."
			messages = append(messages, odata.NewMessage(updatePrefix+"AwaitToActivate", odata.SeverityOK, text, u.imageName, uri))
		default:
			text := subject + " is at version " + version + "."
			messages = append(messages, odata.NewMessage(updatePrefix+"UpdateSuccessful", odata.SeverityOK, text, uri, u.imageName))
		}
	}
	return messages, ok
}

// logFailure tells those who watch the machine, and not the task. A cancelled update has not failed.
func (u *firmwareUpdate) logFailure(ctx context.Context, f firmware, reason string) {
	if ctx.Err() == nil {
		text := f.machine.Name + ": a firmware update failed. " + reason
		u.service.opts.EventLog.Add(eventlog.Entry{UUID: f.machine.UUID, Kind: eventlog.Failed, Text: text})
	}
}

var errChangedMeanwhile = errors.New("the machine changed meanwhile")

// install sets a component's version, now or at the next boot. Without a wanted
// version, it raises the current one.
func (u *firmwareUpdate) install(ctx context.Context, f firmware, wanted string) (version string, staged bool, err error) {
	waitsForBoot := func() bool {
		_, booted := u.booted.Load(f.machine.UUID)
		return f.atBoot && !booted
	}
	for {
		m, err := u.service.machines.Machine(f.machine.UUID)
		if err != nil {
			return "", false, err
		}
		current := u.service.firmwareVersion(m, f.firmwareComponent)
		version, staged = cmp.Or(wanted, nextVersion(current)), waitsForBoot()
		change := vm.Change{If: func(m *vm.Machine) error {
			if u.service.firmwareVersion(m, f.firmwareComponent) != current || waitsForBoot() != staged {
				return errChangedMeanwhile
			}
			return nil
		}}
		if staged {
			change.Versions = map[string]string{f.id: version}
		} else {
			change.VersionsNow = map[string]string{f.id: version}
		}
		if err := u.service.machines.Update(ctx, m.UUID, change); !errors.Is(err, errChangedMeanwhile) || ctx.Err() != nil {
			return version, staged, err
		}
	}
}

var errFirmwareTooLarge = fmt.Errorf("it is larger than %d bytes", int64(maxFirmwareBytes))

// download fetches the whole image, and returns its first maxHeaderBytes.
func (u *firmwareUpdate) download(ctx context.Context) ([]byte, error) {
	if u.service.profile.SkipFirmwareDownload {
		return nil, nil
	}
	ctx, stop := context.WithTimeoutCause(ctx, firmwareDeadline, fmt.Errorf("it took more than %v", firmwareDeadline))
	defer stop()
	client := download.Client{Policy: u.service.egress, Stall: firmwareStall}
	body, err := client.Open(ctx, download.Request{
		URL: u.image.ImageURI, Username: u.image.Username, Password: u.image.Password, VerifyTLS: u.service.opts.VerifyImageTLS,
	}, download.Version{})
	if err != nil {
		return nil, err
	}
	defer body.Close()
	if body.Length > maxFirmwareBytes {
		return nil, errFirmwareTooLarge
	}
	limited := &io.LimitedReader{R: body, N: maxFirmwareBytes + 1}
	start, err := io.ReadAll(io.LimitReader(limited, maxHeaderBytes))
	if err == nil {
		_, err = io.Copy(io.Discard, limited)
	}
	if limited.N == 0 {
		return nil, errFirmwareTooLarge
	}
	return start, err
}
