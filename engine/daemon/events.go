package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/providers/resource"
)

// An Event is one thing that the daemon did or saw. It holds no diff and no command's output.
type Event struct {
	Time time.Time `json:"time"`
	// Kind is an sched.EventKind for a resource, or one of the kinds below for the node.
	Kind     string `json:"event"`
	Resource string `json:"resource,omitempty"`
	// Subject names the part of the resource that is meant, such as one file of a tree.
	Subject   string              `json:"subject,omitempty"`
	Property  string              `json:"property,omitempty"`
	Message   string              `json:"message"`
	Cause     string              `json:"cause,omitempty"`
	Displaced *resource.Displaced `json:"displaced,omitempty"`
}

// The kinds of event that concern the node as a whole.
const (
	EventReloaded = "reloaded"
	EventStale    = "stale"
	EventPaused   = "paused"
	EventResumed  = "resumed"
	// EventMissed tells a follower that it read too slowly.
	EventMissed = "missed"
)

const (
	longestMessage = 2 << 10
	followerBuffer = 4096
)

// A feed passes each event to the history and to whoever follows. It never blocks.
type feed struct {
	history *history

	mu sync.Mutex
	// followers says for each whether it has missed an event.
	followers map[chan Event]bool
}

func (f *feed) publish(event Event) {
	event.Time = time.Now()
	if len(event.Message) > longestMessage {
		event.Message = event.Message[:longestMessage] + "..."
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.history.add(event)
	for follower, missed := range f.followers {
		if f.followers[follower] = len(follower) >= followerBuffer-1; f.followers[follower] {
			continue
		}
		if missed {
			follower <- Event{Time: event.Time, Kind: EventMissed, Message: "some events came too fast to be shown"}
		}
		follower <- event
	}
}

func (f *feed) publishEngineEvent(event sched.Event) {
	for _, change := range changesOf(event) {
		f.publish(Event{
			Kind: string(event.Kind), Resource: event.Declaration.Ref.String(), Subject: change.Subject, Property: change.Property,
			Message: describeEvent(event, change), Cause: event.Cause.String(), Displaced: change.Displaced,
		})
	}
}

// follow returns the last few events, and those to come until the context ends.
func (f *feed) follow(ctx context.Context, last int) (past []Event, future <-chan Event) {
	follower := make(chan Event, followerBuffer)
	f.mu.Lock()
	since := time.Now()
	f.followers[follower] = false
	f.mu.Unlock()
	context.AfterFunc(ctx, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.followers, follower)
		close(follower)
	})
	past = f.history.last(last, func(Event) bool { return true })
	return slices.DeleteFunc(past, func(event Event) bool { return event.Time.After(since) && len(follower) > 0 }), follower
}

// stream has write send the last few events and, with follow, each new one. A client that has gone ends
// the context, so errors in writing need no other handling.
func (f *feed) stream(ctx context.Context, w http.ResponseWriter, last int, follow bool, write func(Event)) {
	past, future := f.follow(ctx, last)
	for _, event := range past {
		write(event)
	}
	for controller := http.NewResponseController(w); follow; {
		if len(future) == 0 {
			_ = controller.Flush()
		}
		var event Event
		if event, follow = <-future; follow {
			write(event)
		}
	}
}

func (d *daemon) handleEvents(w http.ResponseWriter, r *http.Request) {
	last, _ := strconv.Atoi(r.FormValue("last"))
	encoder := json.NewEncoder(w)
	d.feed.stream(r.Context(), w, last, r.FormValue("follow") == "true", func(event Event) { _ = encoder.Encode(event) })
}

// Events calls show for the last few events and, with follow, for each new one until the context ends.
func (c *Client) Events(ctx context.Context, last int, follow bool, show func(Event) error) error {
	body, err := c.open(ctx, http.MethodGet, "/v1/events", url.Values{"last": {strconv.Itoa(last)}, "follow": {strconv.FormatBool(follow)}})
	if err != nil {
		return err
	}
	defer body.Close()
	for decoder := json.NewDecoder(body); ; {
		var event Event
		switch err := decoder.Decode(&event); {
		case ctx.Err() != nil || errors.Is(err, io.EOF) && !follow:
			return nil
		case err != nil:
			return errors.New("the daemon has stopped")
		}
		if err := show(event); err != nil {
			return err
		}
	}
}
