package store

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tautcm/taut/bus/internal/record"
)

// A Record is one message of the stream. The zero value stands for a subject that has none.
type Record struct {
	Subject  string
	Payload  []byte
	Sequence uint64
	// Stored and Stamp are the values of record.StoredHeader and record.StampHeader.
	Stored, Stamp int64
}

// A Stream reads and writes records over a connection in the stream's account.
type Stream struct {
	conn *nats.Conn
	api  jetstream.JetStream
}

// NewStream does not check that the stream exists.
func NewStream(conn *nats.Conn) (Stream, error) {
	api, err := jetstream.New(conn)
	return Stream{conn, api}, err
}

// Last returns the latest record that matches a filter.
func (s Stream) Last(ctx context.Context, filter string) (Record, error) {
	return s.get(ctx, server.JSApiMsgGetRequest{LastFor: filter})
}

// Each visits the records that match a filter, oldest first.
func (s Stream) Each(ctx context.Context, filter string, visit func(Record) error) error {
	return s.EachAfter(ctx, filter, 0, visit)
}

// EachAfter is Each for the records beyond a sequence number.
func (s Stream) EachAfter(ctx context.Context, filter string, after uint64, visit func(Record) error) error {
	for {
		next, err := s.get(ctx, server.JSApiMsgGetRequest{Seq: after + 1, NextFor: filter})
		if err != nil || next.Sequence == 0 {
			return err
		}
		if err := visit(next); err != nil {
			return err
		}
		after = next.Sequence
	}
}

// SubjectsIfMoreThan lists the subjects of all records, unless there are no more than so many.
func (s Stream) SubjectsIfMoreThan(ctx context.Context, count int) ([]string, error) {
	stream, err := s.api.Stream(ctx, record.Stream)
	if err != nil || stream.CachedInfo().State.NumSubjects <= uint64(count) {
		return nil, err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(record.AllSubjects))
	if err != nil {
		return nil, err
	}
	return slices.Collect(maps.Keys(info.State.Subjects)), nil
}

// get asks the leader. The jetstream package would ask any replica, which may lag.
func (s Stream) get(ctx context.Context, request server.JSApiMsgGetRequest) (Record, error) {
	question, err := json.Marshal(request)
	if err != nil {
		return Record{}, err
	}
	reply, err := s.conn.RequestWithContext(ctx, fmt.Sprintf(server.JSApiMsgGetT, record.Stream), question)
	if err != nil {
		return Record{}, err
	}
	var answer server.JSApiMsgGetResponse
	if err := json.Unmarshal(reply.Data, &answer); err != nil {
		return Record{}, err
	}
	if answer.Message == nil {
		if err := answer.ToError(); !server.IsNatsErr(err, server.JSNoMessageFoundErr) {
			return Record{}, fmt.Errorf("cannot read a record: %w", err)
		}
		return Record{}, nil
	}

	message := answer.Message
	header, _ := nats.DecodeHeadersMsg(message.Header) // version 1 stored whatever a client sent
	timeIn := func(name string) int64 {
		if nanoseconds, err := strconv.ParseInt(header.Get(name), 10, 64); err == nil {
			return nanoseconds
		}
		return message.Time.UnixNano()
	}
	return Record{
		Subject: message.Subject, Payload: message.Data, Sequence: message.Sequence,
		Stored: timeIn(record.StoredHeader), Stamp: timeIn(record.StampHeader),
	}, nil
}

// ConsumerNames lists the stream's consumers.
func (s Stream) ConsumerNames(ctx context.Context) (map[string]bool, error) {
	stream, err := s.api.Stream(ctx, record.Stream)
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	listing := stream.ConsumerNames(ctx)
	for name := range listing.Name() {
		names[name] = true
	}
	return names, listing.Err()
}

// Put stores a record in the place of the one with the given sequence number, 0 for none.
func (s Stream) Put(ctx context.Context, r Record, replaces uint64) (sequence uint64, err error) {
	message := &nats.Msg{Subject: r.Subject, Data: r.Payload, Header: nats.Header{
		record.StoredHeader: {strconv.FormatInt(r.Stored, 10)},
		record.StampHeader:  {strconv.FormatInt(r.Stamp, 10)},
	}}
	ack, err := s.api.PublishMsg(ctx, message, jetstream.WithExpectLastSequencePerSubject(replaces), jetstream.WithRetryAttempts(0))
	if err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}
