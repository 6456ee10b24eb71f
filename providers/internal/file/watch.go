package file

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/tree"
	"github.com/tautcm/taut/watchers"
)

// A source is read once it has been left alone for sourceQuiet, or after sourcePatience in any case, so
// that what a deploy has half written or briefly removed is not copied.
const (
	sourceQuiet    = 100 * time.Millisecond
	sourcePatience = 2 * time.Second
)

type watch struct {
	subscriptions []*watchers.Subscription
	noticed       tree.Noticed
	// stirred is set by each change to a source.
	stirred atomic.Bool
}

func (w *watch) awaitSources(ctx context.Context) {
	for waited := time.Duration(0); waited < sourcePatience && w.stirred.Swap(false); waited += sourceQuiet {
		select {
		case <-time.After(sourceQuiet):
		case <-ctx.Done():
			return
		}
		for _, source := range w.subscriptions[1:] {
			source.Mark()
		}
	}
}

func (f *file) depth() watchers.Depth {
	switch {
	case f.recursion == nil || f.recursion.limit == 0:
		return watchers.Itself
	case f.recursion.limit == 1:
		return watchers.Entries
	}
	return watchers.Tree
}

// inputs lists the live paths that the file is made from. A change to what is pinned is a new revision instead.
func (f *file) inputs() []string {
	switch {
	case f.generated != nil:
		return f.generated.Inputs.Live()
	case f.recursion != nil && f.target != "":
		return []string{f.target}
	}
	return f.sources.Live()
}

// Watch implements resource.Watcher.
func (f *file) Watch(wake func()) {
	w := &watch{}
	for i, root := range append([]string{f.path}, f.inputs()...) {
		root = filepath.Clean(root)
		changed := func(path string, beneath bool) {
			if f.recursion != nil {
				if !f.covers(root, path) {
					return
				}
				w.noticed.Add(root, path, beneath)
			}
			if i > 0 {
				w.stirred.Store(true)
			}
			wake()
		}
		w.subscriptions = append(w.subscriptions, f.provider.settings.Files.Observe(root, f.depth(), changed))
	}
	f.watch.Store(w)
	f.watchPolicy(wake)
}

// covers reports whether a change at a path in the tree, or in one of its sources, can matter.
func (f *file) covers(root, path string) bool {
	if path == root {
		return true
	}
	// Heeding our own backups would go on without end: a purge would back each one up in turn.
	if f.backup.suffix != "" && strings.HasSuffix(path, f.backup.suffix) {
		return false
	}
	entry, depth := f.path, 0
	for name := range strings.SplitSeq(strings.TrimPrefix(path[len(root):], "/"), "/") {
		entry, depth = filepath.Join(entry, name), depth+1
		if depth > f.recursion.limit || f.recursion.skips(entry, name) {
			return false
		}
	}
	return true
}

// Unwatch implements resource.Watcher.
func (f *file) Unwatch() {
	f.unwatchPolicy()
	if w := f.watch.Swap(nil); w != nil {
		for _, subscription := range w.subscriptions {
			subscription.Close()
		}
	}
}

// Mark implements resource.Marker.
func (f *file) Mark() {
	if w := f.watch.Load(); w != nil {
		for _, subscription := range w.subscriptions {
			subscription.Mark()
		}
	}
}

// IsPolled implements resource.PollReporter.
func (f *file) IsPolled() bool {
	w := f.watch.Load()
	return w != nil && slices.ContainsFunc(w.subscriptions, func(subscription *watchers.Subscription) bool {
		return subscription.Sight("").Manner == watchers.ByPolling
	})
}

// Watching implements resource.Watcher.
func (f *file) Watching() []watchers.Sight {
	w := f.watch.Load()
	var sights []watchers.Sight
	for i, path := range append([]string{f.path}, f.inputs()...) {
		sight := watchers.Sight{What: kit.DescribeWatch(f.depth()) + path}
		if i > 0 {
			sight.What = "its source " + path
		}
		if w != nil && i < len(w.subscriptions) {
			sight = w.subscriptions[i].Sight(sight.What)
		}
		sight.What, sight.Blind = f.redact(sight.What), f.redactError(sight.Blind)
		sights = append(sights, sight)
	}
	if f.follow && f.depth() != watchers.Itself {
		sights = append(sights, watchers.Sight{What: "what the links in it lead to", Manner: watchers.EachRunInterval})
	}
	if f.sources.Fetches() || f.generated != nil && f.generated.Inputs.Fetches() {
		sights = append(sights, watchers.Sight{What: "its source on the web", Manner: watchers.EachRunInterval})
	}
	return append(sights, f.policySights()...)
}

func (f *file) blind() error {
	if w := f.watch.Load(); w != nil {
		for _, subscription := range w.subscriptions {
			if err := subscription.Blind(); err != nil {
				return err
			}
		}
	}
	return nil
}
