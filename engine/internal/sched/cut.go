package sched

import (
	"errors"

	"github.com/tautcm/taut/providers/resource"
)

// A run that was cut short is repeated unasked once, and not again: it may be what stops taut.
const mostCuts = 2

var (
	errCutAndGuarded = errors.New("it was cut short, so its guard is not believed; taut retry runs it again")
	errCutTwice      = errors.New("it was cut short twice when taut stopped; taut retry runs it again")
)

// A Cut counts the runs in a row that began and did not end. A command's run is counted on disk before it
// begins, so that a crash leaves the count behind.
type Cut struct {
	Count int `json:"count"`
	// Refresh says that the last of them was a refresh.
	Refresh bool `json:"refresh,omitempty"`
	// Cancelled says that an operator ended it.
	Cancelled bool `json:"cancelled,omitempty"`
}

// cutState is what a node knows of its runs that were cut short.
type cutState struct {
	Cut
	// fault is set once a command's Apply is known to need a retry by hand, and forced once that has come.
	fault  error
	forced bool
}

// recallCut takes up what an earlier process left, and keeps a refresh from being repeated for ever.
func (m *Machine) recallCut(n *Node) {
	n.cut.Cut = n.saved.Cut
	if !n.cut.Refresh || n.cut.Count < mostCuts || !n.refresh.owed || n.step.Noop {
		return
	}
	n.refresh.owed = false
	if n.traits().Command && n.cut.Count == mostCuts {
		n.refresh.failure = errCutTwice.Error()
		m.emit(n, Event{Kind: Failed, Err: errCutTwice})
		return
	}
	n.cut = cutState{}
	m.emit(n, Event{Kind: LeftAlone, Reason: "its refresh seems to restart taut, so it counts as made"})
}

// checkedAfterCut returns the changes to make to a command whose Apply was cut short, or reports that it
// is a fault. A guard that asks for a run is believed, and one that does not is not.
func (m *Machine) checkedAfterCut(n *Node, changes []resource.Change) (_ []resource.Change, isFault bool) {
	c := &n.cut
	switch {
	case c.Count == 0 || c.Refresh || !n.enforced() || !n.traits().Command:
		return changes, false
	case c.forced && len(changes) == 0:
		return []resource.Change{{Property: "returns", From: "cut short"}}, false
	case c.forced || len(changes) > 0 && c.Count < mostCuts && !c.Cancelled:
		return changes, false
	}
	isNews := c.fault == nil
	switch {
	case c.Cancelled:
		c.fault = errCommandCancelled
	case c.Count >= mostCuts:
		c.fault = errCutTwice
	default:
		c.fault = errCutAndGuarded
	}
	if isNews {
		m.emit(n, Event{Kind: Failed, Err: c.fault})
	}
	n.fresh, n.trouble = false, nil
	return nil, true
}

// beginRun counts a command's run as cut short until it has ended.
func (m *Machine) beginRun(n *Node, job *Job) {
	if !m.config.Live || !n.traits().Command {
		return
	}
	n.work.cutBefore = n.cut.Cut
	n.cut.Cut = Cut{Count: n.cut.Count + 1, Refresh: job.Phase == Refresh}
	if job.Phase == Apply {
		n.ran = ""
	}
	job.RunsCommand = true
	m.save(n)
}

// endRun settles that count, and reports whether a stop or a cancel cut the run short.
func (m *Machine) endRun(n *Node, result resource.Result) (wasCut bool) {
	if !m.config.Live {
		return false
	}
	// A supervisor may kill the command before taut does, so any failure during a stop counts.
	isCommand := n.traits().Command
	wasEnded := m.stopping || isCommand && n.work.job.cancelled
	wasCut = wasEnded && result.Err != nil && !isBusy(result.Err)
	didRun := len(result.Changes) > 0 || ranAndFailed(result.Err)
	switch {
	case wasCut && !isCommand && n.work.phase == Refresh:
		n.cut.Cut = Cut{Count: n.cut.Count + 1, Refresh: true}
	case wasCut:
	case didRun || result.Err == nil && (!isCommand || n.cut.forced):
		n.cut = cutState{}
	case isCommand:
		n.cut.Cut = n.work.cutBefore
	}
	return wasCut
}

// retryCut has a command that is a fault for having been cut short run again, whatever its guard says.
func (m *Machine) retryCut(n *Node) {
	if n.cut.fault != nil || n.cut.Count > 0 && n.refresh.failure != "" {
		n.cut.forced = true
	}
	if n.cut.fault != nil {
		n.cut.fault, n.fresh, n.cause = nil, true, Cause{Kind: RetriedByHand}
		m.checkMounts(n)
	}
}
