package broker

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"
)

func TestOnlyStaleConnectionsGiveWayToANewOne(t *testing.T) {
	t.Parallel()
	b, err := Start(Config{Listen: "127.0.0.1:0", StoreDir: t.TempDir(), Log: zap.NewNop()})
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	<-b.Ready()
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
		if last, err = connect(time.Now()); err != nil {
			t.Fatal(err)
		}
	}

	if _, err := connect(time.Now()); err == nil || counted.server.GetClient(last) == nil {
		t.Errorf("a connection past the limit displaced a live one, or was let in: %v", err)
	}
	if _, err := connect(time.Now().Add(staleAfter)); err != nil || counted.server.GetClient(last) != nil {
		t.Errorf("stale connections kept a new one out, or stayed: %v", err)
	}
}
