package link

import (
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tautcm/taut/bus/internal/record"
)

// A Message is the present content of one record. An empty payload marks one that was cleared.
type Message struct {
	Key     record.Key
	Payload []byte
	Change  record.Change
	// Sequence means something only on the connection that it came on.
	Sequence uint64
	// Stored is the broker's time of day when it took the record.
	Stored time.Time
	// Stamp is the same moment on the clock that orders records, which Conn.Clock reads.
	Stamp record.Stamp
	// Live says that the record was written during this connection, so that it is news whatever its stamp.
	// It is only set for an external server, whose stamps follow its clock when that is stepped back.
	Live bool
}

func (c *Conn) message(key record.Key, data []byte, header nats.Header, sequence uint64, timestamp time.Time) Message {
	message := Message{Key: key, Sequence: sequence, Stored: timestamp, Stamp: record.StampOf(timestamp)}
	message.Payload, message.Change = record.SplitChange(data)
	if stored, err := strconv.ParseInt(header.Get(record.StoredHeader), 10, 64); err == nil {
		message.Stored = time.Unix(0, stored).UTC()
	}
	if stamp, err := strconv.ParseInt(header.Get(record.StampHeader), 10, 64); err == nil {
		message.Stamp = record.Stamp(stamp)
	} else {
		message.Live = sequence > c.stream.Load().lastSequence
	}
	return message
}
