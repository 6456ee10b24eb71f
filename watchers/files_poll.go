package watchers

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

// mostPolledParts bounds the probes of one tree, each of which takes a goroutine. Beyond it the whole tree is polled.
const mostPolledParts = 1000

// polling is what a subscription polls, since events cannot be relied on there. It never changes once made.
type polling struct {
	// blind is why inotify fails. It is nil if the file system is the only reason to poll.
	blind error
	parts map[polledPart]*Poll
}

// A polledPart is the subscription's whole path, or one folder in a tree whose rest has events.
type polledPart struct {
	path  string
	depth Depth
	fs    *fileSystem
}

// Sight says how the path is watched at present, under the name that users know it by.
func (s *Subscription) Sight(what string) Sight {
	polled := s.polled.Load()
	if polled == nil {
		return Sight{What: what}
	}
	sight := Sight{What: what, Manner: ByPolling, Blind: polled.blind}
	for part, poll := range polled.parts {
		switch err := poll.Blind(); {
		case err == nil:
		case errors.Is(err, errTooLarge) && polled.blind == nil:
			sight = Sight{What: what + ", which is too large to poll", Manner: EachRunInterval}
		default:
			err = fmt.Errorf("cannot poll %s: %w", part.path, err)
			if polled.blind != nil {
				err = fmt.Errorf("%w; %w", polled.blind, err)
			}
			return Sight{What: what, Manner: EachRunInterval, Blind: err}
		}
	}
	return sight
}

// Blind returns why events that should arrive do not, or nil. The path is polled meanwhile. The watcher keeps
// trying, and reports a change once it sees again.
func (s *Subscription) Blind() error {
	if polled := s.polled.Load(); polled != nil {
		return polled.blind
	}
	return nil
}

// Mark reports at once any change that only the next round of polling would have found. It is for a subscriber
// that is about to read the path, or that wants to know whether it has been left alone. It costs nothing
// where there are events, and says whether it found a change.
func (s *Subscription) Mark() (sawChange bool) {
	polled := s.polled.Load()
	if polled == nil {
		return false
	}
	for _, poll := range polled.parts {
		if poll.Mark() {
			sawChange = true
		}
	}
	return sawChange
}

// isUnheard reports whether n is a folder in which a change may give no event.
func (f *Files) isUnheard(n *node) bool {
	return n.folder != nil && (n.folder.fs.isSilent() || f.failed[n] != nil)
}

// reviewListers has settle review the subscriptions that cover n from above, or n's own entries.
func (f *Files) reviewListers(n *node) {
	for ; n != nil; n = n.parent {
		for _, s := range n.subscriptions {
			f.unreviewed[s] = struct{}{}
		}
	}
}

// neededPolling returns what s has to poll, and why inotify fails there if it does.
func (f *Files) neededPolling(s *Subscription) (parts []polledPart, blind error) {
	if s.end == nil || f.closed || len(f.failed)+len(f.silentMounts) == 0 {
		return nil, nil
	}
	fs, blind := f.unheardOnTheWay(s)
	if fs != nil {
		return []polledPart{{s.path, s.depth, fs}}, blind
	}
	if !s.reached || s.depth == Itself {
		return nil, nil
	}
	add := func(n *node) {
		if n.parent == nil || f.isUnheard(n.parent) {
			return // The part above covers it.
		}
		depth := Itself
		if s.depth == Tree && n.isWithin(s.end) {
			depth = Tree
		} else if n.parent != s.end {
			return
		}
		path := filepath.Join(s.path, strings.TrimPrefix(n.path(), s.end.path()))
		parts = append(parts, polledPart{path, depth, n.folder.fs})
		blind = cmp.Or(blind, f.failed[n])
	}
	for n := range f.failed {
		if add(n); len(parts) > mostPolledParts {
			return []polledPart{{s.path, s.depth, s.end.folder.fs}}, blind
		}
	}
	for n := range f.silentMounts {
		add(n)
	}
	return parts, blind
}

// unheardOnTheWay looks for a folder without events among those that lead to the subscription's path. If there
// is one, it returns the file system that a probe has to reckon with.
func (f *Files) unheardOnTheWay(s *Subscription) (fs *fileSystem, blind error) {
	lookUpwards := func(n *node) {
		for ; n != nil; n = n.parent {
			if !f.isUnheard(n) {
				continue
			}
			if fs == nil || !fs.isSilent() {
				fs = n.folder.fs
			}
			// Where there would be no events anyway, a missing watch is no trouble.
			if !n.folder.fs.isKernel {
				blind = cmp.Or(blind, f.failed[n])
			}
		}
	}
	// A folder that is only named is seen from its parent.
	if s.depth == Itself && !s.end.isMountPoint() {
		lookUpwards(s.end.parent)
	} else {
		lookUpwards(s.end)
	}
	for _, link := range s.links {
		lookUpwards(link.parent)
	}
	return fs, blind
}

// review starts and ends polls, so that s has those that it needs. A new poll has no fingerprint to go by, so
// it reports a change at its first round unless the subscriber marks it before then.
func (f *Files) review(s *Subscription) {
	parts, blind := f.neededPolling(s)
	var before map[polledPart]*Poll
	if polled := s.polled.Load(); polled != nil {
		before = polled.parts
	} else if len(parts) == 0 {
		return
	}
	after := make(map[polledPart]*Poll, len(parts))
	for _, part := range parts {
		if after[part] = cmp.Or(after[part], before[part]); after[part] == nil {
			key := fmt.Sprintf("file %p %d %s", part.fs, part.depth, part.path)
			after[part] = f.poller.addReading(key, newFileProbe(part), func() { s.changed(part.path, true) })
		}
	}
	for part, poll := range before {
		if after[part] != nil {
			continue
		}
		poll.Close()
		if s.end != nil { // It may have changed since the last round.
			f.notices = append(f.notices, notice{s, part.path, true})
		}
	}
	if len(after) == 0 {
		s.polled.Store(nil)
		delete(f.polled, s)
		return
	}
	s.polled.Store(&polling{blind: blind, parts: after})
	f.polled[s] = struct{}{}
}
