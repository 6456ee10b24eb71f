package bus

import (
	"context"
	"net"

	"github.com/tautcm/taut/bus/internal/broker"
	"github.com/tautcm/taut/bus/internal/link"
)

// Dial opens a connection with the rights of the process that runs the broker, which are an admin's.
func (b *Broker) Dial() (net.Conn, error) { return b.broker.InProcessConn() }

// ConnectThrough is Connect for a broker inside another process. dial must lead to that broker's Dial.
func ConnectThrough(ctx context.Context, dial func() (net.Conn, error), certname string) (*Admin, error) {
	conn, err := link.Dial(ctx, link.Target{Local: tunnel(dial), Client: broker.OwnerClient})
	if err != nil {
		return nil, err
	}
	return &Admin{conn: conn, name: certname}, nil
}

type tunnel func() (net.Conn, error)

// InProcessConn implements nats.InProcessConnProvider.
func (t tunnel) InProcessConn() (net.Conn, error) { return t() }
