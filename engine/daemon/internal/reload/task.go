package reload

import "time"

// A Task is one piece of work for the machine's owner. Only one runs at a time.
type Task struct {
	Kind TaskKind
	// GatherFacts is for Current and Kept.
	GatherFacts bool
	// RenewFacts is the same for a change in live facts, and keeps measurements such as free memory. It holds
	// for the next compile, even if this task comes to nothing.
	RenewFacts bool
	// CheckFacts has a Current task renew them if any has changed, since new code may read one that nothing watches.
	CheckFacts bool
	// AtInputs has a Look read the inputs again, besides looking at the bus, and AtFacts the live facts.
	AtInputs, AtFacts bool

	// Wish is for Try.
	Wish *Wish

	// The rest is for Current and Try.

	// Anyway compiles even if no input differs.
	Anyway bool
	// Settled says that edits have ended, or that an operator vouches for them. Without it, code or data
	// that turns out to have changed may be half a deploy, and must not be enforced.
	Settled bool
	// Asked is set for SIGHUP and `taut reload`.
	Asked bool
	// Forced passes over a deploy that looks unfinished, and ends a revert.
	Forced bool
	// Frozen forbids enforcing code or data that has changed, since that is left to SIGHUP.
	Frozen bool
	// Trusting takes a change that no watcher saw for an input that never reads the same twice.
	Trusting bool
	// Allowance is how long it may run before it must give way to a change in other nodes' exports.
	Allowance time.Duration
}

// TaskKind names a piece of work.
type TaskKind uint8

// The kinds of task.
const (
	// Current compiles what is deployed now, and enforces it.
	Current TaskKind = iota
	// Kept compiles the revision in force again from its own code and data, for new exports or facts.
	Kept
	// Restore enforces the revision that an earlier process left in force, or that a trial replaced.
	Restore
	// Revert enforces the revision before the one in force.
	Revert
	// Look finds out whether exports, and perhaps the inputs or live facts, have changed. It compiles nothing.
	Look
	// Settings takes in a change to puppet.conf. It compiles nothing.
	Settings
	// Try compiles another environment. If that goes well, it is enforced, and is what is deployed from then on.
	Try
	// Return makes the node's own environment what is deployed again. It compiles nothing, and cannot fail.
	Return
)

// An Outcome is how a task ended.
type Outcome struct {
	Result Result
	// Err says why, for every result but Done, Unchanged, Overtaken and Yielded.
	Err error

	// SwappedAt is when a plan was put in force, if one was.
	SwappedAt time.Time
	// Changes says that this plan differs from the one before.
	Changes bool
	// MayMend says that it has a fault which can pass with no edit, so that it is worth compiling again.
	MayMend bool

	// Witnessed says of Overtaken that a watcher saw the edit.
	Witnessed bool
	// Alarming says of Held that it shows as stale at once, and Lasting that it will not end soon.
	Alarming, Lasting bool

	// CanRestore says of Return that the node's own environment has a revision to fall back on.
	CanRestore bool

	// These are what a Look found. ViewMoved is any change on the bus, and ExportsDiffer one that matters
	// to the catalog in force.
	Edited, ViewMoved, ExportsDiffer bool
	// FactsDigest stands for the new values of the live facts that were read and now differ. It is empty if none does.
	FactsDigest string
	// Outage is set if they differ, at least in part, because an address was lost that should come back.
	Outage error

	// HasNewFactReads says that the task has read live facts which may have changed before anything watched them.
	HasNewFactReads bool
	// HasOldFacts says of Restore that the catalog rests on the live facts of an earlier process.
	HasOldFacts bool
}

// Result sums up an outcome.
type Result uint8

// The results of a task.
const (
	// Done is a task that has put a plan in force, or has done all else that it is for.
	Done Result = iota
	Failed
	// Cancelled is a task that ended early because the machine said so.
	Cancelled

	// The rest are for Current and Try.

	// Unchanged found no input different, and so compiled nothing.
	Unchanged
	// Overtaken threw away a compile because its inputs changed.
	Overtaken
	// Yielded ran past its allowance, and gave way to a change in exports.
	Yielded
	// Held found a deploy that looks unfinished. Settings ends so too, while its file is being written.
	Held
	// AwaitsSignal was Frozen, and found a change.
	AwaitsSignal
	// PassedOver found the deploy that an operator has reverted.
	PassedOver
)

// Effects are what the owner must do now.
type Effects struct {
	// Cancel ends the task that is running. Its outcome must still be reported.
	Cancel bool
	Start  *Task
	// CheckAllDue, if set, is when the periodic check of every resource fell due.
	CheckAllDue time.Time
	// Answer says that all who have asked for a reload are to be told Refusal, which is nil if what is
	// deployed is in force.
	Answer  bool
	Refusal error
	// TrialAnswer says that whoever asked for a trial is to be told TrialRefusal, which is nil if it has begun.
	TrialAnswer  bool
	TrialRefusal error
}
