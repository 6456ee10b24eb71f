package link

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tautcm/taut/bus/internal/record"
)

const usualAnswer = 2 * time.Second

// codeTooFewPeers is a JetStream error code that the library has no name for.
const codeTooFewPeers = 10005

var (
	// ErrDenied means that the broker's permissions refused a request.
	ErrDenied = errors.New("the broker's policy does not allow it")
	// ErrNodeLimit and ErrDiskFull match the broker's refusals of a write, which have their own words.
	ErrNodeLimit error = refusal{code: record.CodeNodeLimit}
	ErrDiskFull  error = refusal{code: record.CodeDiskFull}

	errNoJetStream = errors.New("the broker's JetStream is off, or has no leader")
	errNoLeader    = errors.New("the brokers have no leader")
)

// A refusal is JetStream's answer to a request that it cannot meet.
type refusal struct {
	code        jetstream.ErrorCode
	description string
}

func (r refusal) Error() string { return "the broker answers: " + r.description }

func (r refusal) Is(target error) bool { return hasCode(target, r.code) }

func hasCode(err error, codes ...jetstream.ErrorCode) bool {
	answer, is := errors.AsType[refusal](err)
	return is && slices.Contains(codes, answer.code)
}

// IsLeaderless reports whether an error is one that a cluster gives while it is forming.
func IsLeaderless(err error) bool {
	return errors.Is(err, ErrSilent) || errors.Is(err, errNoJetStream) || errors.Is(err, errNoLeader) ||
		hasCode(err, record.CodeUnavailable, codeTooFewPeers)
}

// A request is one that awaits its answer.
type request struct {
	subject string
	cancel  context.CancelCauseFunc
}

// call makes one request with the library, and adds what that lacks: patience with a slow link, and an
// answer when the broker's permissions refuse the subject.
func call[T any](ctx context.Context, c *Conn, subject string, send func(context.Context) (T, error)) (T, error) {
	return callWithin(ctx, c, usualAnswer, subject, send)
}

// callWithin is call for an answer that usually takes less than the given time.
func callWithin[T any](ctx context.Context, c *Conn, usual time.Duration, subject string, send func(context.Context) (T, error)) (T, error) {
	ctx, cancel := c.expect(ctx, usual)
	defer cancel(nil)
	pending := &request{subject, cancel}
	c.requests.Store(pending, nil)
	defer c.requests.Delete(pending)

	result, err := send(ctx)
	answer, isRefusal := errors.AsType[*jetstream.APIError](err)
	switch {
	case isRefusal:
		err = refusal{answer.ErrorCode, answer.Description}
	case errors.Is(err, nats.ErrNoResponders), errors.Is(err, jetstream.ErrNoStreamResponse):
		err = errNoJetStream
	case err != nil && c.lost.Err() != nil:
		err = context.Cause(c.lost)
	case err != nil && ctx.Err() != nil:
		err = context.Cause(ctx)
	}
	return result, err
}

// exchange makes a request outside JetStream's API.
func (c *Conn) exchange(ctx context.Context, message *nats.Msg) (*nats.Msg, error) {
	return call(ctx, c, message.Subject, func(ctx context.Context) (*nats.Msg, error) {
		return c.nats.RequestMsgWithContext(ctx, message)
	})
}

// failDenied ends the requests that a permission error is about. The server sends those no reply.
func (c *Conn) failDenied(err error) bool {
	if !errors.Is(err, nats.ErrPermissionViolation) || !strings.Contains(err.Error(), "for Publish to") {
		return false
	}
	for key := range c.requests.Range {
		if pending := key.(*request); strings.Contains(err.Error(), `"`+pending.subject+`"`) {
			pending.cancel(ErrDenied)
		}
	}
	return true
}
