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

// An entry is an event and its repeats.
type entry struct {
	ID int `json:"id"`
	happening
	// Cause and Time are those of the first, and Last is the time of the latest.
	Cause string    `json:"cause,omitempty"`
	Time  time.Time `json:"time"`
	Count int       `json:"count"`
	Last  time.Time `json:"last"`

	revision string
}

// A happening is what repeats have in common.
type happening struct {
	Kind string `json:"event"`
	Ref  string `json:"ref,omitempty"`
	// Subject names a part of the resource, such as one file of a tree.
	Subject string `json:"subject,omitempty"`
	Text    string `json:"text"`
}

// A feed keeps the latest events. A repeat is counted where the first one stands, so that retries push no news down.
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
	if event.Kind == string(sched.Blocked) {
		return // these would bury the failure, and its root cause lists them all
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	what := happening{Kind: event.Kind, Ref: event.Resource, Subject: event.Subject, Text: textOf(event)}
	for i := range slices.Backward(f.entries) {
		earlier := &f.entries[i]
		if earlier.Kind == string(sched.Recovered) && earlier.Ref == event.Resource {
			break // the next failure is news
		}
		if earlier.happening == what && repeats(event, *earlier) {
			earlier.Count++
			earlier.Last = event.Time
			return
		}
	}
	f.lastID++
	added := entry{ID: f.lastID, happening: what, Cause: event.Cause, Time: event.Time, Count: 1, Last: event.Time, revision: event.Revision}
	f.entries = append(f.entries[max(len(f.entries)+1-mostEntries, 0):], added)
}

// repeats reports whether an event says nothing that an entry of the same happening has not.
func repeats(event api.Event, earlier entry) bool {
	gap := event.Time.Sub(earlier.Last)
	switch sched.EventKind(event.Kind) {
	case sched.Changed, sched.Refreshed:
		return event.Cause == earlier.Cause && gap < time.Minute
	case sched.Failed, sched.Waiting, sched.Fighting, sched.WouldChange, sched.WouldRefresh, sched.DriftSeen:
		// Whoever deploys or asks for a retry looks for the outcome at the top.
		cause := sched.CauseKind(event.Cause)
		isRoutine := cause == sched.Retried || cause == sched.Periodic
		isAskedFor := cause == sched.RetriedByHand || cause == sched.Reloaded && event.Revision != earlier.revision
		return (isRoutine || event.Cause == earlier.Cause && !isAskedFor) && gap < time.Hour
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
	case string(sched.Fighting), string(sched.LeftAlone), string(sched.Recovered),
		api.EventReloaded, api.EventReverted, api.EventMissed:
		return cmp.Or(event.Message, kind)
	}
	return kind
}
