package broker

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go"
)

func TestOnlyStaleConnectionsGiveWayToANewOne(t *testing.T) {
	t.Parallel()
	b := startPlain(t)
	counted := &connections{server: b.instance.Load().server}
	connect := func(now time.Time) (id uint64, err error) {
		conn, err := nats.Connect(b.Address(), nats.NoReconnect())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(conn.Close)
		if id, err = conn.GetClientID(); err != nil {
			t.Fatal(err)
		}
		return id, counted.add("web", id, now)
	}
	var last uint64
	for range maxConnections {
		id, err := connect(time.Now())
		if err != nil {
			t.Fatal(err)
		}
		last = id
	}

	if _, err := connect(time.Now()); err == nil || counted.server.GetClient(last) == nil {
		t.Errorf("a connection past the limit displaced a live one, or was let in: %v", err)
	}
	if _, err := connect(time.Now().Add(staleAfter)); err != nil || counted.server.GetClient(last) != nil {
		t.Errorf("stale connections kept a new one out, or stayed: %v", err)
	}
}
