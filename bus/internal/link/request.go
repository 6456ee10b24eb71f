package link

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
)

// bind gives a context that also ends with the connection.
func (c *Conn) bind(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(c.lost, func() { cancel(context.Cause(c.lost)) })
	return ctx, func(cause error) {
		stop()
		cancel(cause)
	}
}

// An apiError is JetStream's answer to a request that it cannot meet.
type apiError struct {
	Code        int    `json:"err_code"`
	Description string `json:"description"`
}

func (e *apiError) Error() string { return "the broker answers: " + e.Description }

func hasCode(err error, codes ...int) bool {
	var answer *apiError
	return errors.As(err, &answer) && slices.Contains(codes, answer.Code)
}

var (
	// ErrSilent means that the broker is frozen, cut off or overloaded.
	ErrSilent      = errors.New("the broker does not answer")
	errNoJetStream = errors.New("the broker's JetStream is off, or has no leader")
	errNoLeader    = errors.New("the brokers have no leader")
)

// IsLeaderless reports whether an error is one that a cluster gives while it is forming.
func IsLeaderless(err error) bool {
	return errors.Is(err, ErrSilent) || errors.Is(err, errNoJetStream) || errors.Is(err, errNoLeader) ||
		hasCode(err, codeUnavailable, codeTooFewPeers)
}

func (c *Conn) exchange(ctx context.Context, message *nats.Msg) (*nats.Msg, error) {
	ctx, cancel := c.bind(ctx)
	timeout := requestTimeout + c.slack() + time.Duration(len(message.Data)/slowestLink)*time.Second
	timer := time.AfterFunc(timeout, func() { cancel(ErrSilent) })
	c.mu.Lock()
	c.requests[message] = cancel
	c.mu.Unlock()
	defer func() {
		timer.Stop()
		cancel(nil)
		c.mu.Lock()
		delete(c.requests, message)
		c.mu.Unlock()
	}()

	reply, err := c.nats.RequestMsgWithContext(ctx, message)
	switch {
	case errors.Is(err, nats.ErrNoResponders):
		return nil, errNoJetStream
	case err != nil && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	return reply, err
}

// request sends a message and reads JetStream's JSON answer into result.
func (c *Conn) request(ctx context.Context, message *nats.Msg, result any) error {
	reply, err := c.exchange(ctx, message)
	if err != nil {
		return err
	}
	var answer struct{ Error *apiError }
	if err := json.Unmarshal(reply.Data, &answer); err != nil {
		return fmt.Errorf("the broker's answer cannot be read: %w", err)
	}
	if answer.Error != nil {
		return answer.Error
	}
	return json.Unmarshal(reply.Data, result)
}

func (c *Conn) call(ctx context.Context, subject string, arguments, result any) error {
	data, err := json.Marshal(arguments)
	if err != nil {
		return err
	}
	return c.request(ctx, &nats.Msg{Subject: subject, Data: data}, result)
}
