package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/vino-bmc/vino-bmc/internal/dropin/vbmc"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/libvirt"
)

func newVBMCDCommand() *cobra.Command {
	var foreground, detached bool
	cmd := &cobra.Command{
		Use:     vbmcdName,
		Short:   "Serve IPMI in place of VirtualBMC",
		Long:    "Serve IPMI with VirtualBMC's settings and configuration directory. vino-bmc does this too when it is called as vbmcd.",
		Version: describeBuild(),
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usageError("vbmcd takes no arguments; see 'vbmcd --help'")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case detached:
				return runDetachedVBMCD(cmd)
			case foreground:
				return runVBMCD(cmd, func() {})
			}
			return detach()
		},
	}
	cmd.Flags().BoolVar(&foreground, "foreground", false, "do not detach from the terminal")
	cmd.Flags().BoolVar(&detached, "detached", false, "report the start on descriptor 3")
	cmd.Flag("detached").Hidden = true
	return cmd
}

// detach runs this command again in a session of its own, and waits until that has started.
func detach() error {
	report, childEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer report.Close()
	program, err := os.Executable()
	if err != nil {
		return err
	}
	child := &exec.Cmd{
		Path: program, Args: append(os.Args, "--detached"),
		ExtraFiles: []*os.File{childEnd}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := errors.Join(child.Start(), childEnd.Close()); err != nil {
		return err
	}
	var failure string
	if err := json.NewDecoder(report).Decode(&failure); err != nil {
		return fmt.Errorf("vbmcd ended as it started: %w", child.Wait())
	}
	if failure != "" {
		return errors.New(failure)
	}
	return nil
}

// runDetachedVBMCD sends [detach] an empty string once it is ready, or else its error.
func runDetachedVBMCD(cmd *cobra.Command) error {
	const descriptor = 3
	syscall.CloseOnExec(descriptor)
	parent := os.NewFile(descriptor, "parent")
	report := func(failure string) {
		_ = json.NewEncoder(parent).Encode(failure) // The parent may have been interrupted.
		parent.Close()
	}
	err := runVBMCD(cmd, func() { report("") })
	if err != nil {
		report(err.Error())
	}
	return err
}

func runVBMCD(cmd *cobra.Command, ready func()) error {
	settings, err := vbmc.LoadSettings(os.Getenv)
	if err != nil {
		return err
	}
	logging := logFlags{level: cmd.Flag("log-level").Value.String(), format: cmd.Flag("log-format").Value.String()}
	if settings.Debug {
		logging.level = "debug"
	}
	if settings.LogFile != "" {
		log, err := openLogFile(settings.LogFile)
		if err != nil {
			return fmt.Errorf("logfile: %w", err)
		}
		defer log.Close()
		cmd.SetErr(log)
	}
	if err := logging.install(cmd); err != nil {
		return err
	}
	return vbmc.Serve(cmd.Context(), vbmc.Options{
		Settings: settings, StateDir: vbmcdStateDir(), Ready: ready,
		// It does not wait for libvirt: the daemon tries again by itself.
		Connect: func(ctx context.Context, uri string) (vm.Hypervisor, error) { return libvirt.Connect(ctx, uri) },
	})
}

// vbmcdStateDir is that of the same user's other servers. VirtualBMC needs
// none, so a service whose home is missing or read-only does without.
func vbmcdStateDir() string {
	dir, err := defaultStateDir(false)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		slog.Debug("sharing no locks with other servers", "reason", err)
		return ""
	}
	return dir
}
