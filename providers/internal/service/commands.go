package service

import (
	"context"
	"fmt"
	"strings"

	"github.com/tautcm/taut/providers/internal/command"
	"github.com/tautcm/taut/providers/resource"
)

const running, stopped, masked = "running", "stopped", "mask"

// ownCommands are the command lines that a manifest gives in place of the init system's.
type ownCommands struct {
	start, stop, restart, status string
	sensitive                    bool
}

func (o ownCommands) execute(ctx context.Context, attribute, line string) (command.Result, error) {
	result, err := command.Command{Argv: command.Line(line), Env: command.ManifestEnv(), Secret: o.sensitive}.Run(ctx)
	switch {
	case err == nil || ctx.Err() != nil:
		return result, err
	case o.sensitive:
		return result, fmt.Errorf("its %s command could not be run", attribute)
	}
	return result, fmt.Errorf("its %s command could not be run: %w", attribute, err)
}

func (o ownCommands) run(ctx context.Context, attribute, line string) error {
	result, err := o.execute(ctx, attribute, line)
	if err != nil || result.Status == 0 {
		return err
	}
	if output := strings.TrimSpace(result.Output); output != "" && !o.sensitive {
		return fmt.Errorf("its %s command %s; it printed:\n%s", attribute, result.Ending(), output)
	}
	return fmt.Errorf("its %s command %s", attribute, result.Ending())
}

// state takes a status command that is missing, as it is once its package has gone, to mean stopped.
func (o ownCommands) state(ctx context.Context) (string, error) {
	result, err := o.execute(ctx, "status", o.status)
	if err != nil && !command.Installed(command.Line(o.status)[0]) {
		return stopped, nil
	}
	return stateWord(result.Status == 0), err
}

func stateWord(isRunning bool) string {
	if isRunning {
		return running
	}
	return stopped
}

// ensureChange takes a service that is not running for one that was stopped cleanly. Only systemd can say otherwise.
func ensureChange(from, to string) resource.Change {
	change := resource.Change{Property: "ensure", From: from, To: to}
	if to == running {
		change.Kind, change.Refreshes = resource.Stopped, true
	}
	return change
}

var restarted = resource.Change{Property: "ensure", Message: "restarted"}
