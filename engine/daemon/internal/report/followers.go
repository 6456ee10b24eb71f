package report

import (
	"context"
	"sync"

	"github.com/tautcm/taut/engine/api"
)

const followerQueue = 4096

// followers are the clients that read events as they happen.
type followers struct {
	mu sync.Mutex
	// missed says for each follower whether it has lost an event since the last that it was sent.
	missed map[chan api.Event]bool
}

// add returns a queue of events, which is closed when the context ends.
func (f *followers) add(ctx context.Context) <-chan api.Event {
	queue := make(chan api.Event, followerQueue)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.missed == nil {
		f.missed = map[chan api.Event]bool{}
	}
	f.missed[queue] = false
	context.AfterFunc(ctx, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.missed, queue)
		close(queue)
	})
	return queue
}

func (f *followers) send(event api.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for queue, missed := range f.missed {
		isFull := len(queue) >= followerQueue-1 // an event may need a notice before it
		f.missed[queue] = isFull
		if isFull {
			continue
		}
		if missed {
			queue <- api.Event{Time: event.Time, Kind: api.EventMissed, Message: "some events came too fast to be shown"}
		}
		queue <- event
	}
}
