package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

// betweenRunCommands calls apply between Puppet's prerun_command and postrun_command. As in Puppet, they
// run under noop too, a failed prerun_command applies nothing, and postrun_command runs in any case.
func betweenRunCommands(ctx context.Context, settings map[string]string, apply func() (Report, error)) (report Report, err error) {
	if err = runCommand(ctx, "prerun_command", settings["prerun_command"]); err == nil {
		report, err = apply()
	}
	return report, errors.Join(err, runCommand(ctx, "postrun_command", settings["postrun_command"]))
}

func runCommand(ctx context.Context, setting, command string) error {
	if command == "" {
		return nil
	}
	// A pipe would be held open by whatever the command leaves running.
	output, err := os.CreateTemp("", "taut-output")
	if err != nil {
		return fmt.Errorf("cannot run %s: %w", setting, err)
	}
	defer output.Close()
	_ = os.Remove(output.Name()) // at worst, an empty private file stays

	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	cmd.Stdout, cmd.Stderr = output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Run(); err != nil {
		const shown = 2000
		printed, _ := io.ReadAll(io.NewSectionReader(output, 0, shown))
		message := fmt.Sprintf("%s failed with %v: %s", setting, err, strings.TrimSpace(string(printed)))
		return errors.New(strings.TrimSuffix(message, ": "))
	}
	return nil
}
