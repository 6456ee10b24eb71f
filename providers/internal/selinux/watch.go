package selinux

import (
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/tautcm/taut/watchers"
)

// policyQuiet is how long the policy must have been left alone. semanage replaces its files one by one.
const policyQuiet = 500 * time.Millisecond

// A Watch tells any number of followers when the policy changes, through one set of subscriptions.
// The zero Watch is ready for use, and watches nothing while it has no follower.
type Watch struct {
	mutex         sync.Mutex
	files         *watchers.Files
	followers     map[any]func()
	subscriptions []*watchers.Subscription
	quiet         *time.Timer
}

// Follow has changed called after each change, until Leave is given the same key.
func (w *Watch) Follow(files *watchers.Files, key any, changed func()) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.followers == nil {
		w.files, w.followers = files, map[any]func(){}
		w.quiet = time.AfterFunc(policyQuiet, w.tell)
		w.quiet.Stop()
		w.subscribe()
	}
	w.followers[key] = changed
}

// Leave ends what Follow began.
func (w *Watch) Leave(key any) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	delete(w.followers, key)
	if w.followers != nil && len(w.followers) == 0 {
		w.quiet.Stop()
		closeAll(w.subscriptions)
		w.followers, w.subscriptions = nil, nil
	}
}

// Sight says how the policy is watched, which is as well as the worst of its parts.
func (w *Watch) Sight() watchers.Sight {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	worst := watchers.Sight{What: "the SELinux policy's file contexts"}
	for _, subscription := range w.subscriptions {
		if sight := subscription.Sight(worst.What); sight.Manner > worst.Manner {
			worst = sight
		}
	}
	return worst
}

// subscribe watches the policy that the config file now chooses, in place of any other.
func (w *Watch) subscribe() {
	quiet, earlier := w.quiet, w.subscriptions
	touched := func(string) { quiet.Reset(policyQuiet) }
	config := w.files.Subscribe(filepath.Join(configDirectory, "config"), watchers.Itself, touched)
	directory := hostPolicies.policyDirectory()
	w.subscriptions = []*watchers.Subscription{
		config,
		w.files.Subscribe(filepath.Join(directory, contextsDirectory), watchers.Entries, touched),
		w.files.Subscribe(filepath.Join(directory, rangeNamesFile), watchers.Itself, touched),
	}
	closeAll(earlier)
}

func (w *Watch) tell() {
	w.mutex.Lock()
	followers := slices.Collect(maps.Values(w.followers))
	if len(followers) > 0 {
		w.subscribe()
	}
	w.mutex.Unlock()
	for _, changed := range followers {
		changed()
	}
}

func closeAll(subscriptions []*watchers.Subscription) {
	for _, subscription := range subscriptions {
		subscription.Close()
	}
}
