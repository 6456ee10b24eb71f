package link

import (
	"context"
	"net"
	"sync/atomic"
)

// A dialer lets a context interrupt the handshake with a frozen server, and counts what arrives.
type dialer struct {
	ctx      context.Context
	target   Target
	received *atomic.Int64
	stop     func() bool
	conn     net.Conn
}

func (d *dialer) Dial(network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(d.ctx, network, address)
	if err != nil {
		return nil, err
	}
	d.conn = conn
	d.stop = context.AfterFunc(d.ctx, d.cut)
	if d.target.TLS == nil && !d.target.Insecure {
		if conn, err = checkOwnBroker(conn, dialTimeout+d.target.Slack); err != nil {
			d.cut()
			return nil, err
		}
	}
	return countingConn{conn, d.received}, nil
}

func (d *dialer) cut() {
	if d.conn != nil {
		_ = d.conn.Close() // nothing that was written matters any more
	}
}

// release frees the connection from the context, once the handshake is over.
func (d *dialer) release() {
	if d.stop != nil {
		d.stop()
	}
}

type countingConn struct {
	net.Conn
	received *atomic.Int64
}

func (c countingConn) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	c.received.Add(int64(n))
	return n, err
}
