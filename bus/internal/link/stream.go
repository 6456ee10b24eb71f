package link

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tautcm/taut/bus/internal/record"
)

// JetStream's error codes.
const (
	codeTooFewPeers           = 10005
	codeUnavailable           = 10008
	codeNoStream              = 10059
	codeWrongSequence         = 10071
	codeWrongSequenceInFlight = 10164
)

var (
	// ErrNoStream means that the broker has not been set up, or has been wiped.
	ErrNoStream = errors.New("the broker has no " + record.Stream + " stream yet; on an external NATS, create it with `taut bus init`")
	// ErrTooLarge means that an external server takes less than taut's own limit.
	ErrTooLarge = errors.New("it is over the broker's max_payload")
	// ErrConflict means that a record is not the one that the writer last saw.
	ErrConflict = errors.New("another writer changed the record")
)

type streamConfig struct {
	Name          string        `json:"name"`
	Subjects      []string      `json:"subjects"`
	Retention     string        `json:"retention"`
	Storage       string        `json:"storage"`
	Discard       string        `json:"discard"`
	Replicas      int           `json:"num_replicas"`
	MaxConsumers  int           `json:"max_consumers"`
	MaxPerSubject int           `json:"max_msgs_per_subject"`
	MaxAge        time.Duration `json:"max_age"`
	DenyDelete    bool          `json:"deny_delete"`
	DenyPurge     bool          `json:"deny_purge"`
	AllowDirect   bool          `json:"allow_direct"`
	AllowRollup   bool          `json:"allow_rollup_hdrs"`
	AllowTTL      bool          `json:"allow_msg_ttl"`
	AllowSchedule bool          `json:"allow_msg_schedules"`
}

// isUnfit reports whether the stream could drop a record, let a header touch another's, or hide the pauses.
func (s streamConfig) isUnfit() bool {
	return s.Retention != "limits" || s.Discard != "new" || s.MaxPerSubject != 1 || s.MaxAge != 0 ||
		s.AllowRollup || s.AllowTTL || s.AllowSchedule || !s.AllowDirect
}

type streamInfo struct {
	Config  streamConfig
	Created time.Time
	Now     time.Time `json:"ts"`
	State   struct{ Subjects map[string]int }
	Total   int
	Cluster *struct{ Leader string }
}

const directAPI = "$JS.API."

func (c *Conn) api() string {
	if c.direct.Load() {
		return directAPI
	}
	return record.API
}

// streamInfo is the first call on every connection, so it also finds out where the API is.
func (c *Conn) streamInfo(ctx context.Context, filter string, offset int) (streamInfo, error) {
	var info streamInfo
	ask := func(api string) error {
		return c.call(ctx, api+"STREAM.INFO."+record.Stream, map[string]any{"subjects_filter": filter, "offset": offset}, &info)
	}
	err := ask(c.api())
	if errors.Is(err, errNoJetStream) && !c.direct.Load() {
		if direct := ask(directAPI); direct == nil || hasCode(direct, codeNoStream) {
			c.direct.Store(true)
			err = direct
		}
	}
	switch {
	case hasCode(err, codeNoStream):
		return info, ErrNoStream
	case err == nil && info.Cluster != nil && info.Cluster.Leader == "":
		return info, errNoLeader
	case err == nil && !c.created.CompareAndSwap(0, info.Created.UnixNano()) && c.created.Load() != info.Created.UnixNano():
		return info, errors.New("the broker's stream has been replaced")
	}
	return info, err
}

// CheckStream makes sure that the stream is fit for use, and returns its age by the broker's clock.
func (c *Conn) CheckStream(ctx context.Context) (time.Duration, error) {
	info, err := c.streamInfo(ctx, "", 0)
	if err == nil && info.Config.isUnfit() {
		err = errors.New("the broker's " + record.Stream + " stream has other settings than taut needs; remove it and run `taut bus init`")
	}
	return info.Now.Sub(info.Created), err
}

// Now reads the broker's clock, by which records are stamped.
func (c *Conn) Now(ctx context.Context) (time.Time, error) {
	info, err := c.streamInfo(ctx, "", 0)
	return info.Now, err
}

// Open reports whether the client shares the stream's account, as on a server that has no accounts.
func (c *Conn) Open() bool { return c.direct.Load() }

// Clustered reports whether the broker is one of several.
func (c *Conn) Clustered() bool { return c.nats.ConnectedClusterName() != "" }

// CreateStream makes the stream, unless it is there.
func (c *Conn) CreateStream(ctx context.Context, replicas int) error {
	if _, err := c.CheckStream(ctx); !errors.Is(err, ErrNoStream) {
		return err
	}
	return c.call(ctx, c.api()+"STREAM.CREATE."+record.Stream, streamConfig{
		Name: record.Stream, Subjects: []string{record.AllSubjects}, Replicas: replicas,
		Retention: "limits", Storage: "file", Discard: "new", MaxPerSubject: 1, DenyDelete: true, DenyPurge: true, AllowDirect: true,
		MaxConsumers: 1_000_000, // -1 would leave the server's default of 1,000 in force
	}, &struct{}{})
}

// list returns the subjects that hold a record.
func (c *Conn) list(ctx context.Context, filter record.Key) (map[string]bool, error) {
	subjects := map[string]bool{}
	for offset := 0; ; {
		info, err := c.streamInfo(ctx, filter.String(), offset)
		if err != nil {
			return nil, err
		}
		for subject := range info.State.Subjects {
			subjects[subject] = true
		}
		offset += len(info.State.Subjects)
		if offset >= info.Total || len(info.State.Subjects) == 0 {
			return subjects, nil
		}
	}
}

// Keys lists the records that match a filter, cleared ones too, without reading them.
func (c *Conn) Keys(ctx context.Context, filter record.Key) (keys []record.Key, err error) {
	subjects, err := c.list(ctx, filter)
	for subject := range subjects {
		if key, ok := record.ParseKey(subject); ok {
			keys = append(keys, key)
		}
	}
	return keys, err
}

// Pauses returns the pause records, cleared ones too. It needs no consumer.
func (c *Conn) Pauses(ctx context.Context) (messages []Message, err error) {
	subjects, err := c.list(ctx, record.Pauses)
	for subject := range subjects {
		reply, err := c.exchange(ctx, &nats.Msg{Subject: c.api() + "DIRECT.GET." + record.Stream + "." + subject})
		if err != nil {
			return nil, err
		}
		key, _ := record.ParseKey(subject)
		// Only an admin could have set these headers itself. With none, a replica has yet to get the record.
		if sequence, err := strconv.ParseUint(reply.Header.Get(nats.JSSequence), 10, 64); err == nil {
			messages = append(messages, Message{Key: key, Payload: reply.Data, Sequence: sequence})
		}
	}
	return messages, err
}

// Put replaces the record that has the given sequence number, 0 for none, and returns the new one's.
// The condition keeps a write that was stuck in a frozen broker from undoing a later one.
func (c *Conn) Put(ctx context.Context, key record.Key, payload []byte, replaces uint64) (uint64, error) {
	message := &nats.Msg{Subject: key.String(), Data: payload, Header: nats.Header{}}
	message.Header.Set(nats.ExpectedLastSubjSeqHdr, strconv.FormatUint(replaces, 10))
	var ack struct{ Seq uint64 }
	err := c.request(ctx, message, &ack)
	switch {
	case hasCode(err, codeWrongSequence, codeWrongSequenceInFlight):
		return 0, ErrConflict
	case errors.Is(err, nats.ErrMaxPayload):
		return 0, c.tooLarge()
	}
	return ack.Seq, err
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
