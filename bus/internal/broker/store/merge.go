package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/tautcm/taut/bus/internal/record"
)

const (
	// mergeWidth lets raft sync several records at once.
	mergeWidth   = 8
	mergeTimeout = 5 * time.Second
	// slowestMerge, in bytes a second, stretches the timeout for a large record.
	slowestMerge = 256 << 10
)

// MergeAside gives a stream each record that was set aside and is newer than the one that it has. It calls
// seen with each stamp, from several goroutines. It is safe to repeat, and for members to do at once.
func (d *Dir) MergeAside(ctx context.Context, into Stream, seen func(stamp int64)) (added int64, err error) {
	var count atomic.Int64
	for _, folder := range d.Aside() {
		err := d.Read(ctx, folder, func(from Stream, _ jetstream.StreamState) error {
			group, ctx := errgroup.WithContext(ctx)
			group.SetLimit(mergeWidth)
			err := from.Each(ctx, record.AllSubjects, func(r Record) error {
				// The blocks still hold records that were replaced.
				if last, err := from.Last(ctx, r.Subject); err != nil || last.Sequence != r.Sequence {
					return err
				}
				group.Go(func() error {
					seen(r.Stamp)
					isNew, err := into.offer(ctx, r)
					if isNew {
						count.Add(1)
					}
					return err
				})
				return nil
			})
			return cmp.Or(group.Wait(), err)
		})
		if err != nil {
			return count.Load(), fmt.Errorf("%s: %w", folder, err)
		}
	}
	return count.Load(), nil
}

// offer stores a record unless the stream has that one, or a newer one.
func (s Stream) offer(ctx context.Context, r Record) (isNew bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, mergeTimeout+time.Duration(len(r.Payload)/slowestMerge)*time.Second)
	defer cancel()
	for {
		present, err := s.Last(ctx, r.Subject)
		if err != nil || present.Stamp >= r.Stamp {
			return false, err
		}
		_, err = s.Put(ctx, r, present.Sequence)
		if errors.Is(err, nats.ErrMaxPayload) { // it is over the limit for a record, so no reader could use it
			return false, nil
		}
		if !IsConflict(err) {
			return err == nil, err
		}
		time.Sleep(time.Millisecond) // the other write is still on its way
	}
}

// IsConflict reports whether Put failed because the subject has, or is about to have, another record.
func IsConflict(err error) bool {
	const inFlight = 10164
	var refusal *jetstream.APIError
	return errors.As(err, &refusal) && (refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence || refusal.ErrorCode == inFlight)
}
