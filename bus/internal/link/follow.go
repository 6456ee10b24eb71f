package link

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tautcm/taut/bus/internal/record"
)

// Pulling is the one part of JetStream's API that is spoken by hand. The library's pull consumer
//   - sends pulls under the same prefix as all other calls, where record.Pull has to be apart;
//   - takes an empty record with a Status header, which its publisher chose, for a word from the server;
//   - times heartbeats by the clock, so that a large record on a slow link looks like a dead server;
//   - does not check the heartbeat's count of deliveries, which alone tells that the last one was lost.

const (
	pullHeartbeat = 3 * time.Second
	pullBatch     = 1024
	// pullBytes has room for the largest record and no more, since the server drops a client for which
	// too much is queued.
	pullBytes = record.MaxMessage + 64<<10
	// consumerLife is how long the broker keeps a consumer on which nobody pulls.
	consumerLife = 20 * time.Second
	// congestion is the least traffic that can have kept a pull from the broker for so long.
	congestion = 64 << 10
	// maxMisses makes for a second of waiting in all.
	maxMisses = 10
)

var (
	errGap   = errors.New("a record from the broker went missing")
	errEnded = errors.New("the broker ended a subscription")
)

// A Feed delivers the records that match a filter: those that exist, then each change.
type Feed struct {
	conn   *Conn
	filter record.Key
	// awaited are the records that existed at the start and have yet to arrive. The consumer's own
	// count of pending messages can reach zero too early while records are being replaced.
	awaited map[record.Key]bool
	// position is the sequence number of the last record that was delivered.
	position uint64
	consumer *consumer
	// homes, if set, does all the work instead.
	homes *homesFeed
}

// A consumer is the broker's end of a feed.
type consumer struct {
	name         string
	subscription *nats.Subscription
	inbox        chan *nats.Msg
	delivered    uint64
	// credit is what is left of the last pull.
	credit int
	// misses counts the first pulls that have found no consumer.
	misses int
	// trafficBefore is what the connection had carried when the consumer was asked for.
	trafficBefore int64
}

// Follow starts a feed. The caller must close it. For a feed of homes, held are the nodes of which the caller
// holds records.
func (c *Conn) Follow(ctx context.Context, filter record.Key, held ...record.Token) (*Feed, error) {
	feed, err := c.newFeed(ctx, filter, held)
	if err != nil {
		return nil, err
	}
	return feed, feed.start(ctx)
}

func (c *Conn) newFeed(ctx context.Context, filter record.Key, held []record.Token) (*Feed, error) {
	if record.Homes.Covers(filter) {
		if homes, err := c.followHomes(ctx, filter, held); homes != nil || err != nil {
			return &Feed{homes: homes}, err
		}
	}
	keys, err := c.Keys(ctx, filter)
	feed := &Feed{conn: c, filter: filter, awaited: map[record.Key]bool{}}
	for _, key := range keys {
		feed.awaited[key] = true
	}
	return feed, err
}

func (f *Feed) traffic() int64 { return f.conn.received.Load() + f.conn.sent() }

// start makes a consumer for what has not been delivered yet.
func (f *Feed) start(ctx context.Context) error {
	if f.homes != nil {
		return nil
	}
	c := f.conn
	// An unguessable name is what keeps one node from pulling on another's consumer.
	f.consumer = &consumer{name: rand.Text(), inbox: make(chan *nats.Msg, 2*pullBatch), trafficBefore: f.traffic()}
	config := jetstream.ConsumerConfig{
		Name: f.consumer.name, FilterSubject: f.filter.String(), AckPolicy: jetstream.AckNonePolicy,
		MemoryStorage: true, Replicas: 1, InactiveThreshold: consumerLife,
	}
	if f.position > 0 {
		config.DeliverPolicy, config.OptStartSeq = jetstream.DeliverByStartSequencePolicy, f.position+1
	}
	_, err := call(ctx, c, f.subject("CREATE")+"."+config.FilterSubject, func(ctx context.Context) (jetstream.Consumer, error) {
		return c.jetStream(c.api()).CreateConsumer(ctx, record.Stream, config)
	})
	if err == nil {
		f.consumer.subscription, err = c.nats.ChanSubscribe(c.nats.NewInbox(), f.consumer.inbox)
	}
	return err
}

func (f *Feed) subject(verb string) string {
	return f.conn.api() + "CONSUMER." + verb + "." + record.Stream + "." + f.consumer.name
}

