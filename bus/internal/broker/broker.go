// Package broker runs nats-server inside this process, set up for taut.
package broker

import (
	"context"
	_ "embed" // accounts.conf
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"go.uber.org/zap"
	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/pki"
	"github.com/tautcm/taut/bus/internal/record"
)

// NATS does not check reply subjects against permissions, so in the stream's own account a node could
// have a reply stored as another's record. Nodes therefore live in a second account. Each import must
// have a wildcard: a literal one would carry such a reply back across.
//
//go:embed accounts.conf
var accounts string

const (
	storeAccount = "TAUT"
	nodesAccount = "NODES"
	setupClient  = "taut broker setup"
	maxReplicas  = 3
)

// Config describes one broker.
type Config struct {
	Listen string
	// PeerListen is where this broker meets the others of its cluster, and Peers are where they do.
	PeerListen string
	Peers      []string
	StoreDir   string
	// Identity has no Dir for a broker that speaks plain text.
	Identity pki.Identity
	// Insecure lets plain text reach other users and machines.
	Insecure   bool
	PolicyFile string
	Log        *zap.Logger
}

func (c Config) secure() bool { return c.Identity.Dir != "" }

// A Broker is a running server.
type Broker struct {
	server  *server.Server
	gate    *gate
	lock    *os.File
	ready   chan struct{}
	stop    context.CancelFunc
	workers sync.WaitGroup
}

// Start returns once the broker listens.
func Start(config Config) (_ *Broker, err error) {
	g := &gate{config: config, ready: make(chan struct{}), admitted: map[uint64]admission{}}
	defer func() {
		if err != nil {
			g.close()
		}
	}()
	loaded := g.stamp()
	options, err := serverOptions(config, g)
	if err != nil {
		return nil, err
	}
	lock, err := lockStore(config.StoreDir)
	if err != nil {
		return nil, err
	}
	if g.server, err = server.NewServer(options); err == nil {
		err = listen(g.server, config.Log)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the broker cannot start: %w", err), lock.Close())
	}

	ctx, stop := context.WithCancel(context.Background())
	b := &Broker{server: g.server, gate: g, lock: lock, ready: g.ready, stop: stop}
	b.workers.Go(func() { b.createStream(ctx, min(len(options.Routes)+1, maxReplicas), config.Log) })
	if config.secure() {
		b.workers.Go(func() { g.follow(ctx, loaded) })
	}
	return b, nil
}

func lockStore(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return nil, errors.Join(fmt.Errorf("another broker is using %s; give each its own --vardir", dir), folder.Close())
	}
	return folder, nil
}

func listen(s *server.Server, log *zap.Logger) error {
	adapter := &serverLog{log: log.Sugar()}
	s.SetLogger(adapter, false, false)
	s.Start()
	for {
		ready := adapter.fatal.Load() == nil && s.ReadyForConnections(50*time.Millisecond)
		if fatal := adapter.fatal.Load(); fatal != nil {
			s.Shutdown()
			return errors.New(*fatal)
		}
		if ready {
			adapter.running.Store(true)
			return nil
		}
	}
}

func serverOptions(config Config, g *gate) (*server.Options, error) {
	options := &server.Options{}
	if err := options.ProcessConfigString(accounts); err != nil {
		return nil, err
	}
	options.NoSigs = true
	options.JetStream, options.DisableJetStreamBanner = true, true
	options.StoreDir, options.SyncAlways = config.StoreDir, true
	options.MaxPayload = record.MaxMessage
	options.CustomClientAuthentication = g
	// A whole fleet comes back at once after an outage.
	options.TLSTimeout, options.AuthTimeout = 10, 10
	var err error
	if options.Host, options.Port, err = splitAddress(config.Listen, config); err != nil {
		return nil, err
	}
	if err := g.configure(options); err != nil {
		return nil, err
	}
	if config.PeerListen != "" || len(config.Peers) > 0 {
		err = addPeers(options, config, g)
	}
	return options, err
}

func addPeers(options *server.Options, config Config, g *gate) (err error) {
	if config.PeerListen == "" || len(config.Peers) != 2 && len(config.Peers) != 4 {
		return errors.New("a cluster needs an address to meet its peers on, and the addresses of the two others (or four, in a cluster of five)")
	}
	cluster := &options.Cluster
	if cluster.Host, cluster.Port, err = splitAddress(config.PeerListen, config); err != nil {
		return err
	}
	cluster.Name, cluster.NoAdvertise = "taut", true
	// Raft knows a member by this name, so it must be the same after a restart or a lost disk.
	options.ServerName = string(record.Name(config.Identity.Name + "@" + config.PeerListen))
	var hosts []string
	for _, peer := range config.Peers {
		host, _, err := splitAddress(peer, config)
		if err != nil {
			return err
		}
		hosts = append(hosts, host)
		options.Routes = append(options.Routes, &url.URL{Scheme: "nats-route", Host: peer})
	}
	if config.secure() {
		cluster.TLSConfig, cluster.TLSTimeout = g.peerTLS(hosts), 10
		return nil
	}
	return g.guardPlainPeers(options)
}

func splitAddress(address string, config Config) (host string, port int, err error) {
	host, portText, err := net.SplitHostPort(address)
	number, portErr := strconv.ParseUint(portText, 10, 16)
	switch {
	case err != nil || portErr != nil:
		return "", 0, fmt.Errorf("%q is not HOST:PORT", address)
	case !config.secure() && !config.Insecure && !link.IsLoopback(host):
		return "", 0, fmt.Errorf("%s is not a loopback address, so the broker needs TLS: give --ssldir (`taut bus cert` makes one)", address)
	case number == 0:
		return host, server.RANDOM_PORT, nil
	}
	return host, int(number), nil
}

// createStream keeps trying, because a cluster can do it only once enough of its members are up.
func (b *Broker) createStream(ctx context.Context, replicas int, log *zap.Logger) {
	complaint := time.Now().Add(10 * time.Second)
	for {
		attempt, cancel := context.WithTimeout(ctx, time.Second)
		conn, err := link.Dial(attempt, link.Target{Local: b, Client: setupClient})
		if err == nil {
			err = conn.CreateStream(attempt, replicas)
			conn.Close()
		}
		cancel()
		if err == nil {
			close(b.ready)
			return
		}
		if time.Now().After(complaint) {
			log.Warn("the broker is not ready; is a majority of its cluster up?", zap.Error(err))
			complaint = time.Now().Add(time.Minute)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// Ready is closed once the broker can store records.
func (b *Broker) Ready() <-chan struct{} { return b.ready }

// Address is where the broker listens.
func (b *Broker) Address() string { return b.server.Addr().String() }

// InProcessConn connects a client in this process, which needs no certificate.
func (b *Broker) InProcessConn() (net.Conn, error) { return b.server.InProcessConn() }

// Close stops the broker.
func (b *Broker) Close() {
	b.stop()
	b.workers.Wait()
	b.server.Shutdown()
	b.server.WaitForShutdown()
	b.gate.close()
	_ = b.lock.Close() // it was only read
}
