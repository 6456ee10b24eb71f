package broker

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"go.uber.org/zap"

	"github.com/tautcm/taut/bus/internal/sameuser"
)

const (
	peerDialTimeout = 4 * time.Second
	// relayAddress is on a loopback address of its own, so that it cannot take the port of a peer that is down.
	relayAddress = "127.116.97.117:0"
	// nowhere is an address to which the kernel refuses to connect.
	nowhere = "255.255.255.255:1"
)

// guardPlainPeers makes a cluster that has no TLS take only its own user's brokers for members. It needs
// the options' routes, and changes them. Once it has been called, the gate must be closed.
func (g *gate) guardPlainPeers(options *server.Options) error {
	if g.config.Insecure {
		return nil
	}
	// The server asks about a peer only if the cluster has a user name.
	options.Cluster.Username, options.Cluster.AuthTimeout = "taut", options.AuthTimeout
	options.CustomRouterAuthentication = peerGate{g}
	// Members tell each other of their peers, and would dial those directly, past the relays.
	options.Cluster.Advertise = nowhere
	for _, route := range options.Routes {
		relay, err := startRelay(route.Host, g.config.Log)
		if err != nil {
			return err
		}
		g.relays = append(g.relays, relay)
		route.Host = relay.listener.Addr().String()
	}
	return nil
}

// close ends what guardPlainPeers started. The server must have stopped.
func (g *gate) close() {
	for _, relay := range g.relays {
		relay.close()
	}
	g.relays = nil
}

// A peerGate checks the brokers that dial this one.
type peerGate struct{ gate *gate }

// Check implements server.Authentication.
func (p peerGate) Check(peer server.ClientAuthentication) bool {
	err := sameuser.Check(p.gate.server.ClusterAddr(), peer.RemoteAddress())
	if errors.Is(err, sameuser.ErrStranger) {
		p.gate.config.Log.Warn("refused a peer", zap.Stringer("from", peer.RemoteAddress()), zap.Error(err))
	}
	return err == nil
}

// A relay stands between this broker and one peer that it dials. The server trusts whoever answers at a
// peer's address and has no hook for that, so it is given the relay's address instead.
type relay struct {
	peer     string
	listener net.Listener
	log      *zap.Logger
	stop     context.CancelFunc
	workers  sync.WaitGroup
	// warned keeps the server's retries from filling the log.
	warned sync.Once
}

func startRelay(peer string, log *zap.Logger) (*relay, error) {
	listener, err := net.Listen("tcp", relayAddress)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	r := &relay{peer: peer, listener: listener, log: log, stop: stop}
	r.workers.Go(func() { r.accept(ctx) })
	return r, nil
}

func (r *relay) accept(ctx context.Context) {
	for ctx.Err() == nil {
		near, err := r.listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // out of descriptors, for now
			time.Sleep(100 * time.Millisecond)
		default:
			r.workers.Go(func() { r.carry(ctx, near) })
		}
	}
}

func (r *relay) carry(ctx context.Context, near net.Conn) {
	defer near.Close()
	// The peer takes whatever comes through here for this user's.
	if sameuser.Check(near.LocalAddr(), near.RemoteAddr()) != nil {
		return
	}
	dialling, cancel := context.WithTimeout(ctx, peerDialTimeout)
	defer cancel()
	far, err := new(net.Dialer).DialContext(dialling, "tcp", r.peer)
	if err != nil {
		return // the server tries again
	}
	cut := func() { _, _ = near.Close(), far.Close() }
	defer cut()
	defer context.AfterFunc(ctx, cut)()
	err = sameuser.Await(dialling, far)
	if errors.Is(err, sameuser.ErrStranger) {
		r.warned.Do(func() { r.log.Warn("refused a peer", zap.String("at", r.peer), zap.Error(err)) })
	}
	if err != nil {
		return
	}
	// Either end's failure ends both, and the server then dials again.
	r.workers.Go(func() {
		_, _ = io.Copy(far, near)
		cut()
	})
	_, _ = io.Copy(near, far)
}

func (r *relay) close() {
	r.stop()
	_ = r.listener.Close() // it holds nothing
	r.workers.Wait()
}
