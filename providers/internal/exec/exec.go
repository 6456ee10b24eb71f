package exec

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/command"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
)

// notFoundStatus is how a shell says that it found no such program.
const notFoundStatus = 127

type execution struct {
	ref    graph.Ref
	log    *zap.Logger
	warner *kit.Warner
	// sensitive keeps every command line, and all that they print, out of sight.
	sensitive bool

	command, refresh invocation
	unless, onlyIf   []invocation
	creates          []string
	refreshOnly      bool

	base              command.Command
	path              string
	hasPath, viaShell bool
	// emptyUser keeps a command from running as root for want of a name.
	emptyUser bool

	returns   []string
	tries     int
	trySleep  time.Duration
	logOutput string
}

// An invocation is one command line, or a program and its arguments.
type invocation struct {
	words   []string
	program string
}

func (e *execution) Check(ctx context.Context, _ resource.Scope) ([]resource.Change, error) {
	if e.refreshOnly {
		return nil, nil
	}
	if needed, err := e.needed(ctx); !needed {
		return nil, err
	}
	return []resource.Change{{Property: "returns", From: "notrun", To: strings.Join(e.returns, ", ")}}, nil
}

func (e *execution) Apply(ctx context.Context, _ []resource.Change) ([]resource.Change, error) {
	result, err := e.run(ctx, e.command)
	for try := 1; err == nil && !e.accepts(result) && try < e.tries; try++ {
		select {
		case <-time.After(e.trySleep):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		result, err = e.run(ctx, e.command)
	}
	if err == nil && !e.accepts(result) {
		err = &resource.CommandError{Err: fmt.Errorf("%s %s instead of one of [%s]",
			e.quote(strings.Join(e.command.words, " ")), result.Ending(), strings.Join(e.returns, ", "))}
	}
	if err != nil {
		return nil, e.withOutput(err, result)
	}
	return e.report("executed successfully", result), nil
}

func (e *execution) Refresh(ctx context.Context) ([]resource.Change, error) {
	if needed, err := e.needed(ctx); !needed {
		return nil, err
	}
	return e.Rerun(ctx, true)
}

func (e *execution) Rerun(ctx context.Context, refresh bool) ([]resource.Change, error) {
	if !refresh || e.refresh.words == nil {
		return e.Apply(ctx, nil)
	}
	result, err := e.run(ctx, e.refresh)
	if err != nil {
		return nil, e.withOutput(err, result)
	}
	// As in Puppet, the status of a refresh command fails nothing.
	return e.report("its refresh command "+result.Ending(), result), nil
}

func (e *execution) accepts(result command.Result) bool {
	return result.Signal == 0 && slices.Contains(e.returns, strconv.Itoa(result.Status))
}

func (e *execution) needed(ctx context.Context) (bool, error) {
	for _, path := range e.creates {
		if _, err := os.Stat(path); err == nil {
			return false, nil
		}
	}
	if agree, err := e.guardsAgree(ctx, "unless", e.unless, false); !agree {
		return false, err
	}
	return e.guardsAgree(ctx, "onlyif", e.onlyIf, true)
}

func (e *execution) guardsAgree(ctx context.Context, attribute string, guards []invocation, mustSucceed bool) (bool, error) {
	for _, guard := range guards {
		switch result, err := e.run(ctx, guard); {
		case errors.Is(err, command.ErrTimeout):
			// As in Puppet, this holds back the command, and not what depends on it.
			e.log.Error(fmt.Sprintf("%s: not run, because its %s check gave no answer: %v", e.ref, attribute, err))
			return false, nil
		case err != nil:
			// A guard is safe to repeat, so its failure is no CommandError.
			return false, e.withOutput(fmt.Errorf("in %s: %s", attribute, err.Error()), result)
		case (result.Status == 0) != mustSucceed:
			return false, nil
		}
	}
	return true, nil
}

func (e *execution) run(ctx context.Context, c invocation) (command.Result, error) {
	cmd := e.base
	switch {
	case e.viaShell:
		cmd.Argv = append(command.Shell(c.words[0]), c.words[1:]...)
	case len(c.words) == 1:
		cmd.Argv = command.Line(c.words[0])
	default:
		cmd.Argv = c.words
	}
	if e.emptyUser {
		return command.Result{}, errors.New("user is empty")
	}
	if !e.viaShell {
		if err := e.findProgram(c.program); err != nil {
			return command.Result{}, err
		}
	}
	result, err := cmd.Run(ctx)
	switch {
	case errors.Is(err, command.ErrTimeout):
		err = &resource.CommandError{Err: err}
	case err != nil && e.sensitive && ctx.Err() == nil:
		err = fmt.Errorf("could not start the command: %s", strings.ReplaceAll(err.Error(), c.program, graph.Redacted))
	case result.Status == notFoundStatus:
		err = &resource.CommandError{Err: errors.New("the command returned 127, which means that a program was not found")}
	}
	return result, err
}

// findProgram makes a line that starts with a shell's builtin fail, as it does under Puppet.
func (e *execution) findProgram(program string) error {
	if !filepath.IsAbs(program) {
		for _, folder := range filepath.SplitList(e.path) {
			if !filepath.IsAbs(folder) {
				folder = filepath.Join(e.base.Dir, folder)
			}
			if command.IsExecutable(filepath.Join(folder, program)) {
				return nil
			}
		}
		return fmt.Errorf("there is no program %s on the path; a shell builtin needs provider => shell", e.quote(program))
	}
	if _, err := os.Stat(program); err != nil {
		return fmt.Errorf("there is no program %s", e.quote(program))
	}
	if !command.IsExecutable(program) {
		return fmt.Errorf("%s is not an executable file", e.quote(program))
	}
	return nil
}

func (e *execution) quote(text string) string {
	if e.sensitive {
		return graph.Redacted
	}
	return "'" + text + "'"
}

func (e *execution) output(result command.Result) string {
	if e.sensitive && result.Output != "" {
		return graph.Redacted
	}
	return strings.TrimRight(result.Output, "\n")
}

func (e *execution) withOutput(err error, result command.Result) error {
	if output := e.output(result); output != "" && e.logOutput != "false" {
		return fmt.Errorf("%w; it printed:\n%s", err, output)
	}
	return err
}

func (e *execution) report(message string, result command.Result) []resource.Change {
	change := resource.Change{Property: "returns", Message: message}
	if e.logOutput == "true" {
		change.Output = e.output(result)
	}
	return []resource.Change{change}
}
