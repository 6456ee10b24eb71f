package api

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
)

// BusAccess is how a daemon reaches the bus, and as whom, so that commands can do the same.
type BusAccess struct {
	// URLs are empty for a daemon that uses no bus. For one that uses the broker inside itself, they are where
	// that broker listens.
	URLs []string `json:"urls"`
	// OwnBroker says that it uses that broker, which DialBroker reaches.
	OwnBroker bool   `json:"own_broker"`
	Certname  string `json:"certname"`
	SSLDir    string `json:"ssldir"`
	Insecure  bool   `json:"insecure"`
}

// BusAccess asks the daemon how it reaches the bus.
func (c *Client) BusAccess(ctx context.Context) (BusAccess, error) {
	return ask[BusAccess](ctx, c, http.MethodGet, "/v1/bus", nil)
}

// DialBroker connects to the broker inside the daemon, through the control socket. The connection has the
// daemon's own rights, and needs no certificate.
func (c *Client) DialBroker(ctx context.Context) (_ net.Conn, err error) {
	conn, err := dial(ctx, c.vardir)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			conn.Close()
			err = fmt.Errorf("cannot reach the broker inside the daemon: %w", err)
		}
	}()
	stopWaiting := context.AfterFunc(ctx, func() { conn.Close() })
	defer stopWaiting()
	if _, err := io.WriteString(conn, "GET /v1/bus/broker HTTP/1.1\r\nHost: taut\r\nConnection: Upgrade\r\nUpgrade: nats\r\n\r\n"); err != nil {
		return nil, err
	}
	reader := bufio.NewReader(conn)
	response, err := http.ReadResponse(reader, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusSwitchingProtocols {
		return nil, errors.New(response.Status)
	}
	return bufferedConn{Conn: conn, reader: reader}, nil
}

// A bufferedConn goes on from a reader that may already hold the broker's greeting.
type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c bufferedConn) Read(data []byte) (int, error) { return c.reader.Read(data) }
