package service

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tautcm/taut/providers/internal/command"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

// How long someone else's work on a unit is waited for. systemd's own restarts get less, since a unit
// that crashes in a loop would otherwise never show as a fault.
const jobPatience, autoRestartPatience = 10 * time.Minute, 10 * time.Second

// A service is one of systemd's units.
type service struct {
	kit.Watches
	systemd *watchers.Systemd
	// yields is set in the daemon, which leaves others' work to finish.
	yields               bool
	name, ensure, enable string
	own                  ownCommands

	// unit is the latest reading. It has no ID for a template, or if there is no systemd.
	unit      watchers.Unit
	busySince time.Time
	// spent says why the unit is inactive by design after our start, which a signal must not repeat.
	spent watchers.Ending
	// wasStopped and wasStarted are set once we have done that to the unit.
	wasStopped, wasStarted bool
	// hasRun is set if a check has found the unit up since we last started it, so that a start is a repair.
	hasRun bool
	// reloadedAt is when systemd was last reloaded for a start.
	reloadedAt time.Time
	// unmoved is how the unit's files stood after an enable or disable that did not have the declared result.
	unmoved string
	watch   *unitWatch
	// processes is set for a service with its own status command.
	processes *processes
}

// Check reports a wrong state alone, as Puppet does. Apply then sees to enable as well.
func (s *service) Check(ctx context.Context, scope resource.Scope) ([]resource.Change, error) {
	if s.ensure == "" {
		return s.checkEnable(ctx)
	}
	state, err := s.state(ctx)
	if err != nil {
		return nil, err
	}
	// A condition may have come to hold, which only a start can show.
	if s.unit.ActiveState != "inactive" || s.spent == watchers.ConditionUnmet && scope == resource.Everything {
		s.spent = watchers.StaysUp
	}
	s.hasRun = s.hasRun || s.unit.Active() && s.unit.Job == ""
	systemdAgrees := s.unit.LoadState == "loaded" && stateWord(s.unit.Active()) == state
	isSettling := s.processes.isSettling(ctx, scope, state, s.ensure) && !systemdAgrees
	if state == s.ensure || s.spent == watchers.ConditionUnmet || isSettling {
		s.busySince = time.Time{}
		s.watch.muted.Store(false)
		return s.checkEnable(ctx)
	}
	if err := s.busy(ctx); err != nil {
		return nil, err
	}
	change := ensureChange(state, s.ensure)
	if s.ensure == running && s.crashed() {
		change.Kind = resource.Wrong
	}
	if change.Recurs, err = s.whyStateRecurs(ctx); err != nil {
		return nil, err
	}
	if change.Recurs != "" {
		// A wrong state that has to wait must not hide an enable that need not.
		if enabling, err := s.checkEnable(ctx); err != nil || len(enabling) > 0 && enabling[0].Recurs == "" {
			return enabling, err
		}
	}
	return []resource.Change{change}, nil
}

// crashed reports whether the unit came to a bad end that nobody asked for. A clean end with no job is
// no crash, since that is how `pg_ctl stop` and a plain `kill` look.
func (s *service) crashed() bool {
	if s.unit.ActiveState != "failed" {
		return s.unit.AboutToRestart()
	}
	live, ourAttemptFailed := s.watch.live.Load(), s.watch.muted.Load()
	return live == nil || ourAttemptFailed || live.Crashed()
}

func (s *service) Apply(ctx context.Context, changes []resource.Change) ([]resource.Change, error) {
	var made []resource.Change
	if len(changes) > 0 && changes[0].Property == "ensure" {
		act := s.start
		if s.ensure == stopped {
			act = s.stop
		}
		if err := s.muting(ctx, act); err != nil {
			return nil, err
		}
		made = append(made, changes[0])
	}
	enabling, err := s.checkEnable(ctx)
	if err != nil || len(enabling) == 0 {
		return made, err
	}
	if err := s.applyEnable(ctx); err != nil {
		return made, err
	}
	return append(made, enabling...), s.noteIfUnmoved(ctx)
}

