package bus

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/record"
	"github.com/tautcm/taut/internal/wakeup"
)

const (
	// probeWait is the time between probes. An answer that comes later still counts.
	probeWait = 250 * time.Millisecond
	// rivalMemory is how long a holder shows a rival after its last probe. One that waits asks each second.
	rivalMemory = 5 * time.Second
	// maxProcessLength bounds what another process says of itself.
	maxProcessLength = 300
)

// namesakes is one connection's talk with the other processes of its name. It answers in the connection's
// own goroutine, so that a publisher that is busy does not seem dead.
type namesakes struct {
	client *Client
	conn   *link.Conn
	id     string
	// answers holds how the holder described itself.
	answers chan string
	// challenged is set, and wake signalled, when another process may have written the node's records.
	challenged atomic.Bool
	wake       chan struct{}
}

// A rival is a process that wants the name that this daemon holds.
type rival struct {
	id     string
	fault  error
	forget *time.Timer
}

// checkMayPublish comes before a connection counts. Refused only afterwards, a node would connect and be cut off
// for ever, and never be away for long enough to show a fault.
func (c *Client) checkMayPublish(ctx context.Context, conn *link.Conn) error {
	c.mu.Lock()
	onlyReads := c.outbox.role == reading
	c.mu.Unlock()
	if onlyReads {
		return nil
	}
	return conn.CheckNamesakes(ctx, c.self)
}

func listenToNamesakes(client *Client, conn *link.Conn) (*namesakes, error) {
	n := &namesakes{client: client, conn: conn, id: rand.Text(), answers: make(chan string, 1), wake: newSignal()}
	return n, conn.OnNamesake(client.self, n.hear)
}

func (n *namesakes) tell(kind record.ProbeKind, to string) {
	probe := record.Probe{Kind: kind, From: n.id, To: to, Process: n.describeProcess(), OneShot: n.client.options.OneShot}
	if message, err := record.Encode(probe); err == nil {
		n.conn.TellNamesakes(n.client.self, message)
	}
}

func (n *namesakes) describeProcess() string {
	kind := "a daemon"
	if n.client.options.OneShot {
		kind = "an apply"
	}
	host, _ := os.Hostname() // the pid alone is still some help
	return fmt.Sprintf("%s with pid %d on host %s", kind, os.Getpid(), host)
}

func (n *namesakes) hear(message []byte) {
	probe, err := record.Decode[record.Probe](message)
	if err != nil || probe.From == n.id {
		return
	}
	probe.Process = shorten(strings.ReplaceAll(probe.Process, "\n", " "), maxProcessLength)
	switch probe.Kind {
	case record.Asking:
		if holds, isNew := n.client.noteRival(probe); holds {
			n.tell(record.Answering, probe.From)
			if isNew { // it may be a former holder, whose last writes were stuck on their way
				n.challenge()
			}
		}
	case record.Answering:
		if probe.To == n.id {
			select {
			case n.answers <- probe.Process:
			default:
			}
		}
	case record.Taking:
		if !probe.OneShot || !n.client.options.OneShot { // two applies would challenge each other for ever
			n.challenge()
		}
	case record.Leaving:
		n.client.forgetRival(probe.From)
	}
}

func (n *namesakes) challenge() {
	n.challenged.Store(true)
	wakeup.Send(n.wake)
}

// takeChallenge reports whether there has been one since it was last called.
func (n *namesakes) takeChallenge() bool { return n.challenged.Swap(false) }

// ask sends probes until one is answered, and returns how the holder describes itself. It counts probes
// and not time, and only those that the broker took, so that a freeze of either is not the holder's silence.
func (n *namesakes) ask(ctx context.Context, probes int) (holder string, isThere bool, err error) {
	for range probes {
		n.tell(record.Asking, "")
		if err := n.conn.Ping(ctx); err != nil {
			return "", false, err
		}
		select {
		case holder := <-n.answers:
			return holder, true, nil
		case <-ctx.Done():
			return "", false, context.Cause(ctx)
		case <-time.After(probeWait):
		}
	}
	return "", false, nil
}

// noteRival makes a probe's sender a fault, if this daemon holds the name. Of several, it shows the first.
func (c *Client) noteRival(probe record.Probe) (holds, isNew bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	o := &c.outbox
	switch {
	case o.tenure.token == "" || o.role != enforcing || o.status.State == record.Stopped:
		return false, false
	case o.rival == nil:
		o.rival = &rival{
			id: probe.From,
			fault: fmt.Errorf("the name %s is also used by %s, which publishes nothing while this daemon runs; "+
				"give each machine a certname of its own, or stop one of the two", c.options.Certname, probe.Process),
			forget: time.AfterFunc(rivalMemory, func() { c.forgetRival(probe.From) }),
		}
		c.announce()
		return true, true
	case o.rival.id == probe.From:
		o.rival.forget.Reset(rivalMemory)
	}
	return true, false
}

func (c *Client) forgetRival(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.outbox.rival; known != nil && known.id == id {
		known.forget.Stop()
		c.outbox.rival = nil
		c.announce()
	}
}
