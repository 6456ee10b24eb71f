package service

import (
	"cmp"
	"context"
	"strconv"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
)

// A scripted service is run by its own commands, and by its init script for those that it lacks.
type scripted struct {
	kit.Watches
	ensure, enable string
	own            ownCommands
	// script is nil under the provider base, for which the service's own commands do everything.
	script    *initScript
	processes *processes
}

func (p *provider) prepareBase(declaration *graph.Resource, ensure string, own ownCommands) (resource.Resource, error) {
	own.start = cmp.Or(own.start, declaration.Params.Text("binary"))
	if own.start == "" || own.stop == "" || own.status == "" || declaration.Params.Has("enable") {
		return nil, kit.Unsupported("the provider base with enable, or without all of start, stop and status,")
	}
	return p.newScripted(declaration, ensure, own), nil
}

func (p *provider) newScripted(declaration *graph.Resource, ensure string, own ownCommands) *scripted {
	s := &scripted{ensure: ensure, own: own}
	if ensure == "" {
		return s
	}
	s.processes = newProcesses(p.settings, declaration)
	if own.status != "" {
		s.Watches = s.processes.watches("what its status command finds")
	} else {
		s.Watches = s.processes.watches("what its init script's status finds")
	}
	return s
}

// Check reports a wrong state alone, as Puppet does. Apply then sees to enable as well.
func (s *scripted) Check(ctx context.Context, scope resource.Scope) ([]resource.Change, error) {
	if s.ensure == "" {
		return s.checkEnable(ctx)
	}
	state, err := s.state(ctx)
	if err != nil {
		return nil, err
	}
	if s.processes.isSettling(ctx, scope, state, s.ensure) || state == s.ensure {
		return s.checkEnable(ctx)
	}
	return []resource.Change{ensureChange(state, s.ensure)}, nil
}

func (s *scripted) checkEnable(ctx context.Context) ([]resource.Change, error) {
	if s.enable == "" {
		return nil, nil
	}
	isEnabled, err := s.script.isEnabled(ctx)
	current := strconv.FormatBool(isEnabled)
	if err != nil || current == s.enable {
		return nil, err
	}
	return []resource.Change{{Property: "enable", From: current, To: s.enable}}, nil
}

func (s *scripted) Apply(ctx context.Context, changes []resource.Change) ([]resource.Change, error) {
	var made []resource.Change
	if len(changes) > 0 && changes[0].Property == "ensure" {
		verb, own := "start", s.own.start
		if s.ensure == stopped {
			verb, own = "stop", s.own.stop
		}
		if err := s.drive(ctx, verb, own); err != nil {
			return nil, err
		}
		made = append(made, changes[0])
	}
	enabling, err := s.checkEnable(ctx)
	if err != nil || len(enabling) == 0 {
		return made, err
	}
	if err := s.script.setEnabled(ctx, s.enable == "true"); err != nil {
		return made, err
	}
	return append(made, enabling...), nil
}

func (s *scripted) Refresh(ctx context.Context) ([]resource.Change, error) {
	state, err := s.state(ctx)
	if err != nil || state == stopped {
		return nil, err
	}
	if s.own.restart != "" || s.script != nil && s.script.hasRestart {
		err = s.drive(ctx, "restart", s.own.restart)
	} else if err = s.drive(ctx, "stop", s.own.stop); err == nil {
		err = s.drive(ctx, "start", s.own.start)
	}
	if err != nil {
		return nil, err
	}
	return []resource.Change{restarted}, nil
}

func (s *scripted) state(ctx context.Context) (string, error) {
	if s.own.status != "" {
		return s.own.state(ctx)
	}
	return s.script.state(ctx)
}

func (s *scripted) drive(ctx context.Context, verb, own string) (err error) {
	if own != "" {
		err = s.own.run(ctx, verb, own)
	} else {
		err = s.script.run(ctx, verb)
	}
	if err == nil {
		s.processes.noteAction(ctx)
	}
	return err
}
