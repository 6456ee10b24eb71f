package bus

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/record"
	"github.com/tautcm/taut/internal/wakeup"
)

// Reloads are stored, in one record that only an admin can write, and a notice has nodes read it. A message
// of their own would not do: any node can have the broker send one to a subject, by naming that for a reply.

// mostReloads bounds that record. It holds one request for each set of nodes, and nodes read it at once.
const mostReloads = 200

// A Reload asks nodes to take up what is deployed.
type Reload struct {
	// Environment or Node says which nodes are meant. With neither, all are.
	Environment, Node string
	// Splay is the longest that a node may wait first.
	Splay time.Duration
	// By is the admin who asked. AskReload fills it in.
	By string
}

// AskReload returns once the broker has the request. It reaches the daemons that are running, at once or when
// they next connect.
func (a *Admin) AskReload(ctx context.Context, reload Reload) error {
	return a.asAdmin("reload other nodes", retryConflicts(func() error {
		now, err := a.conn.Now(ctx)
		if err != nil {
			return err
		}
		stored, err := a.conn.Read(ctx, record.ReloadsKey)
		if err != nil {
			return err
		}
		last := stored[record.ReloadsKey]
		earlier, _ := record.Decode[record.Reloads](last.Payload) // one that is absent or damaged starts afresh
		request := record.Reload{
			Environment: reload.Environment,
			Node:        reload.Node,
			Splay:       reload.Splay,
			By:          a.name,
			At:          now,
			Replaces:    last.Sequence,
		}
		payload, err := record.Encode(record.Reloads{Requests: withRequest(earlier.Requests, request)})
		if err != nil {
			return err
		}
		if _, err := a.conn.Put(ctx, record.ReloadsKey, payload, last.Sequence); err != nil {
			return err
		}
		return a.conn.Notify()
	}))
}

// withRequest adds a request, in place of any that asked no more of the same nodes.
func withRequest(requests []record.Reload, added record.Reload) []record.Reload {
	requests = slices.DeleteFunc(requests, func(earlier record.Reload) bool {
		return earlier.Environment == added.Environment && earlier.Node == added.Node && earlier.Splay >= added.Splay
	})
	requests = append(requests, added)
	return requests[max(0, len(requests)-mostReloads):]
}

// A reloadInbox passes each request on once. But for the channel, it belongs to each session in turn.
type reloadInbox struct {
	requests chan Reload
	// joined is when the client was made. It compiles then anyway, so earlier requests are not for it.
	joined time.Time
	// latest is the broker's time of the latest request that has been passed on.
	latest time.Time
}

func newReloadInbox() reloadInbox {
	return reloadInbox{requests: make(chan Reload), joined: time.Now()}
}

// Reloads carries each reload that an admin asks for, of whichever nodes. It is for one receiver.
func (c *Client) Reloads() <-chan Reload { return c.reloads.requests }

// followReloads reads the requests on connecting and on each notice, and once more in case a replica was behind.
func (s *session) followReloads(ctx context.Context) error {
	if s.options.OneShot {
		return nil
	}
	noticed := newSignal()
	if err := s.conn.OnNotice(func() { wakeup.Send(noticed) }); err != nil {
		return err
	}
	reader := &reloadReader{conn: s.conn, inbox: &s.reloads, log: s.options.Log}
	var again <-chan time.Time
	for {
		err := reader.read(ctx)
		if errors.Is(err, link.ErrDenied) {
			s.options.Log.Warn("this node cannot be reloaded over the bus until the broker is upgraded, or has a new `taut bus config`")
			return nil
		}
		if err != nil || !sleep(ctx, noticePace) {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-noticed:
			again = time.After(replicaLag)
		case <-again:
		}
	}
}

// A reloadReader tells new requests from old on one connection.
type reloadReader struct {
	conn  *link.Conn
	inbox *reloadInbox
	log   *zap.Logger
	// hasRead is set after the first read, and sequence is that of the newest version of the record since.
	hasRead  bool
	sequence uint64
}

func (r *reloadReader) read(ctx context.Context) error {
	message, isStored, err := r.conn.Get(ctx, record.ReloadsKey)
	if err != nil {
		return err
	}
	if isStored && message.Sequence > r.sequence {
		if err := r.passOnNew(ctx, message); err != nil {
			return err
		}
		r.sequence = message.Sequence
	}
	r.hasRead = true
	return nil
}

func (r *reloadReader) passOnNew(ctx context.Context, message link.Message) error {
	reloads, err := record.Decode[record.Reloads](message.Payload)
	if err != nil && len(message.Payload) > 0 {
		r.log.Warn("cannot read which reloads have been asked for", zap.Error(err))
	}
	isNew, err := r.testOfNews(ctx)
	if err != nil {
		return err
	}
	for _, request := range slices.DeleteFunc(reloads.Requests, func(request record.Reload) bool { return !isNew(request) }) {
		select {
		case r.inbox.requests <- Reload{Environment: request.Environment, Node: request.Node, Splay: request.Splay, By: request.By}:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if request.At.After(r.inbox.latest) {
			r.inbox.latest = request.At
		}
	}
	return nil
}

// testOfNews goes by sequence numbers, which no clock can upset. But those start again on a broker that has
// been wiped or restored, so the first read on a connection goes by the broker's time.
func (r *reloadReader) testOfNews(ctx context.Context) (isNew func(record.Reload) bool, err error) {
	if r.hasRead {
		return func(request record.Reload) bool { return request.Replaces >= r.sequence }, nil
	}
	now, err := r.conn.Now(ctx)
	joined := now.Add(-time.Since(r.inbox.joined))
	return func(request record.Reload) bool { return request.At.After(joined) && request.At.After(r.inbox.latest) }, err
}
