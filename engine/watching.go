package engine

import (
	"cmp"
	"slices"

	"github.com/tautcm/taut/internal/plural"
	"github.com/tautcm/taut/watchers"
)

// Watching is how each part of one resource's state was watched when a Snapshot was taken.
type Watching []watchers.Sight

// Manner is the slowest way in which drift is noticed. It leaves out the parts that no watcher could see,
// unless there are no others.
func (w Watching) Manner() watchers.Manner {
	slowest, seesAnything := watchers.ByEvents, false
	for _, sight := range w {
		if !isBeyondWatching(sight) {
			slowest, seesAnything = max(slowest, sight.Manner), true
		}
	}
	if !seesAnything {
		return watchers.EachRunInterval
	}
	return slowest
}

// IsPartial reports whether some parts are watched, and others are by nature left to the periodic check.
func (w Watching) IsPartial() bool {
	return w.Manner() != watchers.EachRunInterval && slices.ContainsFunc(w, isBeyondWatching)
}

func isBeyondWatching(sight watchers.Sight) bool {
	return sight.Manner == watchers.EachRunInterval && sight.Blind == nil
}

// Blind returns why a watcher does not work as it should, or nil. A part that is not even polled comes first.
func (w Watching) Blind() error {
	return cmp.Or(w.blindAnd(watchers.EachRunInterval), w.blindAnd(watchers.ByPolling))
}

// blindAnd returns why the first part that has been reduced to this manner is so.
func (w Watching) blindAnd(manner watchers.Manner) error {
	for _, sight := range w {
		if sight.Manner == manner && sight.Blind != nil {
			return sight.Blind
		}
	}
	return nil
}

// HasManner reports whether it can be said how the resource is watched. That cannot be said of one that has
// no state to drift, nor of one that has yet to have its turn, and starts to watch when it does.
func (s Status) HasManner() bool {
	return s.NeedsWatch && (s.hasWatcher || !s.Watchable)
}

// Blindness says in one line which resources have lost their watchers and cannot be polled either, or is empty.
func (s Snapshot) Blindness() string {
	return s.describeBlind(watchers.EachRunInterval, " not watched, and left to the periodic check")
}

// Fallback says in one line which resources are polled in place of their watchers, or is empty.
func (s Snapshot) Fallback() string {
	return s.describeBlind(watchers.ByPolling, " polled every "+watchers.PollIntervalText+", since events do not arrive")
}

func (s Snapshot) describeBlind(manner watchers.Manner, predicate string) string {
	count, first := 0, ""
	for _, status := range s.Resources {
		blind := status.Watching.blindAnd(manner)
		if blind == nil || status.Watching.Manner() != manner {
			continue
		}
		if count++; count == 1 {
			first = status.Declaration.Ref.String() + ": " + blind.Error()
		}
	}
	if count == 0 {
		return ""
	}
	return plural.Count(count, "resource") + predicate + "; the first is " + first
}
