// Package broker runs nats-server inside this process, set up for taut.
//
// A supervisor starts and restarts the server, with JetStream on or off as package heal decides. Clients
// pass a gate, which checks who they are, and a door, which is open only while the broker is known to hold
// every record. Their writes pass an intake, which enforces the limits and gives each record its stamp.
// What they list and get passes a screen, which shows each only the nodes that the policy lets it know.
package broker

import (
	"cmp"
	"context"
	_ "embed" // accounts.conf
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"go.uber.org/zap"

	"github.com/tautcm/taut/bus/internal/broker/store"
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
	storeAccount = store.Account
	nodesAccount = "NODES"
	setupClient  = "taut broker setup"
)

// These keep a slow link from being taken for a dead one. The write deadline is for up to 64 MB at once,
// and a ping waits behind all that is queued.
const (
	clientWriteDeadline = 10 * time.Minute
	clientPingInterval  = 2 * time.Minute
	clientPingsOut      = 5
	// clientMaxPending holds what several feeds of one client have asked for.
	clientMaxPending = 256 << 20
)

// A route that a partition has cut is given up soon, since TCP would be slow to notice that it has healed.
const (
	peerWriteDeadline = 10 * time.Second
	peerPingInterval  = 2 * time.Second
	peerPingsOut      = 4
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

// A Broker runs a server, and restarts it whenever it has to.
type Broker struct {
	config Config
	// name is the member's, and size is how many there are.
	name    string
	size    int
	address string
	// options are copied for each instance.
	options *server.Options
	dir     *store.Dir
	clock   *clock
	peers   *peers
	counts  counts

	gate *gate
	// gateUse is held for writing while the gate changes servers. gateStamp is that of the files that it first read.
	gateUse   sync.RWMutex
	gateStamp string

	// instance is nil during a restart.
	instance atomic.Pointer[instance]
	known    atomic.Pointer[standing]
	ready    chan struct{}
	// wake makes the supervisor look again, and knock makes it ask the other members first.
	wake, knock chan struct{}
	stop        context.CancelFunc
	workers     sync.WaitGroup
}

// Start returns once the broker listens.
func Start(config Config) (_ *Broker, err error) {
	g := &gate{config: config, admitted: map[uint64]admission{}}
	defer func() {
		if err != nil {
			g.close()
		}
	}()
	b := &Broker{
		config: config, size: len(config.Peers) + 1, clock: newClock(), gate: g, gateStamp: g.stamp(),
		ready: make(chan struct{}), wake: make(chan struct{}, 1), knock: make(chan struct{}, 1),
	}
	g.onRevokedPeer = func(err error) {
		if in := b.instance.Load(); in != nil {
			in.fail("it must drop a peer: " + err.Error())
		}
	}
	b.peers = &peers{broker: b, epoch: time.Now(), reports: map[string]peerReport{}}
	b.known.Store(&standing{reason: "it is starting", unreadySince: time.Now(), changed: make(chan struct{})})
	if b.options, err = serverOptions(config, g); err != nil {
		return nil, err
	}
	b.name = cmp.Or(b.options.ServerName, string(record.Name(config.Identity.Name+"@"+config.Listen)))
	if b.dir, err = store.Open(config.StoreDir, b.size); err != nil {
		return nil, err
	}

	ctx, stop := context.WithCancel(context.Background())
	s := &supervisor{Broker: b}
	if err := s.begin(ctx); err != nil {
		stop()
		b.dir.Close()
		return nil, fmt.Errorf("the broker cannot start: %w", err)
	}
	listening := s.in.server.Addr().(*net.TCPAddr)
	b.address, b.options.Port, b.stop = listening.String(), listening.Port, stop
	b.workers.Go(func() { s.supervise(ctx) })
	return b, nil
}

func serverOptions(config Config, g *gate) (*server.Options, error) {
	options := &server.Options{}
	options.NoSigs, options.DisableJetStreamBanner = true, true
	options.JetStreamMaxStore = store.Unlimited
	options.StoreDir, options.SyncAlways = config.StoreDir, true
	options.MaxPayload, options.MaxSubs = record.MaxMessage, maxSubscriptions
	options.WriteDeadline, options.MaxPending = clientWriteDeadline, clientMaxPending
	options.PingInterval, options.MaxPingsOut = clientPingInterval, clientPingsOut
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
	cluster.WriteDeadline, cluster.PingInterval, cluster.MaxPingsOut = peerWriteDeadline, peerPingInterval, peerPingsOut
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

// Ready is closed when the broker first holds the records and can store more.
func (b *Broker) Ready() <-chan struct{} { return b.ready }

// Address is where the broker listens.
func (b *Broker) Address() string { return b.address }

// HasPolicy is false for a broker that speaks plain text.
func (b *Broker) HasPolicy() bool { return b.config.secure() }

// InProcessConn connects a client in this process, which needs no certificate.
func (b *Broker) InProcessConn() (net.Conn, error) {
	if in := b.instance.Load(); in != nil {
		return in.server.InProcessConn()
	}
	return nil, errors.New("the broker is restarting its server")
}

// Close stops the broker.
func (b *Broker) Close() {
	b.stop()
	b.workers.Wait()
	b.gate.close()
	b.dir.Close()
}
