package broker

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tautcm/taut/bus/internal/record"
)

const (
	// maxConsumers is for one node. A collector has one for each type in each environment that it follows, and
	// those of a lost connection stay for some seconds.
	maxConsumers = 2000
	// Consumers lapse unseen, so the broker lists those that are left: soon for a node at its limit, and
	// otherwise now and then, to keep the lists short.
	relistSoon  = 5 * time.Second
	relistAfter = 10 * time.Minute
)

// A consumerLimit counts the consumers that each node has asked for, until they are known to be gone.
type consumerLimit struct {
	// list gives the names of those that exist.
	list func(context.Context) (map[string]bool, error)

	mu       sync.Mutex
	byNode   map[string][]*askedConsumer
	listedAt time.Time
}

type askedConsumer struct {
	name string
	// answeredAt is zero while the request is with JetStream.
	answeredAt time.Time
}

// take counts a consumer against a node, or refuses it. The caller calls answered when JetStream has.
func (l *consumerLimit) take(ctx context.Context, node, name string) (answered func(), err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byNode == nil {
		l.byNode, l.listedAt = map[string][]*askedConsumer{}, time.Now()
	}
	isFull := len(l.byNode[node]) >= maxConsumers
	if age := time.Since(l.listedAt); age > relistAfter || isFull && age > relistSoon {
		l.listedAt = time.Now()
		go l.forgetLapsed(ctx, l.listedAt)
	}
	if isFull {
		return nil, refusal(record.CodeUnavailable, "%s has asked for %d consumers, which is the limit for one node; "+
			"collect fewer types, or from fewer environments", node, maxConsumers)
	}
	asked := &askedConsumer{name: name}
	l.byNode[node] = append(l.byNode[node], asked)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		asked.answeredAt = time.Now()
	}, nil
}

// forgetLapsed keeps what was answered after the listing began, which that may have missed.
func (l *consumerLimit) forgetLapsed(ctx context.Context, began time.Time) {
	ctx, cancel := context.WithTimeout(ctx, createTimeout)
	defer cancel()
	existing, err := l.list(ctx)
	if err != nil {
		return // a later request tries again
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for node, all := range l.byNode {
		l.byNode[node] = slices.DeleteFunc(all, func(asked *askedConsumer) bool {
			isListable := !asked.answeredAt.IsZero() && asked.answeredAt.Before(began)
			return isListable && !existing[asked.name]
		})
	}
}
