package page

import (
	"strings"
	"time"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/internal/plural"
)

// stateTrial is how the notice of a trial looks. No node is in that state.
const stateTrial = "trial"

// A notice is a sentence about the node. It reads: the reference, the text, "until" and the time, the reason, and a
// note. The browser words the time, since only it knows the reader's zone.
type notice struct {
	State  api.NodeState `json:"state"`
	Ref    string        `json:"ref,omitempty"`
	Text   string        `json:"text"`
	Until  time.Time     `json:"until,omitzero"`
	Reason string        `json:"reason,omitempty"`
	Note   string        `json:"note,omitempty"`
}

func noticesOf(node api.Status, now time.Time) []notice {
	notices := []notice{}
	say := func(state api.NodeState, text string) { notices = append(notices, notice{State: state, Text: text}) }
	switch {
	case node.State == api.Stale && node.Catalog == nil:
		say(api.Stale, "No catalog is in force; `taut status` shows why")
	case node.State == api.Stale:
		say(api.Stale, "The catalog in force is not that of the current code and data; `taut status` shows why")
	case node.DeferredReload != "":
		say(api.Converging, "A reload is put off; `taut status` shows why")
	}
	switch {
	case node.Bus != nil && node.Bus.State == "fault":
		say(api.Failed, "This node has a fault on the bus; `taut status` shows it")
	case len(node.Faults) > 0 && node.State != api.Stale:
		say(api.Failed, "The node as a whole has "+plural.Count(len(node.Faults), "fault")+"; see `taut status`")
	}
	if len(node.Notices) > 0 {
		say(api.Drifted, "A watcher gives no events, so what it covers is polled; `taut status` shows why")
	}
	if node.Hold != "" {
		say(api.Converging, "Repairs wait: "+node.Hold)
	}
	for _, work := range node.Running {
		text := "has been " + work.Doing + " for " + now.Sub(work.Since).Round(time.Second).String()
		notices = append(notices, noticeAbout(api.Converging, work.Ref, text))
	}
	if trial := node.Trial; trial != nil {
		text := "The node is trying the environment " + trial.Environment + " in place of " + trial.OwnEnvironment
		notices = append(notices, notice{State: stateTrial, Text: text, Until: trial.Until})
	}
	for _, pause := range node.Pauses {
		notices = append(notices, pauseNotice(pause))
	}
	return notices
}

// noticeAbout makes a sentence about a resource or, with no reference, about the node.
func noticeAbout(state api.NodeState, ref, text string) notice {
	if ref == "" {
		text = "The node " + text
	}
	return notice{State: state, Ref: ref, Text: text}
}

func pauseNotice(pause api.Pause) notice {
	text := "is paused"
	switch pause.Source {
	case api.PausedByBus:
		text += " over the bus"
	case api.PausedByPuppet:
		text += " by Puppet's disable lock"
	default:
	}
	if pause.Command != "" {
		text += " while " + pause.Command + " runs"
		if !pause.Until.IsZero() {
			text += ", at most"
		}
	}
	paused := noticeAbout(api.Paused, pause.Target, text)
	paused.Until, paused.Reason = pause.Until, pause.Reason
	var notes []string
	if pause.Resources != nil {
		notes = append(notes, "holds "+plural.Count(*pause.Resources, "resource"))
	}
	if pause.Scope != "" {
		notes = append(notes, "set for "+pause.Scope)
	}
	if pause.Unsaved {
		notes = append(notes, "not stored, so a restart will end it")
	}
	paused.Note = strings.Join(notes, "; ")
	return paused
}
