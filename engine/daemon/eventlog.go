package daemon

import (
	"cmp"
	"errors"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/resource"
)

// A LogEntry is the structured side of one line about a resource. The line's message says all that a
// reader needs, so a terminal shows only the Diff and Output beneath it.
type LogEntry struct {
	Kind     sched.EventKind
	Resource string
	Cause    string
	resource.Change
}

// MarshalLogObject implements zapcore.ObjectMarshaler.
func (e LogEntry) MarshalLogObject(encoder zapcore.ObjectEncoder) error {
	for _, field := range [][2]string{
		{"event", string(e.Kind)}, {"resource", e.Resource}, {"cause", e.Cause}, {"subject", e.Subject},
		{"property", e.Property}, {"from", e.From}, {"to", e.To}, {"diff", e.Diff}, {"output", e.Output},
	} {
		if field[1] != "" {
			encoder.AddString(field[0], field[1])
		}
	}
	return nil
}

// logEvent writes one line for each change of an event.
func logEvent(log *zap.Logger, event sched.Event) {
	ref := event.Declaration.Ref.String()
	for _, change := range changesOf(event) {
		message := cmp.Or(change.Subject, ref) + ": " + describeEvent(event, change) + describeCause(event)
		log.Log(eventLevel(event), message, zap.Inline(LogEntry{event.Kind, ref, event.Cause.String(), change}))
	}
	if bug, ok := errors.AsType[*engine.PanicError](event.Err); ok {
		log.Debug(bug.Stack)
	}
}

// changesOf gives an event that has no changes an empty one, so that it still makes a line.
func changesOf(event sched.Event) []resource.Change {
	if len(event.Changes) == 0 {
		return []resource.Change{{}}
	}
	return event.Changes
}

func describeEvent(event sched.Event, change resource.Change) string {
	switch event.Kind {
	case sched.Changed:
		return cmp.Or(change.Message, change.Describe("changed"))
	case sched.Refreshed:
		return cmp.Or(change.Message, "refreshed")
	case sched.WouldChange:
		return change.Describe("would change") + " (" + cmp.Or(event.Reason, "noop") + ")" // its Message is worded as done
	case sched.WouldRefresh:
		return "would be refreshed (noop)"
	case sched.Failed:
		return "failed: " + event.Err.Error() + describePlace(event.Declaration) + describeRetry(event.RetryAt)
	case sched.Recovered:
		return "no longer failing"
	case sched.Blocked:
		return "not applied: it " + event.Reason
	case sched.Fighting:
		return "something else keeps changing it, so its repairs back off"
	case sched.Waiting:
		return "waiting: " + event.Reason
	}
	return string(event.Kind)
}

func describeCause(event sched.Event) string {
	if event.Cause.Kind == sched.Started || event.Kind != sched.Changed && event.Kind != sched.Refreshed {
		return ""
	}
	return " (" + event.Cause.String() + ")"
}

func describePlace(declaration *graph.Resource) string {
	if declaration.Position.File == "" {
		return ""
	}
	return " (declared at " + declaration.Position.String() + ")"
}

func describeRetry(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return "; next try in " + time.Until(at).Round(time.Second).String()
}

// eventLevel honours the loglevel metaparameter for changes, as Puppet does.
func eventLevel(event sched.Event) zapcore.Level {
	switch event.Kind {
	case sched.Failed:
		return zapcore.ErrorLevel
	case sched.Blocked, sched.Fighting:
		return zapcore.WarnLevel
	case sched.Recovered, sched.Waiting:
		return zapcore.InfoLevel
	default:
	}
	switch event.Declaration.Params.Text("loglevel") {
	case "debug", "verbose", "info":
		return zapcore.DebugLevel
	case "warning":
		return zapcore.WarnLevel
	case "err", "alert", "emerg", "crit":
		return zapcore.ErrorLevel
	}
	return zapcore.InfoLevel
}
