//go:build e2e

package dashboard_test

import (
	"context"
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

func TestTheConsoleCommandOnATerminal(t *testing.T) {
	s := startBMC(t, "--simulate")
	s.powerOn("sim-0")

	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	// script lends the command a terminal, whose settings must be the same afterwards.
	cmd := exec.CommandContext(ctx, "script", "--quiet", "--return", "--command",
		`before=$(stty -g) && "$BINARY" console sim-0 && test "$(stty -g)" = "$before"`, "/dev/null")
	cmd.Env = append(cmd.Environ(), "SHELL=/bin/sh", "BINARY="+harness.Binary(t), "VINO_BMC_URL="+s.URL, "VINO_BMC_PASSWORD="+password)
	var screen harness.Output
	cmd.Stdout, cmd.Stderr = &screen, &screen
	keyboard, _ := cmd.StdinPipe() // Only fails on a command that has started.
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct{ see, press string }{
		{"[sim-0: connected; Ctrl+] leaves]", "\x03after Ctrl+C"},
		{"\x03after Ctrl+C", "\x1d"},
	} {
		harness.Eventually(t, step.see, func() bool { return strings.Contains(screen.String(), step.see) })
		if _, err := io.WriteString(keyboard, step.press); err != nil {
			t.Fatal(err)
		}
	}
	if err := cmd.Wait(); err != nil {
		t.Errorf("%v:\n%s", err, &screen)
	}
}
