package link

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tautcm/taut/bus/internal/record"
)

// A homesFeed takes the place of a consumer for a confined node, which gets the homes from the broker itself.
// It has one request out at a time, which the broker answers when there is news, or after pullHeartbeat.
type homesFeed struct {
	conn   *Conn
	filter record.Key
	// held are the nodes that the broker has to be asked about by name. Every request lists them, so each is
	// dropped as soon as the broker shows that it knows the node.
	held     map[record.Token]bool
	position uint64
	// queue is what is left of the last answer.
	queue []record.ShownRecord
	// hasMore is set while the broker has more of the records that existed at the start, and isComplete once
	// all of those have been delivered.
	hasMore, isComplete bool
}

// Confined reports whether the broker has been found to show this client only some of the homes.
func (c *Conn) Confined() bool { return c.confined.Load() }

// followHomes returns nil if the client is to read the homes like any other records.
func (c *Conn) followHomes(ctx context.Context, filter record.Key, held []record.Token) (*homesFeed, error) {
	if c.stream.Load() == nil {
		if _, err := c.streamInfo(ctx, ""); err != nil {
			return nil, err
		}
	}
	if c.Open() || c.unconfined.Load() {
		return nil, nil
	}
	feed := &homesFeed{conn: c, filter: filter, held: map[record.Token]bool{}, hasMore: true}
	for _, node := range held {
		feed.held[node] = true
	}
	answer, err := feed.ask(ctx)
	isExternal := errors.Is(err, errNoJetStream) || errors.Is(err, ErrDenied)
	if isExternal || answer.Unconfined {
		c.unconfined.Store(true)
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	c.confined.Store(true)
	feed.take(answer)
	return feed, feed.fill(ctx)
}

func (f *homesFeed) ask(ctx context.Context) (answer record.HomesAnswer, err error) {
	request, err := json.Marshal(record.HomesRequest{After: f.position, Wait: !f.hasMore, Held: slices.Collect(maps.Keys(f.held))})
	if err != nil {
		return answer, err
	}
	reply, err := callWithin(ctx, f.conn, pullHeartbeat+time.Second, record.HomesSubject, func(ctx context.Context) (*nats.Msg, error) {
		return f.conn.nats.RequestWithContext(ctx, record.HomesSubject, request)
	})
	if err != nil {
		return answer, err
	}
	if err := json.Unmarshal(reply.Data, &answer); err != nil {
		return answer, fmt.Errorf("the broker's list of homes cannot be read: %w", err)
	}
	if answer.Error != "" {
		return answer, refusal{record.CodeUnavailable, answer.Error}
	}
	return answer, nil
}

func (f *homesFeed) take(answer record.HomesAnswer) {
	f.position, f.hasMore = answer.Position, f.hasMore && answer.More
	for _, shown := range answer.Records {
		if !shown.OnRequest {
			delete(f.held, shown.Key.Node)
		}
		if shown.Key == record.ImportsKey && len(f.held) > 0 {
			imports, _ := record.Decode[record.Imports](shown.Payload) // the ledger has the fault
			for _, key := range imports.Records {
				delete(f.held, key.Node)
			}
		}
		if f.filter.Covers(shown.Key) {
			f.queue = append(f.queue, shown)
		}
	}
}

// fill reads the rest of the records that existed at the start.
func (f *homesFeed) fill(ctx context.Context) error {
	for f.hasMore {
		answer, err := f.ask(ctx)
		if err != nil {
			return err
		}
		f.take(answer)
	}
	f.isComplete = len(f.queue) == 0
	return nil
}

func (f *homesFeed) next(ctx context.Context) (Message, error) {
	for len(f.queue) == 0 {
		answer, err := f.ask(ctx)
		if err != nil {
			return Message{}, err
		}
		f.take(answer)
	}
	shown := f.queue[0]
	f.queue = f.queue[1:]
	f.isComplete = f.isComplete || len(f.queue) == 0
	stored := time.Unix(0, shown.Stored).UTC()
	return Message{Key: shown.Key, Payload: shown.Payload, Sequence: shown.Sequence, Stored: stored, Stamp: shown.Stamp}, nil
}
