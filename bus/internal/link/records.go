package link

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tautcm/taut/bus/internal/record"
)

var (
	// ErrTooLarge means that an external server takes less than taut's own limit.
	ErrTooLarge = errors.New("it is over the broker's max_payload")
	// ErrConflict means that a record is not the one that the writer last saw.
	ErrConflict = errors.New("another writer changed the record")
)

// Keys lists the records that match a filter, cleared ones too, without reading them.
func (c *Conn) Keys(ctx context.Context, filter record.Key) (keys []record.Key, err error) {
	info, err := c.streamInfo(ctx, filter.String())
	if err != nil {
		return nil, err
	}
	for subject := range info.State.Subjects {
		if key, ok := record.ParseKey(subject); ok {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// Get reads one record with no consumer, which the policy allows for pauses and reloads. It must
// follow a call that has found the stream.
func (c *Conn) Get(ctx context.Context, key record.Key) (message Message, found bool, err error) {
	subject := c.api() + "DIRECT.GET." + record.Stream + "." + key.String()
	stored, err := call(ctx, c, subject, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return c.stream.Load().GetLastMsgForSubject(ctx, key.String())
	})
	if hasCode(err, jetstream.JSErrCodeMessageNotFound) {
		return Message{}, false, nil
	}
	if err != nil {
		return Message{}, false, err
	}
	return c.message(key, stored.Data, stored.Header, stored.Sequence, stored.Time), true, nil
}

// Pauses returns the pause records that are wanted, cleared ones too.
func (c *Conn) Pauses(ctx context.Context, wanted func(record.Key) bool) (messages []Message, err error) {
	keys, err := c.Keys(ctx, record.Pauses)
	for _, key := range keys {
		if !wanted(key) {
			continue
		}
		message, found, err := c.Get(ctx, key)
		if err != nil {
			return nil, err
		}
		if found { // or else the replica that answered has yet to get it
			messages = append(messages, message)
		}
	}
	return messages, err
}

// Put replaces the record that has the given sequence number, 0 for none, and returns the new one's.
// The condition keeps a write that was stuck in a frozen broker from undoing a later one.
func (c *Conn) Put(ctx context.Context, key record.Key, payload []byte, replaces uint64) (uint64, error) {
	c.uploading.Add(int64(len(payload)))
	defer c.uploading.Add(-int64(len(payload)))
	ack, err := call(ctx, c, key.String(), func(ctx context.Context) (*jetstream.PubAck, error) {
		return c.jetStream(c.api()).Publish(ctx, key.String(), payload,
			jetstream.WithExpectLastSequencePerSubject(replaces), jetstream.WithRetryAttempts(0))
	})
	switch {
	case hasCode(err, jetstream.JSErrCodeStreamWrongLastSequence, jetstream.JSErrCodeStreamWrongLastSequenceConstant):
		return 0, ErrConflict
	case errors.Is(err, nats.ErrMaxPayload):
		return 0, c.tooLarge()
	case err != nil:
		return 0, err
	}
	return ack.Sequence, nil
}

// putHeaderSize is the most that Put's header adds to a message.
const putHeaderSize = len("NATS/1.0\r\n" + nats.ExpectedLastSubjSeqHdr + ": 18446744073709551615\r\n\r\n")

// CheckSize tells beforehand whether Put could fail with ErrTooLarge.
func (c *Conn) CheckSize(payload []byte) error {
	if int64(len(payload)+putHeaderSize) > c.nats.MaxPayload() {
		return c.tooLarge()
	}
	return nil
}

func (c *Conn) tooLarge() error {
	return fmt.Errorf("%w, which is %d bytes and should be 8MB", ErrTooLarge, c.nats.MaxPayload())
}
