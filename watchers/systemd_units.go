package watchers

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	sd "github.com/coreos/go-systemd/v22/dbus"
)

// A Unit is what systemd says of one unit now.
type Unit struct {
	// ID is the unit's own name, which differs from the one asked for if that is an alias.
	ID                               string
	LoadState, ActiveState, SubState string
	// Job is the type of the job that is queued or running, such as "restart", or empty.
	Job   string
	jobID uint32
}

// Active is what `systemctl is-active` would say.
func (u Unit) Active() bool {
	return u.ActiveState == "active" || u.ActiveState == "reloading" || u.ActiveState == "refreshing"
}

// AboutToRestart reports whether the unit has ended, and systemd is waiting out its RestartSec.
func (u Unit) AboutToRestart() bool { return strings.HasPrefix(u.SubState, "auto-restart") }

// Unit reads a unit's state. One that does not exist is inactive, with the LoadState "not-found". So is a name
// that can never run, such as a template's, which has no ID either.
func (s *Systemd) Unit(ctx context.Context, name string) (Unit, error) {
	var u sd.UnitStatus
	err := s.call(ctx, func(ctx context.Context, link *systemdLink) (err error) {
		u, err = link.status(ctx, name)
		return err
	})
	if err != nil {
		return Unit{}, err
	}
	if u.Name == "" {
		return Unit{LoadState: "not-found", ActiveState: "inactive"}, nil
	}
	s.follow(name, u.Path)
	return Unit{u.Name, u.LoadState, u.ActiveState, u.SubState, u.JobType, u.JobId}, nil
}

// FileState is what `systemctl is-enabled` would print for a native unit. It is empty if the unit has no file,
// and "bad" if systemd cannot make sense of it, as when it is a link to nothing. Unlike the unit's UnitFileState
// property, it is fresh before a reload.
func (s *Systemd) FileState(ctx context.Context, name string) (string, error) {
	var state string
	err := s.call(ctx, func(ctx context.Context, link *systemdLink) error {
		return link.manager(ctx, "GetUnitFileState", name).Store(&state)
	})
	switch busErrorName(err) {
	case "org.freedesktop.DBus.Error.FileNotFound", systemdName + ".NoSuchUnit":
		return "", nil
	case accessDenied, "org.freedesktop.DBus.Error.InteractiveAuthorizationRequired",
		"org.freedesktop.DBus.Error.NoMemory", "org.freedesktop.DBus.Error.Timeout":
		return "", err
	}
	if isRefusal(err) {
		return "bad", nil // systemd passes on whatever errno it met, and which one differs between its versions.
	}
	return state, err
}

// ActiveTriggers names the socket, path and timer units that stand ready to start a unit.
func (s *Systemd) ActiveTriggers(ctx context.Context, id string) ([]string, error) {
	var active []string
	err := s.call(ctx, func(ctx context.Context, link *systemdLink) error {
		property, err := link.calls.GetUnitPropertyContext(ctx, id, "TriggeredBy")
		if err != nil {
			return err
		}
		names, _ := property.Value.Value().([]string)
		active = nil
		for _, name := range names {
			trigger, err := link.status(ctx, name)
			if err != nil {
				return err
			}
			if trigger.ActiveState == "active" {
				active = append(active, name)
			}
		}
		return nil
	})
	slices.Sort(active)
	return active, err
}

// ClearStartLimit has systemd forget how often a unit was started lately, and that it has failed.
func (s *Systemd) ClearStartLimit(ctx context.Context, name string) error {
	return s.call(ctx, func(ctx context.Context, link *systemdLink) error {
		return link.calls.ResetFailedUnitContext(ctx, name)
	})
}

// ShuttingDown reports whether the machine is on its way to a halt or a reboot.
func (s *Systemd) ShuttingDown(ctx context.Context) (bool, error) {
	var state any
	err := s.call(ctx, func(ctx context.Context, link *systemdLink) error {
		property, err := link.calls.SystemStateContext(ctx)
		if err == nil {
			state = property.Value.Value()
		}
		return err
	})
	return state == "stopping", err
}

// Reload has systemd read its unit files again.
func (s *Systemd) Reload(ctx context.Context) error {
	return s.call(ctx, func(ctx context.Context, link *systemdLink) error { return link.calls.ReloadContext(ctx) })
}

