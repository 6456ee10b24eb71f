package service

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/tautcm/taut/providers/internal/command"
	"github.com/tautcm/taut/providers/resource"
)

// enabledStates are those for which `systemctl is-enabled` succeeds. Its manual lists "transient" too, wrongly.
var enabledStates = []string{"enabled", "enabled-runtime", "static", "alias", "generated"}

func (s *service) checkEnable(ctx context.Context) ([]resource.Change, error) {
	if s.enable == "" {
		return nil, nil
	}
	state, err := s.fileState(ctx)
	if err != nil {
		return nil, err
	}
	current := strconv.FormatBool(slices.Contains(enabledStates, state))
	if state == "masked" && s.enable == masked {
		current = masked
	}
	// Enabling or disabling these succeeds and changes nothing, so it would be done for ever.
	fixed := state == "indirect" || state == "static" && s.enable != masked
	if fixed || current == s.enable {
		s.unmoved = ""
		return nil, nil
	}
	recurs, err := s.whyEnableRecurs(ctx, state)
	if err != nil {
		return nil, err
	}
	return []resource.Change{{Property: "enable", From: current, To: s.enable, Recurs: recurs}}, nil
}

func (s *service) fileState(ctx context.Context) (string, error) {
	state, err := s.systemd.FileState(ctx, s.name)
	script := initScript{name: scriptName(s.name), folders: []string{initFolder}}
	if err != nil || !slices.Contains([]string{"", "generated", "bad"}, state) || script.locate() == "" {
		return state, err
	}
	if state == "bad" && command.Installed("invoke-rc.d") {
		// A package that is removed from Debian may leave a link to its unit, and its init script still enabled.
		if isEnabled, err := script.isEnabled(ctx); err != nil || !isEnabled {
			return state, err
		}
		return "enabled", nil
	}
	// Only systemctl knows about the links of an init script.
	ask := command.Tool("systemctl", "is-enabled", "--", s.name)
	ask.SplitStderr = true
	result, err := ask.Run(ctx)
	return strings.TrimSpace(result.Output), err
}

func (s *service) applyEnable(ctx context.Context) error {
	state, err := s.fileState(ctx)
	if err != nil {
		return err
	}
	var verbs []string
	switch {
	case s.enable == "false":
		verbs = []string{"disable"}
	case s.enable == masked && s.systemctl(ctx, "cat") != nil:
		// It has no file to disable.
		verbs = []string{"mask"}
	case s.enable == masked:
		verbs = []string{"disable", "mask"}
	case strings.HasPrefix(state, "masked"):
		verbs = []string{"unmask", "enable"}
	default:
		verbs = []string{"enable"}
	}
	for _, verb := range verbs {
		if err := s.systemctl(ctx, verb); err != nil {
			return err
		}
	}
	return nil
}

// systemctl changes unit files, because unlike systemd's bus it also keeps an init script's links in step.
func (s *service) systemctl(ctx context.Context, verb string) error {
	_, err := command.Tool("systemctl", "--no-ask-password", verb, "--", s.name).Output(ctx)
	return err
}
