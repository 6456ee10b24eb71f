package broker

import (
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"go.uber.org/zap"

	"github.com/tautcm/taut/bus/internal/broker/heal"
	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/internal/wakeup"
)

const (
	// doorWait is how long a client is kept waiting for the broker to be ready. It has others to try.
	doorWait = 2 * time.Second
	// knockPace is how often the others are asked meanwhile.
	knockPace = 50 * time.Millisecond
	// complaintDelay keeps an ordinary start or election out of the log.
	complaintDelay = 10 * time.Second
)

// A standing is what the supervisor has last found.
type standing struct {
	ready bool
	// reason says why the broker is not ready.
	reason string
	// currentAt is the latest moment at which it is known to have had every record.
	currentAt time.Time
	// unreadySince and complained are for the log.
	unreadySince time.Time
	complained   string

	// stoppedAt is the store's position while JetStream is off.
	stoppedAt heal.Position
	// mergedInto is the stream that has been given the records that are set aside.
	mergedInto string
	// changed is closed when the standing is replaced.
	changed chan struct{}
}

func (b *Broker) standing() standing { return *b.known.Load() }

// update is for the supervisor alone.
func (b *Broker) update(change func(*standing)) {
	last := b.standing()
	next := last
	change(&next)
	next.changed = make(chan struct{})
	b.known.Store(&next)
	close(last.changed)
}

// readiness also checks the lease, which runs out while the supervisor is frozen or stuck.
func (b *Broker) readiness() (ready bool, reason string) {
	known := b.standing()
	if known.ready && b.size > 1 && time.Since(known.currentAt) >= lease {
		return false, "it has not heard from the leader"
	}
	return known.ready, known.reason
}

func (s *supervisor) setReady(ready bool, reason string, currentAt time.Time) {
	last, log := s.standing(), s.config.Log
	s.update(func(known *standing) {
		known.ready, known.reason, known.currentAt = ready, reason, currentAt
		switch {
		case ready:
			known.reason, known.complained = "", ""
		case last.ready:
			known.unreadySince, known.complained = time.Now(), reason
			log.Warn("the bus is not ready here: " + reason)
		case reason != known.complained && time.Since(known.unreadySince) > complaintDelay:
			known.unreadySince, known.complained = time.Now(), reason
			log.Warn("the bus is not ready here: " + reason)
		}
	})
	switch {
	case last.ready && !ready:
		s.in.dropNodes()
	case !last.ready && ready:
		select {
		case <-s.ready:
			log.Info("the bus is ready again")
		default:
			close(s.ready)
		}
	}
}

// dropNodes sends the nodes to another member, so that none takes this one's view for the present.
func (in *instance) dropNodes() {
	clients, err := in.server.Connz(&server.ConnzOptions{Account: nodesAccount, Limit: in.server.NumClients()})
	if err != nil {
		return
	}
	for _, client := range clients.Conns {
		_ = in.server.DisconnectClientByID(client.Cid) // it fails only if the client has left
	}
}

// A door lets in those whom the gate admits, when the broker is fit to serve them.
type door struct{ *instance }

// Check implements server.Authentication.
func (d door) Check(client server.ClientAuthentication) bool {
	name := client.GetOpts().Name
	inProcess := client.RemoteAddress() != nil && client.RemoteAddress().Network() == "pipe"
	if inProcess && name == statusServer {
		return d.registerForStatus(client, nil)
	}
	switch {
	case !d.passGate(d.broker.gate, client):
		return false
	case inProcess && name == setupClient:
		return true
	case !d.isWithinLimit(client):
	case name == link.StatusClient:
		return d.registerForStatus(client, statusPermissions())
	case d.awaitCurrent():
		return true
	}
	// Returning false alone would tell the node that its certificate is refused.
	_ = d.server.DisconnectClientByID(client.GetID())
	return false
}

// isWithinLimit counts a connection that the gate has admitted by its certificate.
func (d door) isWithinLimit(client server.ClientAuthentication) bool {
	state := client.GetTLSConnectionState()
	if state == nil || len(state.PeerCertificates) == 0 {
		return true
	}
	name := state.PeerCertificates[0].Subject.CommonName
	if !d.broker.gate.isLimited(name) {
		return true
	}
	err := d.connections.add(name, client.GetID(), time.Now())
	if err != nil {
		d.broker.config.Log.Warn("refused a client", zap.Stringer("from", client.RemoteAddress()), zap.Error(err))
	}
	return err == nil
}

// awaitCurrent waits until the member is known to have every record that was stored before the call. So a
// node that comes from another member never sees less than it has seen there.
func (d door) awaitCurrent() bool {
	b, arrived := d.broker, time.Now()
	timeout := time.After(doorWait)
	for knock := time.After(0); ; {
		known := b.standing()
		if known.ready && (b.size == 1 || known.currentAt.After(arrived)) {
			return true
		}
		select {
		case <-known.changed:
		case <-knock:
			if knock = time.After(knockPace); known.ready {
				wakeup.Send(b.knock)
			}
		case <-timeout:
			return false
		case <-d.ctx.Done():
			return false
		}
	}
}

// giveGate hands the gate, which outlives each server, to the next.
func (b *Broker) giveGate(next *server.Server) {
	b.gateUse.Lock()
	defer b.gateUse.Unlock()
	b.gate.server = next
	b.gate.review() // it forgets the last server's clients
}

// passGate refuses a client that was still connecting when its server was replaced.
func (in *instance) passGate(gate server.Authentication, client server.ClientAuthentication) bool {
	in.broker.gateUse.RLock()
	defer in.broker.gateUse.RUnlock()
	return in.broker.gate.server == in.server && gate.Check(client)
}

// A peerDoor is always open to the brokers that its gate admits.
type peerDoor struct {
	*instance
	gate server.Authentication
}

// Check implements server.Authentication.
func (d peerDoor) Check(peer server.ClientAuthentication) bool { return d.passGate(d.gate, peer) }
