package service

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/tautcm/taut/watchers"
)

// whyStateRecurs says why starting or stopping the unit once more would not last, or is empty.
func (s *service) whyStateRecurs(ctx context.Context) (string, error) {
	if s.spent == watchers.Oneshot {
		return s.name + " is a oneshot service without RemainAfterExit", nil
	}
	if s.wasStarted && !s.hasRun && s.unit.ID != "" && s.unit.ActiveState == "inactive" {
		if stops, err := s.systemd.StopsWhenUnneeded(ctx, s.unit.ID); err != nil || stops {
			return s.name + " has StopWhenUnneeded, and no other unit needs it", err
		}
	}
	if !s.wasStopped || !s.yields || s.unit.ID == "" {
		return "", nil
	}
	triggers, err := s.systemd.ActiveTriggers(ctx, s.unit.ID)
	if err != nil || len(triggers) == 0 {
		return "", err
	}
	s.watch.watchTriggers(triggers)
	return fmt.Sprintf("%s is started again by %s", s.name, strings.Join(triggers, " or ")), nil
}

// whyEnableRecurs says why enabling or disabling the unit once more would change nothing, or is empty.
func (s *service) whyEnableRecurs(ctx context.Context, state string) (string, error) {
	if s.unmoved == "" {
		return "", nil
	}
	if standing, err := s.standing(ctx, state); err != nil || standing != s.unmoved {
		return "", err
	}
	return fmt.Sprintf("systemd still reports %s as %q afterwards", s.name, cmp.Or(state, "not-found")), nil
}

// noteIfUnmoved follows an enable or disable that succeeded. That leaves an alias, a generated unit or one
// that is enabled at runtime looking as it did.
func (s *service) noteIfUnmoved(ctx context.Context) error {
	s.unmoved = ""
	if remaining, err := s.checkEnable(ctx); err != nil || len(remaining) == 0 {
		return err
	}
	state, err := s.fileState(ctx)
	if err == nil {
		s.unmoved, err = s.standing(ctx, state)
	}
	return err
}

// standing adds to an alias's state that of the unit behind it, where real drift shows.
func (s *service) standing(ctx context.Context, state string) (string, error) {
	if state != "alias" {
		return cmp.Or(state, "not-found"), nil
	}
	unit, err := s.systemd.Unit(ctx, s.name)
	if err != nil {
		return "", err
	}
	behind, err := s.systemd.FileState(ctx, unit.ID)
	return "an alias of a unit that is " + behind, err
}
