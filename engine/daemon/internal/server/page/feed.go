package page

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/internal/sched"
)

const (
	mostEntries = 200
	// eventsReplayed is how much of the history a feed starts with. Repeats take no room, so it is more than fits.
	eventsReplayed = 2000
)

// An entry is an event, or the same one several times.
type entry struct {
	// ID stays the same as repeats are added.
	ID int `json:"id"`
	happening
	Cause string    `json:"cause,omitempty"`
	Count int       `json:"count"`
	First time.Time `json:"first"`
	Time  time.Time `json:"time"`

	// isOver is set once the resource has recovered, so that its next failure is news.
	isOver bool
}

// A happening is what repeats have in common.
type happening struct {
	Kind string `json:"event"`
	Ref  string `json:"ref,omitempty"`
	// Subject names a part of the resource, such as one file of a tree.
	Subject string `json:"subject,omitempty"`
	Text    string `json:"text"`
}

// A feed keeps the latest events, with repeats folded together so that retries crowd nothing out.
type feed struct {
	mu sync.Mutex
	// entries are oldest first.
	entries []entry
	lastID  int
}

// newFeed takes in events until the channel is closed.
func newFeed(past []api.Event, future <-chan api.Event) *feed {
	f := &feed{}
	for _, event := range past {
		f.add(event)
	}
	go func() {
		for event := range future {
			f.add(event)
		}
	}()
	return f
}

func (f *feed) add(event api.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lastID++
	added := entry{
		ID:        f.lastID,
		happening: happening{Kind: event.Kind, Ref: event.Resource, Subject: event.Subject, Text: textOf(event)},
		Cause:     event.Cause,
		Count:     1,
		First:     event.Time,
		Time:      event.Time,
	}
	if event.Kind == string(sched.Recovered) {
		for i := range f.entries {
			f.entries[i].isOver = f.entries[i].isOver || f.entries[i].Ref == event.Resource
		}
	}
	if at := slices.IndexFunc(f.entries, added.repeats); at >= 0 {
		earlier := f.entries[at]
		added.ID, added.Count, added.First = earlier.ID, earlier.Count+1, earlier.First
		f.entries = slices.Delete(f.entries, at, at+1)
	}
	f.entries = append(f.entries[max(len(f.entries)+1-mostEntries, 0):], added)
}

func (e entry) repeats(earlier entry) bool {
	if earlier.isOver || e.happening != earlier.happening {
		return false
	}
	switch sched.EventKind(e.Kind) {
	case sched.Changed, sched.Refreshed:
		// A repair does not repeat a deploy, nor last week's repair.
		return e.Cause == earlier.Cause && e.Time.Sub(earlier.Time) < time.Minute
	case sched.Failed, sched.Blocked, sched.Waiting, sched.Fighting, sched.WouldChange, sched.WouldRefresh, sched.DriftSeen:
		return true
	default:
		return false
	}
}

func (f *feed) newestFirst() []entry {
	f.mu.Lock()
	defer f.mu.Unlock()
	entries := append([]entry{}, f.entries...)
	slices.Reverse(entries)
	return entries
}

// textOf passes on only the messages that are known to quote no value and no error. Any other event is told by its kind.
func textOf(event api.Event) string {
	kind := strings.ReplaceAll(event.Kind, "_", " ")
	switch event.Kind {
	case string(sched.Changed), string(sched.WouldChange), string(sched.DriftSeen):
		return strings.TrimSpace(event.Property + " " + kind)
	case string(sched.Waiting):
		return waitsForOthers
	case api.EventReloadAsked:
		return "an admin asked for a reload"
	case api.EventTrial:
		return "a trial of another environment began"
	case api.EventTrialEnded:
		return "the trial ended"
	case api.EventStale:
		return "the catalog is stale"
	case api.EventPaused, api.EventResumed:
		if event.Resource == "" {
			return "the node was " + kind
		}
	case string(sched.Blocked), string(sched.Fighting), string(sched.LeftAlone), string(sched.Recovered),
		api.EventReloaded, api.EventReverted, api.EventMissed:
		return cmp.Or(event.Message, kind)
	}
	return kind
}
