package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/bus/internal/ledger"
	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/record"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/wakeup"
)

// maxSlack also bounds how late a node may notice that a fault is over.
const maxSlack = 16 * time.Second

// A Client is one node's place on the bus. It stays connected, and keeps trying when it cannot be.
type Client struct {
	options Options
	target  link.Target
	self    record.Token
	// visible is the environments that the node may see at all; nil for every one.
	visible []record.Token

	stop    context.CancelFunc
	workers sync.WaitGroup
	// Each of these wakes one goroutine, and holds at most one signal.
	changed, rescoped, offered, unsaved chan struct{}
	// saving is held while the view is written, and guards recentIsEmpty.
	saving        sync.Mutex
	recentIsEmpty bool
	// lastSets belongs to the publisher of each session in turn.
	lastSets lastSets
	past     past
	reloads  reloadInbox

	brokerClock brokerClock

	mu     sync.Mutex
	ledger *ledger.Ledger
	// progress is closed and replaced whenever something that a caller may be waiting for happens.
	progress chan struct{}
	// generation counts changes to the view, and savedGeneration is the last one on disk.
	generation, savedGeneration uint64
	unsynced                    bool
	// orderUnsaved says that the ledger has more to save than the view.
	orderUnsaved         bool
	loadFault, saveFault error
	// outage is the last failure to connect. offlineSince is zero while connected.
	outage       error
	offlineSince time.Time
	// rejoinedBy is when running nodes will have published again, to a broker that has just come back.
	rejoinedBy time.Time
	// catchingUp is set while the connection has messages or scopes that are not in the view yet.
	catchingUp bool
	// hasReadPauses is set once any connection has told of them.
	hasReadPauses bool
	// stale are filters whose records were dropped. If one is wanted again, its feed must start afresh.
	stale  map[record.Key]bool
	outbox outbox
}

// Join starts a client. It fails only for bad options: trouble with the broker shows in Health.
func Join(options Options) (*Client, error) {
	target, err := options.target()
	if err != nil {
		return nil, err
	}
	if options.ExpireAfter != 0 && options.ExpireAfter < time.Second {
		return nil, errors.New("--expire-after must be a second or more")
	}
	if len(options.CollectFrom) > 0 && strings.TrimSpace(strings.Join(options.CollectFrom, "")) == "" {
		return nil, ErrNoEnvironments
	}
	options.Log = cmp.Or(options.Log, zap.NewNop())
	ctx, stop := context.WithCancel(context.Background())
	c := &Client{
		options: options, target: target, self: record.Name(options.Certname), visible: environmentTokens(options.CollectFrom),
		stop: stop, changed: newSignal(), rescoped: newSignal(), offered: newSignal(), unsaved: newSignal(),
		ledger: ledger.New(), stale: map[record.Key]bool{}, progress: make(chan struct{}), offlineSince: time.Now(),
		lastSets: lastSets{},
	}
	c.reloads = newReloadInbox()
	c.outbox.status.OneShot = options.OneShot
	if options.ViewFile != "" {
		c.loadView()
		c.brokerClock.open(options.ViewFile, c.ledger.Pauses(), options.Log)
		c.past.open(options.ViewFile, options.Log)
		c.workers.Go(func() { c.keepSaved(ctx) })
	}
	c.workers.Go(func() { c.stayConnected(ctx) })
	return c, nil
}

func newSignal() chan struct{} { return make(chan struct{}, 1) }

// Close leaves the bus. What the node has published stays.
func (c *Client) Close() {
	c.stop()
	c.workers.Wait()
	c.saveView(true)
}

// Changed signals that the view, the pauses or the health may have changed. It is for one receiver.
func (c *Client) Changed() <-chan struct{} { return c.changed }

// announce needs c.mu.
func (c *Client) announce() {
	close(c.progress)
	c.progress = make(chan struct{})
	wakeup.Send(c.changed)
}

// viewChanged needs c.mu.
func (c *Client) viewChanged() {
	c.generation++
	wakeup.Send(c.unsaved)
	c.announce()
}

// await waits until done, which is called with c.mu held. The caller holds c.mu too.
func (c *Client) await(ctx context.Context, done func() bool) error {
	for !done() && ctx.Err() == nil {
		progress := c.progress
		c.mu.Unlock()
		select {
		case <-progress:
		case <-ctx.Done():
		}
		c.mu.Lock()
	}
	if done() {
		return nil
	}
	return context.Cause(ctx)
}

