package report

import (
	"cmp"
	"errors"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/resource"
)

// LogEvent writes one line for each change of an event.
func LogEvent(log *zap.Logger, event sched.Event) {
	for _, change := range changesOf(event) {
		logChange(log, event, api.LogEntry{Event: documented(event, change), Change: change})
	}
}

func logChange(log *zap.Logger, event sched.Event, entry api.LogEntry) {
	line := cmp.Or(entry.Change.Subject, entry.Event.Resource) + ": " + entry.Event.Message
	// A one-off apply has no revision, and only one cause.
	if entry.Event.Corrective != nil && (event.Cause.Kind != sched.Started || event.RevisionID != "") {
		line += entry.Event.DescribeCause()
	}
	log.Log(eventLevel(event), line, zap.Inline(entry))
	if bug, ok := errors.AsType[*engine.PanicError](event.Err); ok {
		log.Debug(bug.Stack)
	}
}

// documented gives one change of an event the form that other programs see.
func documented(event sched.Event, change resource.Change) api.Event {
	shown := api.Event{
		Kind:      string(event.Kind),
		Resource:  event.Declaration.Ref.String(),
		Subject:   change.Subject,
		Property:  change.Property,
		Message:   describeEvent(event, change),
		Cause:     event.Cause.String(),
		Revision:  event.RevisionID,
		Displaced: change.Displaced,
	}
	if event.Kind == sched.Changed || event.Kind == sched.Refreshed {
		shown.Corrective = new(event.Corrective)
	}
	return shown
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
	case sched.DriftSeen:
		return "drifted: " + change.Describe("would change") + " (" + event.Reason + ")"
	case sched.LeftAlone, sched.Slow:
		return event.Reason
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
	case sched.Blocked, sched.Fighting, sched.LeftAlone:
		return zapcore.WarnLevel
	case sched.Recovered, sched.Waiting, sched.Slow:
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