func (s *service) Refresh(ctx context.Context) ([]resource.Change, error) {
	state, err := s.state(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.busy(ctx); err != nil {
		return nil, err
	}
	if state == stopped && s.spent == watchers.StaysUp {
		return nil, nil
	}
	if err := s.muting(ctx, s.restart); err != nil {
		return nil, err
	}
	return []resource.Change{restarted}, nil
}

func (s *service) state(ctx context.Context) (state string, err error) {
	s.unit, err = s.systemd.Unit(ctx, s.name)
	if s.own.status != "" && (err == nil || errors.Is(err, watchers.ErrNoSystemd)) {
		return s.own.state(ctx)
	}
	return stateWord(s.unit.Active()), err
}

// busy returns a *resource.BusyError if acting now would cut into someone else's work.
func (s *service) busy(ctx context.Context) error {
	if !s.yields || s.unit.ID == "" {
		return nil
	}
	if stopping, err := s.systemd.ShuttingDown(ctx); err != nil {
		return err
	} else if stopping {
		return &resource.BusyError{Reason: "the machine is shutting down"}
	}
	var reason string
	patience := jobPatience
	switch {
	case s.unit.Job != "":
		reason = fmt.Sprintf("systemd has a %s job for %s", s.unit.Job, s.name)
	case s.unit.AboutToRestart():
		reason, patience = "systemd is about to restart "+s.name, autoRestartPatience
	case s.unit.ActiveState == "activating", s.unit.ActiveState == "deactivating":
		reason = s.name + " is " + s.unit.ActiveState
	default:
		s.busySince = time.Time{}
		return nil
	}
	if s.busySince.IsZero() {
		s.busySince = time.Now()
	}
	if time.Since(s.busySince) > patience {
		return nil
	}
	return &resource.BusyError{Reason: reason}
}

// muting keeps the signals of a failed attempt from prompting the next one at once.
func (s *service) muting(ctx context.Context, act func(context.Context) error) error {
	s.watch.muted.Store(true)
	if err := act(ctx); err != nil {
		if unit, unread := s.systemd.Unit(ctx, s.name); unread == nil && unit.Active() {
			s.watch.muted.Store(false) // It survived a failed restart, and may yet crash.
		}
		return err
	}
	s.watch.muted.Store(false)
	s.busySince = time.Time{}
	s.processes.noteAction(ctx)
	if !s.yields || s.unit.ID == "" || s.ensure != running {
		return nil
	}
	unit, err := s.systemd.Unit(ctx, s.name)
	if s.spent = watchers.StaysUp; err == nil && unit.ActiveState == "inactive" {
		s.spent, _ = s.systemd.Ending(ctx, unit.ID) // If in doubt, it is checked again.
	}
	if !unit.Active() && s.spent == watchers.StaysUp && s.own.status == "" {
		s.watch.notify("")
	}
	return nil
}

func (s *service) start(ctx context.Context) error {
	if err := s.reload(ctx, s.own.start == "" && s.mayBeUnknownToSystemd()); err != nil {
		return err
	}
	if s.own.start == "" && s.unit.LoadState == "masked" {
		if err := s.systemctl(ctx, "unmask"); err != nil {
			return err
		}
	}
	s.hasRun = false
	err := s.drive(ctx, "start", s.own.start, s.systemd.Start)
	s.wasStarted = err == nil
	return err
}

// mayBeUnknownToSystemd reports whether a start calls for a reload, whatever the unit's own files say. Puppet
// reloads before every start, and code relies on that for init scripts, generators and the units that this one
// pulls in. A repair does without, and so do the quick retries of a start that fails.
func (s *service) mayBeUnknownToSystemd() bool {
	const pause = 25 * time.Minute
	return s.unit.LoadState == "not-found" || !s.hasRun && time.Since(s.reloadedAt) > pause
}

func (s *service) restart(ctx context.Context) error {
	if err := s.reload(ctx, false); err != nil {
		return err
	}
	return s.drive(ctx, "restart", s.own.restart, s.systemd.Restart)
}

func (s *service) stop(ctx context.Context) error {
	if s.wasStopped && s.unit.ID != "" {
		// A trigger fails once its unit hits the start limit, to which each of our stops has added.
		_ = s.systemd.ClearStartLimit(ctx, s.name) // It fails on a unit that is not loaded.
	}
	err := s.drive(ctx, "stop", s.own.stop, s.systemd.Stop)
	s.wasStopped = s.wasStopped || err == nil
	return err
}

type job func(ctx context.Context, name string) error

// reload has systemd read its unit files again if this unit's have changed, or regardless.
func (s *service) reload(ctx context.Context, regardless bool) error {
	if s.unit.ID == "" {
		return nil
	}
	stale, err := s.systemd.NeedsReload(ctx, s.unit.ID)
	if err != nil || !stale && !regardless {
		return err
	}
	// systemd refuses a reload when /run is nearly full, and a policy may. That need not keep a sound unit down.
	if err := s.systemd.Reload(ctx); err != nil && stale {
		return fmt.Errorf("reloading systemd's unit files: %w", err)
	}
	s.reloadedAt = time.Now()
	unit, err := s.systemd.Unit(ctx, s.name)
	if err == nil {
		s.unit = unit
	}
	return err
}

func (s *service) drive(ctx context.Context, verb, own string, standard job) error {
	if own != "" {
		return s.own.run(ctx, verb, own)
	}
	began := time.Now()
	if err := standard(ctx, s.name); err != nil {
		return fmt.Errorf("could not %s %s: %w%s", verb, s.name, err, s.journal(ctx, began))
	}
	return nil
}

// journal gives the unit's latest log lines, to follow an error, or nothing if they cannot be had.
func (s *service) journal(ctx context.Context, since time.Time) string {
	read := command.Tool("journalctl", "--quiet", "--no-pager", "--output=cat", "--lines=20",
		fmt.Sprintf("--since=@%d", since.Unix()), "--unit="+s.name)
	read.Timeout, read.SplitStderr = 5*time.Second, true
	lines, err := read.Output(ctx)
	if lines = strings.TrimSpace(lines); err != nil || lines == "" {
		return ""
	}
	return "; its journal says:\n" + lines
}
