// Package link is one connection to a broker, and the few JetStream calls that taut makes over it.
// A connection never heals itself: after any failure its user dials again and compares everything.
package link

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tautcm/taut/bus/internal/record"
	"github.com/tautcm/taut/bus/internal/sameuser"
)

const dialTimeout = 4 * time.Second

var errLost = errors.New("the connection to the broker was lost")

// A Target says how to reach the brokers.
type Target struct {
	Addresses []Address
	// Local, if set, is a broker in this process, and is used instead.
	Local nats.InProcessConnProvider
	// Client is the name on the client's certificate.
	Client string
	// TLS gives the settings for one host. Nil means plain text.
	TLS func(host string) (*tls.Config, error)
	// Insecure allows plain text with any server, where it is otherwise for this user's own broker.
	Insecure bool
	// Slack is added to every timeout in the connection's first minute.
	Slack time.Duration
}

// A Conn is a live connection.
type Conn struct {
	nats *nats.Conn
	// lost ends with the connection; its cause says why.
	lost context.Context
	lose context.CancelCauseFunc
	// received counts bytes, which shows progress within one large message.
	received atomic.Int64
	// direct is set on finding that the client shares the stream's account.
	direct atomic.Bool
	// One of these is set on finding out whether the client may read the homes in the stream.
	confined, unconfined atomic.Bool
	// uploading counts the bytes of the records that are being written.
	uploading atomic.Int64
	stream    atomic.Pointer[stream]
	// requests has a *request as the key for each that awaits its answer.
	requests sync.Map
	socket   *dialer
	target   Target
	dialled  time.Time
}

// Dial connects to any one of the brokers.
func Dial(ctx context.Context, target Target) (*Conn, error) {
	if target.Local != nil {
		return connect(ctx, target, "", nats.InProcessServer(target.Local))
	}
	var failures []error
	for _, i := range rand.Perm(len(target.Addresses)) {
		conn, err := dialOne(ctx, target, target.Addresses[i])
		if err == nil {
			return conn, nil
		}
		failures = append(failures, fmt.Errorf("%s: %w", target.Addresses[i], explain(err, target)))
	}
	slices.SortFunc(failures, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	err := fmt.Errorf("cannot reach the bus at %w", failures[0])
	for _, failure := range failures[1:] {
		err = fmt.Errorf("%w; %w", err, failure)
	}
	return nil, err
}

func dialOne(ctx context.Context, target Target, address Address) (*Conn, error) {
	var options []nats.Option
	if target.TLS != nil {
		config, err := target.TLS(address.Host)
		if err != nil {
			return nil, err
		}
		options = append(options, nats.Secure(config))
	}
	return connect(ctx, target, "nats://"+address.String(), options...)
}

// explain words a failure to connect the same way each time, so that it is logged once.
func explain(err error, target Target) error {
	var network *net.OpError
	var certificate *tls.CertificateVerificationError
	switch {
	case errors.Is(err, nats.ErrAuthorization) && target.TLS == nil:
		return errors.New("it refuses this user in plain text; " + sameuser.Advice)
	case errors.Is(err, nats.ErrAuthorization):
		return fmt.Errorf("it refuses %s: the certificate is revoked, or the broker's policy does not list it", target.Client)
	case errors.Is(err, nats.ErrNoServers):
		return errors.New("connection refused")
	case errors.Is(err, nats.ErrSecureConnWanted):
		return errors.New("it does not offer TLS; start it with --ssldir")
	case target.TLS == nil && (errors.Is(err, nats.ErrTLS) || errors.As(err, &certificate)):
		return errors.New("it needs TLS; give --ssldir")
	case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, nats.ErrConnectionClosed):
		return errors.New("it closed the connection, as a broker does that is not ready (`taut bus status` says why) " +
			"or has too many connections under this name")
	case !errors.As(err, &network):
		return errors.New(strings.TrimPrefix(err.Error(), "nats: "))
	case network.Op == "remote error":
		return fmt.Errorf("it refuses the certificate of %s: %w", target.Client, network.Err)
	case network.Op != "dial" && network.Timeout():
		return ErrSilent
	}
	return network.Err
}

func connect(ctx context.Context, target Target, url string, options ...nats.Option) (*Conn, error) {
	lost, lose := context.WithCancelCause(context.WithoutCancel(ctx))
	c := &Conn{target: target, dialled: time.Now(), lost: lost, lose: lose}
	dialer := &dialer{ctx: ctx, target: target, received: &c.received}
	defer dialer.release()
	c.socket = dialer
	var err error
	c.nats, err = nats.Connect(url, append(options,
		nats.SetCustomDialer(dialer), nats.SkipHostLookup(),
		nats.Name(target.Client), nats.NoReconnect(), nats.IgnoreDiscoveredServers(), nats.Timeout(dialTimeout+target.Slack),
		nats.PingInterval(0), nats.FlusherTimeout(0), // both would cut a slow link; see ping
		nats.CustomInboxPrefix(record.InboxPrefix(record.Name(target.Client))),
		nats.ClosedHandler(func(*nats.Conn) { lose(errLost) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			// A malformed header is one record's affair, and the record is still delivered.
			if !errors.Is(err, nats.ErrBadHeaderMsg) && !c.failDenied(err) {
				lose(fmt.Errorf("the connection to the broker failed: %w", explainOldRights(err)))
			}
		}))...)
	if err == nil {
		if err = checkServer(c.nats); err != nil {
			c.nats.Close()
		}
	}
	if err != nil {
		lose(err)
		return nil, err
	}
	return c, nil
}

// checkServer refuses old servers, which ignore the settings that they do not know.
func checkServer(conn *nats.Conn) error {
	version := make([]int, 3)
	text := conn.ConnectedServerVersion()
	if _, err := fmt.Sscanf(text, "%d.%d.%d", &version[0], &version[1], &version[2]); err != nil ||
		slices.Compare(version, []int{2, 12, 6}) < 0 {
		return fmt.Errorf("it runs NATS %q, and taut needs 2.12.6 or later", text)
	}
	return nil
}

// Close ends the connection.
func (c *Conn) Close() {
	// Closing flushes first, which can block on a frozen server.
	defer c.Abort().Stop()
	c.nats.Close()
}

// Abort cuts the socket after a moment, which frees any call that is stuck writing to it.
func (c *Conn) Abort() *time.Timer { return time.AfterFunc(300*time.Millisecond, c.socket.cut) }
