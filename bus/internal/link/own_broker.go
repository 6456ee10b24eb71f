package link

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net"
	"time"

	"github.com/tautcm/taut/bus/internal/sameuser"
)

var errOpenServer = errors.New("it does not check who connects, so it is not taut's broker, or an old one; " +
	"use this release's `taut bus serve` or TLS (--ssldir), or trust everyone who can reach it with --bus-insecure")

// checkOwnBroker makes sure, before anything is sent in plain text, that the server is this user's and lets
// in no other. It reads the server's greeting, which the returned connection gives again.
func checkOwnBroker(conn net.Conn, timeout time.Duration) (net.Conn, error) {
	if err := conn.SetReadDeadline(time.Now().Add(timeout)); err != nil {
		return nil, err
	}
	var read bytes.Buffer
	line, err := bufio.NewReaderSize(io.TeeReader(conn, &read), 32<<10).ReadSlice('\n')
	if err != nil {
		return nil, err
	}
	var greeting struct {
		Host     string `json:"host"`
		NeedsTLS bool   `json:"tls_required"`
	}
	if json.Unmarshal(bytes.TrimPrefix(line, []byte("INFO")), &greeting) != nil {
		return nil, errors.New("what listens there is not a NATS server")
	}
	switch err := sameuser.Check(conn.LocalAddr(), conn.RemoteAddr()); {
	case greeting.NeedsTLS:
		return nil, errors.New("it needs TLS; give --ssldir")
	case err != nil:
		return nil, err
	case greeting.Host != sameuser.Mark:
		return nil, errOpenServer
	}
	return greetedConn{conn, io.MultiReader(&read, conn)}, conn.SetReadDeadline(time.Time{})
}

type greetedConn struct {
	net.Conn
	reader io.Reader
}

func (c greetedConn) Read(buffer []byte) (int, error) { return c.reader.Read(buffer) }
