package sameuser

import (
	"context"
	"errors"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/testenv"
)

func listen(t *testing.T, address string) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	if errors.Is(err, unix.EADDRNOTAVAIL) || errors.Is(err, unix.EAFNOSUPPORT) {
		t.Skip("this machine has no such loopback address:", address)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}

func open(t *testing.T, connect func() (net.Conn, error)) net.Conn {
	t.Helper()
	conn, err := connect()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func dialling(listener net.Listener) func() (net.Conn, error) {
	return func() (net.Conn, error) { return net.Dial("tcp", listener.Addr().String()) }
}

// asAnotherUser makes a socket that belongs to user 4321.
func asAnotherUser(connect func() (net.Conn, error)) func() (net.Conn, error) {
	return func() (net.Conn, error) {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if err := unix.Setfsuid(4321); err != nil {
			return nil, err
		}
		conn, err := connect()
		return conn, errors.Join(err, unix.Setfsuid(0))
	}
}

func checkPeer(conn net.Conn) error { return Check(conn.LocalAddr(), conn.RemoteAddr()) }

func onEachLoopback(t *testing.T, test func(*testing.T, net.Listener)) {
	for _, address := range []string{"127.0.0.1:0", "127.3.2.1:0", "[::1]:0"} {
		t.Run(address, func(t *testing.T) { test(t, listen(t, address)) })
	}
}

func TestBothEndsOfOneUserPass(t *testing.T) {
	onEachLoopback(t, func(t *testing.T, listener net.Listener) {
		client, server := open(t, dialling(listener)), open(t, listener.Accept)
		if err := errors.Join(checkPeer(client), checkPeer(server)); err != nil {
			t.Error(err)
		}
	})
}

func TestAnotherUserIsRefusedAtEitherEnd(t *testing.T) {
	testenv.Root(t)
	onEachLoopback(t, func(t *testing.T, listener net.Listener) {
		open(t, asAnotherUser(dialling(listener)))
		ownServer := open(t, listener.Accept)
		ownClient := open(t, dialling(listener))
		open(t, asAnotherUser(listener.Accept))
		for _, err := range []error{checkPeer(ownServer), checkPeer(ownClient), Await(t.Context(), ownClient)} {
			if !errors.Is(err, ErrStranger) || !strings.Contains(err.Error(), "runs as user 4321, and this one as root") {
				t.Errorf("got %v", err)
			}
		}
	})
}

// The kernel gives root as the owner of a closed socket, and what it sent can still be read.
func TestAClosedEndPassesForNobody(t *testing.T) {
	onEachLoopback(t, func(t *testing.T, listener net.Listener) {
		for name, linger := range map[string]int{"closed": -1, "reset": 0} {
			client, server := open(t, dialling(listener)), open(t, listener.Accept)
			if err := errors.Join(client.(*net.TCPConn).SetLinger(linger), client.Close()); err != nil {
				t.Fatal(err)
			}
			if checkPeer(server) == nil {
				t.Errorf("an end that was %s passed", name)
			}
		}
	})
}

func TestAnEndHasNoOwnerUntilItIsAccepted(t *testing.T) {
	listener := listen(t, "127.0.0.1:0")
	client := open(t, dialling(listener))
	impatient, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := Await(impatient, client); !errors.Is(err, errUnaccepted) {
		t.Fatalf("got %v", err)
	}
	verdict := make(chan error)
	go func() { verdict <- Await(t.Context(), client) }()
	open(t, listener.Accept)
	if err := <-verdict; err != nil {
		t.Error(err)
	}
}

// This is how a connection looks that has been forwarded to another network namespace.
func TestAListenerDoesNotVouchForAConnectionThatIsNotItsOwn(t *testing.T) {
	listener, other := listen(t, "127.0.0.1:0"), listen(t, "127.0.0.1:0")
	if err := Check(other.Addr(), listener.Addr()); !errors.Is(err, ErrStranger) {
		t.Errorf("got %v", err)
	}
}
