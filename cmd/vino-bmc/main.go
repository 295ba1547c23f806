// Command vino-bmc gives libvirt virtual machines a Redfish BMC, and provisions
// them from a Vino resource.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// exitError is a failure with an exit status of its own.
type exitError struct {
	status int
	error
}

func (e exitError) Unwrap() error { return e.error }

func usageError(format string, args ...any) error {
	return exitError{exitUsage, fmt.Errorf(format, args...)}
}

// arguments returns the command line, with the subcommand that the program's name implies.
func arguments() []string {
	if name := filepath.Base(os.Args[0]); name == sushyName || name == vbmcName || name == vbmcdName {
		return append([]string{name}, os.Args[1:]...)
	}
	return os.Args[1:]
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.

	root := newRootCommand()
	root.SetArgs(arguments())
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "vino-bmc:", err)
	if exit, ok := errors.AsType[exitError](err); ok {
		os.Exit(exit.status)
	}
	if !cmd.Runnable() { // The command is unknown.
		os.Exit(exitUsage)
	}
	os.Exit(exitFailure)
}