func (c *Client) stayConnected(ctx context.Context) {
	for target := c.target; ; {
		began := time.Now()
		err := c.runSession(ctx, target)
		if ctx.Err() != nil {
			return
		}
		// A broker may be silent because a whole fleet is connecting. If all gave up and tried again
		// at the same pace, it would never catch up.
		if errors.Is(err, link.ErrSilent) && time.Since(began) < time.Minute {
			target.Slack = min(2*target.Slack+4*time.Second, maxSlack)
		} else {
			target.Slack = 0
		}
		c.noteOutage(err)
		// The jitter spreads a fleet's return; the whole wait stays well under rejoinTime.
		if !sleep(ctx, rejoinTime/16+rand.N(rejoinTime/4)) {
			return
		}
	}
}

func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}

func (c *Client) noteOutage(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.offlineSince.IsZero() {
		c.offlineSince = time.Now()
		c.options.Log.Warn("lost the bus; keeping the last view", zap.Error(err))
	}
	if c.outage == nil {
		time.AfterFunc(outageGrace-time.Since(c.offlineSince), func() { wakeup.Send(c.changed) })
	}
	if c.outage == nil || c.outage.Error() != err.Error() {
		c.outage = err
		c.announce()
	}
}

// noteConnected needs c.mu.
func (c *Client) noteConnected() {
	if c.outage != nil {
		c.options.Log.Info("reached the bus")
	}
	c.outage, c.offlineSince = nil, time.Time{}
	c.announce()
}

// Health is how a node stands with the bus.
type Health struct {
	// Busy says that the node is about to connect, publish or catch up, so it has not settled.
	Busy   bool
	Faults []error
}

// Health reports on the connection, on publishing, and on each record that cannot be used.
func (c *Client) Health() Health {
	c.mu.Lock()
	defer c.mu.Unlock()
	var health Health
	switch {
	case c.outage != nil && (c.options.OneShot || time.Since(c.offlineSince) >= outageGrace):
		health.Faults = append(health.Faults, c.outage)
	case !c.offlineSince.IsZero():
		health.Busy = true
	default:
		health.Busy = c.catchingUp || c.outbox.pending()
		ahead := append(c.ledger.Ahead(c.self), c.ledger.PausesAhead(c.outbox.status.Environment, c.brokerClock.now())...)
		if time.Now().Before(c.rejoinedBy) {
			health.Busy = health.Busy || len(ahead) > 0
		} else {
			health.Faults = ahead
		}
	}
	for _, err := range []error{c.loadFault, c.saveFault, c.deniedFault()} {
		if err != nil {
			health.Faults = append(health.Faults, err)
		}
	}
	health.Faults = append(append(health.Faults, c.outbox.faults()...), c.ledger.Faults(c.self)...)
	return health
}

// isRefused reports whether the broker's policy keeps the node from a view of a scope. One that may not read
// imports of unknown environment just goes without, unless it asks for nothing else or holds some from before.
// It needs c.mu.
func (c *Client) isRefused(scope ledger.Scope) bool {
	if !c.ledger.Scopes()[scope].Denied {
		return false
	}
	if scope.Environment == record.Unknown && !c.ledger.Holds(scope) {
		for other := range c.ledger.Scopes() {
			if other.Type == scope.Type && other != scope {
				return false
			}
		}
	}
	return true
}

// deniedFault needs c.mu.
func (c *Client) deniedFault() error {
	places, types := map[string]bool{}, map[string]bool{}
	for scope := range c.ledger.Scopes() {
		if !c.isRefused(scope) {
			continue
		}
		if scope.Environment == record.Any {
			places["every environment"] = true
		} else {
			places["environment "+strings.ToLower(scope.Environment.Text())] = true
		}
		if scope.Type == record.StatusType {
			types["the list of nodes"] = true
		} else {
			types["type "+graph.Capitalize(scope.Type.Text())] = true
		}
	}
	if len(places) == 0 {
		return nil
	}
	return fmt.Errorf("the broker's policy does not let %s read %s (%s); list the environments that it may read in --collect-from, "+
		"or add to its read or read_types", c.options.Certname, strings.Join(sortedKeys(places), ", "), strings.Join(sortedKeys(types), ", "))
}
