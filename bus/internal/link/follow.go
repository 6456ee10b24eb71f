package link

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tautcm/taut/bus/internal/record"
)

const (
	// A frozen or cut-off server still looks connected; only its missing heartbeats tell.
	pullHeartbeat = 3 * time.Second
	pullPatience  = 2*pullHeartbeat + time.Second
	pullBatch     = 1024
)

// pullBody bounds the bytes in flight, so that neither end drops the other as a slow consumer.
func pullBody() []byte {
	return fmt.Appendf(nil, `{"batch":%d,"max_bytes":%d,"expires":%d,"idle_heartbeat":%d}`,
		pullBatch, 2*record.MaxMessage, time.Minute, pullHeartbeat)
}

// A Message is the present content of one record. An empty payload marks one that was cleared.
type Message struct {
	Key      record.Key
	Payload  []byte
	Sequence uint64
	// Stored is by the broker's clock.
	Stored time.Time
}

// A Feed delivers the records that match a filter: those that exist, then each change.
type Feed struct {
	conn         *Conn
	name         string
	subscription *nats.Subscription
	// inbox is a channel because NextMsg would take a record's own Status header for the server's.
	inbox chan *nats.Msg
	// awaited are the subjects that existed at the start and have yet to arrive. The consumer's own
	// count of pending messages can reach zero too early while records are being replaced.
	awaited   map[string]bool
	delivered uint64
	credit    int
}

// Follow starts a feed. The caller must close it.
func (c *Conn) Follow(ctx context.Context, filter record.Key) (*Feed, error) {
	awaited, err := c.list(ctx, filter)
	if err != nil {
		return nil, err
	}
	return c.follow(ctx, filter, awaited)
}

func (c *Conn) follow(ctx context.Context, filter record.Key, awaited map[string]bool) (*Feed, error) {
	// An unguessable name is what keeps one node from pulling on another's consumer.
	feed := &Feed{conn: c, name: rand.Text(), awaited: awaited, inbox: make(chan *nats.Msg, 2*pullBatch)}
	err := c.call(ctx, feed.subject("CREATE")+"."+filter.String(), map[string]any{
		"stream_name": record.Stream,
		"action":      "create",
		"config": map[string]any{
			"name": feed.name, "filter_subject": filter.String(), "deliver_policy": "all", "ack_policy": "none",
			"mem_storage": true, "num_replicas": 1, "inactive_threshold": 20 * time.Second,
		},
	}, &struct{}{})
	if err != nil {
		return nil, err
	}
	feed.subscription, err = c.nats.ChanSubscribe(c.nats.NewInbox(), feed.inbox)
	return feed, err
}

func (f *Feed) subject(verb string) string {
	return f.conn.api() + "CONSUMER." + verb + "." + record.Stream + "." + f.name
}

func (f *Feed) pullSubject() string {
	if f.conn.direct.Load() {
		return f.subject("MSG.NEXT")
	}
	return record.Pull + record.Stream + "." + f.name
}

// Complete reports whether every record that existed at the start has been delivered.
func (f *Feed) Complete() bool { return len(f.awaited) == 0 }

// Close ends the feed. If the broker misses that, it drops the consumer when it has been idle.
func (f *Feed) Close() {
	_ = f.subscription.Unsubscribe()
	_ = f.conn.nats.Publish(f.subject("DELETE"), nil)
}

// Next waits for a record. After an error the feed is of no more use.
func (f *Feed) Next(ctx context.Context) (Message, error) {
	for {
		if f.credit == 0 {
			if err := f.conn.nats.PublishRequest(f.pullSubject(), f.subscription.Subject, pullBody()); err != nil {
				return Message{}, err
			}
			f.credit = pullBatch
		}
		message, err := f.receive(ctx)
		if err != nil {
			return Message{}, err
		}
		// Only a delivery has a reply subject; a publisher could set the Status header itself.
		if message.Reply != "" {
			return f.accept(message)
		}
		if err := f.heed(message.Header); err != nil {
			return Message{}, err
		}
	}
}

// receive waits as long as bytes keep coming, since a large record may be on a slow link.
func (f *Feed) receive(ctx context.Context) (*nats.Msg, error) {
	for {
		before := f.conn.received.Load()
		select {
		case message := <-f.inbox:
			return message, nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-f.conn.lost.Done():
			return nil, context.Cause(f.conn.lost)
		case <-time.After(pullPatience + f.conn.slack()):
			if len(f.inbox) == 0 && f.conn.received.Load()-before < slowestLink {
				return nil, ErrSilent
			}
		}
	}
}

func (f *Feed) accept(message *nats.Msg) (Message, error) {
	metadata, err := message.Metadata()
	key, isRecord := record.ParseKey(message.Subject)
	f.delivered++
	f.credit--
	if err != nil || !isRecord || metadata.Consumer != f.name || metadata.Sequence.Consumer != f.delivered {
		return Message{}, errors.New("a record from the broker went missing")
	}
	delete(f.awaited, message.Subject)
	return Message{key, message.Data, metadata.Sequence.Stream, metadata.Timestamp}, nil
}

// heed acts on a status message: a heartbeat, the end of a pull, or the end of the consumer.
func (f *Feed) heed(header nats.Header) error {
	switch status := header.Get("Status"); {
	case status == "100":
		if header.Get("Nats-Last-Consumer") != fmt.Sprint(f.delivered) || !f.Complete() {
			return errors.New("a record from the broker went missing")
		}
	case status == "408", status == "409" && header.Get("Nats-Pending-Messages") != "":
		f.credit = 0
	default:
		return fmt.Errorf("the broker ended a subscription: %s %s", status, header.Get("Description"))
	}
	return nil
}

// Read returns the records that match a filter.
func (c *Conn) Read(ctx context.Context, filter record.Key) (map[record.Key]Message, error) {
	messages := map[record.Key]Message{}
	awaited, err := c.list(ctx, filter)
	if err != nil || len(awaited) == 0 {
		return messages, err
	}
	feed, err := c.follow(ctx, filter, awaited)
	if err != nil {
		return nil, err
	}
	defer feed.Close()
	for !feed.Complete() {
		message, err := feed.Next(ctx)
		if err != nil {
			return nil, err
		}
		messages[message.Key] = message
	}
	return messages, nil
}
