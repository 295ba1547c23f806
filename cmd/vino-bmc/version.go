package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by the linker where Go cannot tell it, as in an image's build.
var version string

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version and the build",
		Args:  cobra.NoArgs,
		Run:   func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), "vino-bmc", describeBuild()) },
	}
}

func describeBuild() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = &debug.BuildInfo{}
	}
	commit := ""
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			commit = fmt.Sprintf("commit %.12s, ", setting.Value)
		}
	}
	return fmt.Sprintf("%s (%s%s, %s/%s)", buildVersion(), commit, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func buildVersion() string {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(version, cmp.Or(info, &debug.BuildInfo{}).Main.Version, "(devel)")
}