// Start starts a unit and waits for the job. Success does not mean that the unit is still running.
func (s *Systemd) Start(ctx context.Context, name string) error {
	return s.runJob(ctx, name, (*sd.Conn).StartUnitContext, true)
}

// Restart restarts a unit and waits for the job.
func (s *Systemd) Restart(ctx context.Context, name string) error {
	return s.runJob(ctx, name, (*sd.Conn).RestartUnitContext, true)
}

// Stop stops a unit and waits for the job.
func (s *Systemd) Stop(ctx context.Context, name string) error {
	return s.runJob(ctx, name, (*sd.Conn).StopUnitContext, false)
}

type enqueue func(conn *sd.Conn, ctx context.Context, name, mode string, result chan<- string) (int, error)

func (s *Systemd) runJob(ctx context.Context, name string, job enqueue, starts bool) error {
	// go-systemd blocks its only dispatcher on this channel, so it needs room for the one result.
	result := make(chan string, 1)
	var id int
	err := s.call(ctx, func(ctx context.Context, link *systemdLink) (err error) {
		if starts {
			// This clears the start limit, which counts our starts too. It fails on an unloaded unit.
			_ = link.calls.ResetFailedUnitContext(ctx, name)
		}
		id, err = job(link.calls, ctx, name, "replace", result)
		return err
	})
	if err != nil {
		return err
	}
	outcome, err := s.awaitJob(ctx, name, uint32(id), result, starts)
	if ctx.Err() != nil {
		// systemd has the job and will see it through. If it is our own restart, calling it undone would repeat it for ever.
		return nil
	}
	if err == nil && outcome != "done" && outcome != "skipped" {
		return fmt.Errorf("its job ended with the result %q", outcome)
	}
	return err
}

// awaitJob looks at the unit now and then, because a result is lost if the connection breaks first.
func (s *Systemd) awaitJob(ctx context.Context, name string, id uint32, result <-chan string, starts bool) (string, error) {
	const interval, patience = time.Second, 30 * time.Minute
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("its job is still not done after %s", patience))
	defer cancel()
	for presumed := ""; ; {
		select {
		case outcome := <-result:
			return outcome, nil
		case <-ctx.Done():
			return "", context.Cause(ctx)
		case <-time.After(interval):
		}
		if presumed != "" {
			return presumed, nil
		}
		switch unit, err := s.Unit(ctx, name); {
		case err != nil:
			return "", err
		case unit.jobID == id:
		case starts && unit.ActiveState == "failed", !starts && unit.Active():
			presumed = "failed"
		default:
			presumed = "done"
		}
	}
}

// An Ending says why a unit is meant to be inactive after a good start.
type Ending int

const (
	// StaysUp is for a unit that is not.
	StaysUp Ending = iota
	// Oneshot is for a service that has done its work.
	Oneshot
	// ConditionUnmet is for a unit that systemd passed over.
	ConditionUnmet
)

// Ending explains a unit that is inactive after a good start.
func (s *Systemd) Ending(ctx context.Context, id string) (Ending, error) {
	var properties map[string]any
	err := s.call(ctx, func(ctx context.Context, link *systemdLink) (err error) {
		properties, err = link.calls.GetAllPropertiesContext(ctx, id)
		return err
	})
	conditions, _ := properties["Conditions"].([][]any)
	commands, _ := properties["ExecCondition"].([][]any)
	// Only newer versions count ExecCondition= towards ConditionResult. That is also false for a unit which
	// systemd has unloaded since, as it does with an inactive one that nothing refers to.
	wasSkipped := properties["ConditionResult"] == false || properties["Result"] == "exec-condition"
	switch {
	case wasSkipped && len(conditions)+len(commands) > 0:
		return ConditionUnmet, err
	case properties["Type"] == "oneshot":
		return Oneshot, err
	}
	return StaysUp, err
}

// StopsWhenUnneeded reports whether systemd stops a unit as soon as no other needs it.
func (s *Systemd) StopsWhenUnneeded(ctx context.Context, id string) (bool, error) {
	var stops bool
	err := s.call(ctx, func(ctx context.Context, link *systemdLink) error {
		property, err := link.calls.GetUnitPropertyContext(ctx, id, "StopWhenUnneeded")
		stops = err == nil && property.Value.Value() == true
		return err
	})
	return stops, err
}