// Complete reports whether every record that existed at the start has been delivered.
func (f *Feed) Complete() bool {
	if f.homes != nil {
		return f.homes.isComplete
	}
	return len(f.awaited) == 0
}

// Close ends the feed. It waits for no answer: if the broker misses this, it drops the idle consumer.
func (f *Feed) Close() {
	if f.homes != nil {
		return
	}
	_ = f.consumer.subscription.Unsubscribe()
	_ = f.conn.nats.Publish(f.subject("DELETE"), nil)
}

// Next waits for a record. After an error the feed is of no more use.
func (f *Feed) Next(ctx context.Context) (Message, error) {
	if f.homes != nil {
		return f.homes.next(ctx)
	}
	for {
		message, err := f.next(ctx)
		// On a slow link a consumer may lapse between two pulls. A new one goes on where it was.
		lapsed := errors.Is(err, errEnded) || errors.Is(err, ErrSilent)
		if !lapsed || f.traffic()-f.consumer.trafficBefore < congestion {
			return message, err
		}
		if _, err := f.conn.CheckStream(ctx); err != nil {
			return Message{}, err
		}
		f.Close()
		if err := f.start(ctx); err != nil {
			return Message{}, err
		}
	}
}

func (f *Feed) next(ctx context.Context) (Message, error) {
	for {
		if f.consumer.credit == 0 {
			if err := f.pull(); err != nil {
				return Message{}, err
			}
		}
		message, err := f.receive(ctx)
		if err != nil {
			return Message{}, err
		}
		// Only a delivery has a reply subject.
		if message.Reply != "" {
			return f.accept(message)
		}
		if err := f.heed(message.Header); err != nil {
			return Message{}, err
		}
	}
}

func (f *Feed) pull() error {
	subject := record.Pull + record.Stream + "." + f.consumer.name
	if f.conn.Open() {
		subject = f.subject("MSG.NEXT")
	}
	f.consumer.credit = pullBatch
	body := fmt.Appendf(nil, `{"batch":%d,"max_bytes":%d,"expires":%d,"idle_heartbeat":%d}`, pullBatch, pullBytes, time.Minute, pullHeartbeat)
	return f.conn.nats.PublishRequest(subject, f.consumer.subscription.Subject, body)
}

func (f *Feed) receive(ctx context.Context) (*nats.Msg, error) {
	if len(f.consumer.inbox) > 0 {
		return <-f.consumer.inbox, nil
	}
	ctx, cancel := f.conn.expect(ctx, pullHeartbeat+time.Second)
	defer cancel(nil)
	select {
	case message := <-f.consumer.inbox:
		return message, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (f *Feed) accept(message *nats.Msg) (Message, error) {
	metadata, err := message.Metadata()
	key, isRecord := record.ParseKey(message.Subject)
	f.consumer.delivered++
	f.consumer.credit--
	if err != nil || !isRecord || metadata.Consumer != f.consumer.name || metadata.Sequence.Consumer != f.consumer.delivered {
		return Message{}, errGap
	}
	delete(f.awaited, key)
	f.position = metadata.Sequence.Stream
	return f.conn.message(key, message.Data, message.Header, f.position, metadata.Timestamp), nil
}

// heed acts on a status message: a heartbeat, the end of a pull, or the end of the consumer.
func (f *Feed) heed(header nats.Header) error {
	switch status := header.Get("Status"); {
	case status == "100":
		if header.Get("Nats-Last-Consumer") != fmt.Sprint(f.consumer.delivered) || !f.Complete() {
			return errGap
		}
	case status == "503" && f.consumer.delivered == 0 && f.consumer.misses < maxMisses:
		// In a cluster, the news that another member has the new consumer can be slower than the answer that it was made.
		time.Sleep(time.Millisecond << f.consumer.misses)
		f.consumer.misses++
		f.consumer.credit = 0
	case status == "408", status == "409" && header.Get("Nats-Pending-Messages") != "":
		f.consumer.credit = 0
	default:
		return fmt.Errorf("%w: %s %s", errEnded, status, header.Get("Description"))
	}
	return nil
}

// Read returns the records that match a filter.
func (c *Conn) Read(ctx context.Context, filter record.Key) (map[record.Key]Message, error) {
	messages := map[record.Key]Message{}
	feed, err := c.newFeed(ctx, filter, nil)
	if err != nil || feed.Complete() {
		return messages, err
	}
	if err := feed.start(ctx); err != nil {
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
