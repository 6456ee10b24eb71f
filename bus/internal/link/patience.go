package link

import (
	"context"
	"errors"
	"math"
	"net"
	"time"

	"golang.org/x/sys/unix"
)

// Nothing here has a plain timeout, since on a slow link any answer may be minutes behind a large record.
// A ping queues behind everything else in both directions, so its answer shows that the link has been
// cleared; and while it is out, the bytes that move show that the link is alive.

const (
	// quietSpell is how long the broker may send nothing before it is pinged.
	quietSpell = 3 * time.Second
	// pingPatience is how long a ping may be out while nothing moves.
	pingPatience = 4 * time.Second
	// answerPatience is how long the broker may take over a request that has reached it.
	answerPatience = 4 * time.Second

	// A frozen broker's kernel still acknowledges small writes, so fewer bytes a second are no sign of life.
	leastUpload = 1 << 10
	// A proxy acknowledges an upload long before it has passed it on. That is waited for at this many
	// bytes a second, for a minute at most.
	slowestProxy = 32 << 10
)

// ErrSilent means that the broker is frozen, cut off or overloaded.
var ErrSilent = errors.New("the broker does not answer")

func (c *Conn) slack() time.Duration {
	if time.Since(c.dialled) > time.Minute {
		return 0
	}
	return c.target.Slack
}

// sent counts the bytes that the other end has acknowledged. Those that were written may still be in the kernel.
func (c *Conn) sent() (bytes int64) {
	socket, isTCP := c.socket.conn.(*net.TCPConn)
	if !isTCP {
		return 0
	}
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // fails only for a closed socket, which moves nothing
			if info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO); err == nil {
				bytes = int64(info.Bytes_acked)
			}
		})
	}
	return bytes
}

// ping returns when the broker has answered, and ends the connection if that is dead.
func (c *Conn) ping(ctx context.Context) error {
	answered := make(chan error, 1)
	// This blocks behind a write that is under way, whatever its context. Cutting the socket frees it.
	go func() { answered <- c.nats.FlushTimeout(math.MaxInt64) }()
	// Seconds are counted, not measured, so that a freeze of this process is not held against the broker.
	for still := time.Duration(0); still < pingPatience+c.slack()+c.proxyAllowance(); {
		received, sent := c.received.Load(), c.sent()
		select {
		case err := <-answered:
			if err != nil {
				c.lose(errLost)
			}
			return context.Cause(c.lost)
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(time.Second):
			still += time.Second
		}
		if c.received.Load() > received || c.sent()-sent > leastUpload {
			still = 0
		}
	}
	c.lose(ErrSilent)
	c.socket.cut()
	return ErrSilent
}

func (c *Conn) proxyAllowance() time.Duration {
	return min(time.Duration(c.uploading.Load()/slowestProxy)*time.Second, time.Minute)
}

// expect gives a context for awaiting an answer that usually takes less than the given time. It ends with
// the connection, or with ErrSilent when the answer is plainly not on its way.
func (c *Conn) expect(ctx context.Context, usual time.Duration) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	release := context.AfterFunc(c.lost, func() { cancel(context.Cause(c.lost)) })
	timer := time.AfterFunc(usual, func() {
		// After the first ping the broker has the request. After the second its answer has been read, and
		// needs only to be handed on.
		for _, wait := range []time.Duration{answerPatience + c.slack(), 100 * time.Millisecond} {
			if c.ping(ctx) != nil {
				return
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(wait):
			}
		}
		cancel(ErrSilent)
	})
	return ctx, func(cause error) {
		timer.Stop()
		release()
		cancel(cause)
	}
}

// KeepAlive returns when the connection is lost or the broker falls silent. The library's own pings
// would end a connection that is making progress with a large record.
func (c *Conn) KeepAlive(ctx context.Context) error {
	for {
		before := c.received.Load()
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-c.lost.Done():
			return context.Cause(c.lost)
		case <-time.After(quietSpell):
		}
		if c.received.Load() != before {
			continue
		}
		if err := c.ping(ctx); err != nil {
			return err
		}
	}
}
