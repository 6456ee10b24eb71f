package broker

import (
	"context"
	_ "embed" // embedded.conf
	"errors"
	"maps"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/tautcm/taut/bus/internal/broker/heal"
	"github.com/tautcm/taut/bus/internal/broker/store"
	"github.com/tautcm/taut/bus/internal/record"
	"github.com/tautcm/taut/internal/wakeup"
)

// embeddedAccounts differs from accounts in that a node's writes, listings, gets and requests for consumers go
// to the broker, which checks them, and not straight to JetStream.
//
//go:embed embedded.conf
var embeddedAccounts string

// An instance is one run of nats-server, with JetStream on or off throughout.
type instance struct {
	broker  *Broker
	server  *server.Server
	running bool
	// conn is the broker's own connection, in the stream's account.
	conn      *nats.Conn
	stream    store.Stream
	writes    *intake
	directory *directory
	// failure is set once the instance needs a restart.
	failure atomic.Pointer[string]

	// ctx ends with the instance.
	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup
	// creating holds the requests for consumers that are with JetStream.
	creating    errgroup.Group
	consumers   consumerLimit
	connections connections
}

// startInstance returns once the server listens. No other instance may be running.
func (b *Broker) startInstance(running bool) (*instance, error) {
	if running {
		if err := b.dir.Prepare(); err != nil {
			return nil, err
		}
	}
	in := &instance{broker: b, running: running}
	in.writes = &intake{instance: in, idle: make(chan func()), nodes: map[record.Token]*nodeIntake{}}
	in.creating.SetLimit(maxCreating)
	options := b.options.Clone()
	err := options.ProcessConfigString(embeddedAccounts)
	if err != nil {
		return nil, err
	}
	options.JetStream = running
	if !running && b.size > 1 {
		// Under its own name it would pass for a live member of raft, and be given consumers.
		options.ServerName += "-waiting"
	}
	options.CustomClientAuthentication = door{in}
	if check := options.CustomRouterAuthentication; check != nil {
		options.CustomRouterAuthentication = peerDoor{in, check}
	}
	if in.server, err = server.NewServer(options); err != nil {
		return nil, err
	}
	in.connections.server = in.server
	b.giveGate(in.server)
	in.ctx, in.cancel = context.WithCancel(context.Background())
	if err = in.listen(); err == nil {
		err = in.subscribe()
	}
	if err != nil {
		in.stop()
		return nil, err
	}
	if b.config.secure() {
		in.workers.Go(func() { b.gate.follow(in.ctx, b.gateStamp) })
	}
	return in, nil
}

func (in *instance) listen() error {
	adapter := &serverLog{log: in.broker.config.Log.Sugar(), fail: in.fail}
	in.server.SetLogger(adapter, false, false)
	in.server.Start()
	for {
		ready := adapter.fatal.Load() == nil && in.server.ReadyForConnections(50*time.Millisecond)
		if fatal := adapter.fatal.Load(); fatal != nil {
			return errors.New(*fatal)
		}
		if ready {
			adapter.running.Store(true)
			return nil
		}
	}
}

// connect makes one of the broker's own connections. The instance fails if that is lost.
func (in *instance) connect(name string) (*nats.Conn, error) {
	conn, err := nats.Connect("", nats.InProcessServer(in.server), nats.Name(name), nats.NoReconnect(),
		nats.Timeout(time.Minute), nats.NoCallbacksAfterClientClose(),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}), // such as a node's malformed header
		nats.ClosedHandler(func(*nats.Conn) { in.fail("it lost its connection to its own server") }))
	if err == nil {
		context.AfterFunc(in.ctx, conn.Close)
	}
	return conn, err
}

func (in *instance) subscribe() (err error) {
	if in.conn, err = in.connect(setupClient); err != nil {
		return err
	}
	if in.stream, err = store.NewStream(in.conn); err != nil {
		return err
	}
	in.consumers.list = in.stream.ConsumerNames
	handlers := map[string]nats.MsgHandler{askSubject: in.answerPeer, in.reportSubject(): in.broker.peers.receive}
	if in.running {
		in.workers.Go(in.writes.standBy)
		handlers[writePrefix+">"] = in.writes.receive
		handlers[consumePrefix+">"] = in.screenConsumer
		handlers[record.ClockSubject] = in.tellClock
		in.directory = newDirectory(in.stream)
		maps.Copy(handlers, in.readHandlers())
	}
	for subject, handler := range handlers {
		if _, err := in.conn.Subscribe(subject, handler); err != nil {
			return err
		}
	}
	return errors.Join(in.conn.Flush(), in.serveStatus())
}

func (in *instance) leads() bool {
	return in.broker.size == 1 || in.server.JetStreamIsStreamLeader(storeAccount, record.Stream)
}

// tellClock leaves the answer to the leader, which gives the stamps.
func (in *instance) tellClock(request *nats.Msg) {
	if in.leads() {
		_ = request.Respond(strconv.AppendInt(nil, in.broker.clock.now(), 10)) // the client times out
	}
}

// fail asks the supervisor for a restart.
func (in *instance) fail(cause string) {
	in.failure.CompareAndSwap(nil, &cause)
	wakeup.Send(in.broker.wake)
}

// observe gives the stream's leader as this server knows it, and its own copy's position.
func (in *instance) observe() (leader string, position heal.Position) {
	info, err := in.server.Jsz(&server.JSzOptions{Account: storeAccount, Streams: true})
	if err != nil || len(info.AccountDetails) != 1 || len(info.AccountDetails[0].Streams) != 1 {
		return "", position
	}
	stream := info.AccountDetails[0].Streams[0]
	state := stream.State
	position = heal.Position{Sequence: state.LastSeq, Time: state.LastTime.UnixNano(), Records: state.Msgs, Bytes: state.Bytes}
	switch name := in.broker.name; {
	case in.broker.size == 1:
		return name, position
	case info.Meta == nil || info.Meta.Leader == "" || stream.Cluster == nil:
		return "", position
	case stream.Cluster.Leader == name && !in.leads(): // it has yet to apply what was committed before
		return "", position
	}
	return stream.Cluster.Leader, position
}

// stop returns once the store and the ports are free. It does not wait long for a connection that is stuck
// writing to a frozen client, which lasts until the write deadline.
func (in *instance) stop() {
	in.cancel()
	in.workers.Wait()
	stopped := make(chan struct{})
	go func() {
		in.server.Shutdown()
		close(stopped)
	}()
	// The server closes its listeners after JetStream.
	for listening := true; listening; {
		listening = in.server.Addr() != nil
		select {
		case <-stopped:
			return
		case <-time.After(500 * time.Millisecond):
		}
	}
}
