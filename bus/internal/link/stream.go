package link

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tautcm/taut/bus/internal/record"
)

// ErrNoStream means that the broker has not been set up, or has been wiped.
var ErrNoStream = errors.New("the broker has no " + record.Stream + " stream yet; on an external NATS, create it with `taut bus init`")

// A stream is the broker's stream as the connection first saw it.
type stream struct {
	jetstream.Stream
	created      time.Time
	lastSequence uint64
}

// api is the prefix of JetStream's subjects.
func (c *Conn) api() string {
	if c.direct.Load() {
		return jetstream.DefaultAPIPrefix
	}
	return record.API
}

// jetStream has no timeout of its own, since call sees to that.
func (c *Conn) jetStream(api string) jetstream.JetStream {
	js, _ := jetstream.NewWithAPIPrefix(c.nats, api, jetstream.WithDefaultTimeout(math.MaxInt64)) // fails only for bad options
	return js
}

// findStream comes first on every connection, and finds out where the API is.
func (c *Conn) findStream(ctx context.Context) (*jetstream.StreamInfo, error) {
	ask := func(api string) (jetstream.Stream, error) {
		return call(ctx, c, api+"STREAM.INFO."+record.Stream, func(ctx context.Context) (jetstream.Stream, error) {
			return c.jetStream(api).Stream(ctx, record.Stream)
		})
	}
	found, err := ask(c.api())
	if errors.Is(err, errNoJetStream) && !c.direct.Load() {
		if direct, directErr := ask(jetstream.DefaultAPIPrefix); directErr == nil || hasCode(directErr, jetstream.JSErrCodeStreamNotFound) {
			if err := c.checkSharedAccount(); err != nil {
				return nil, err
			}
			c.direct.Store(true)
			found, err = direct, directErr
		}
	}
	if err != nil {
		return nil, err
	}
	info := found.CachedInfo()
	c.stream.CompareAndSwap(nil, &stream{found, info.Created, info.State.LastSeq})
	return info, nil
}

// streamInfo also lists the subjects that match a filter, unless that is empty.
func (c *Conn) streamInfo(ctx context.Context, filter string) (info *jetstream.StreamInfo, err error) {
	if c.stream.Load() == nil {
		info, err = c.findStream(ctx)
	}
	if err == nil && (info == nil || filter != "") {
		info, err = call(ctx, c, c.api()+"STREAM.INFO."+record.Stream, func(ctx context.Context) (*jetstream.StreamInfo, error) {
			return c.stream.Load().Info(ctx, jetstream.WithSubjectFilter(filter))
		})
	}
	switch {
	case hasCode(err, jetstream.JSErrCodeStreamNotFound):
		return nil, ErrNoStream
	case hasCode(err, record.CodeForbidden):
		return nil, ErrDenied
	case err != nil:
		return nil, err
	case info.Cluster != nil && info.Cluster.Leader == "":
		return nil, errNoLeader
	case !info.Created.Equal(c.stream.Load().created):
		return nil, errors.New("the broker's stream has been replaced")
	}
	return info, nil
}

// isUnfit reports whether the stream could drop a record, let a header touch another's, or hide the pauses.
func isUnfit(s jetstream.StreamConfig) bool {
	return s.Retention != jetstream.LimitsPolicy || s.Discard != jetstream.DiscardNew || s.MaxMsgsPerSubject != 1 || s.MaxAge != 0 ||
		s.AllowRollup || s.AllowMsgTTL || s.AllowMsgSchedules || !s.AllowDirect
}

// CheckStream makes sure that the stream is fit for use, and returns its age by the broker's clock.
func (c *Conn) CheckStream(ctx context.Context) (time.Duration, error) {
	info, err := c.streamInfo(ctx, "")
	if err != nil {
		return 0, err
	}
	if isUnfit(info.Config) {
		return 0, errors.New("the broker's " + record.Stream + " stream has other settings than taut needs; remove it and run `taut bus init`")
	}
	return info.TimeStamp.Sub(info.Created), nil
}

// CreateStream makes the stream, unless it is there.
func (c *Conn) CreateStream(ctx context.Context, replicas int) error {
	if _, err := c.CheckStream(ctx); !errors.Is(err, ErrNoStream) {
		return err
	}
	_, err := call(ctx, c, c.api()+"STREAM.CREATE."+record.Stream, func(ctx context.Context) (jetstream.Stream, error) {
		return c.jetStream(c.api()).CreateStream(ctx, jetstream.StreamConfig{
			Name: record.Stream, Subjects: []string{record.AllSubjects}, Replicas: replicas,
			Discard: jetstream.DiscardNew, MaxMsgsPerSubject: 1, DenyDelete: true, DenyPurge: true, AllowDirect: true,
			MaxConsumers: 1_000_000, // -1 would leave the server's default of 1,000 in force
		})
	})
	return err
}

// Now reads the broker's time of day, which Message.Stored is by.
func (c *Conn) Now(ctx context.Context) (time.Time, error) {
	info, err := c.streamInfo(ctx, "")
	if err != nil {
		return time.Time{}, err
	}
	return info.TimeStamp, nil
}

// Clock reads the clock that Message.Stamp is by. A server that keeps no such clock stamps by its time of day.
func (c *Conn) Clock(ctx context.Context) (record.Stamp, error) {
	reply, err := c.exchange(ctx, &nats.Msg{Subject: record.ClockSubject})
	if errors.Is(err, errNoJetStream) || errors.Is(err, ErrDenied) {
		now, err := c.Now(ctx)
		return record.StampOf(now), err
	}
	if err != nil {
		return 0, err
	}
	stamp, err := strconv.ParseInt(string(reply.Data), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("the broker's clock cannot be read: %w", err)
	}
	return record.Stamp(stamp), nil
}

// Open reports whether the client shares the stream's account, as on a server that has no accounts.
func (c *Conn) Open() bool { return c.direct.Load() }

// Clustered reports whether the broker is one of several.
func (c *Conn) Clustered() bool { return c.nats.ConnectedClusterName() != "" }
