package link

import (
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/tautcm/taut/bus/internal/record"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// connectToPlainServer starts a nats-server with no accounts, and makes the stream on it.
func connectToPlainServer(t *testing.T) *Conn {
	plain := must(server.NewServer(&server.Options{DontListen: true, JetStream: true, StoreDir: t.TempDir(), NoSigs: true}))
	plain.Start()
	t.Cleanup(plain.WaitForShutdown)
	t.Cleanup(plain.Shutdown)
	if !plain.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	conn := must(Dial(t.Context(), Target{Local: plain, Client: "test"}))
	t.Cleanup(conn.Close)
	if err := conn.CreateStream(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	must(conn.CheckStream(t.Context()))
	return conn
}

func TestAFeedOnABusyLinkOutlivesItsConsumer(t *testing.T) {
	conn := connectToPlainServer(t)
	must(conn.Put(t.Context(), record.HomeKey("first"), []byte("1"), 0))
	feed := must(conn.Follow(t.Context(), record.Homes))
	defer feed.Close()
	must(feed.Next(t.Context()))
	lapse := func() {
		if err := conn.jetStream(conn.api()).DeleteConsumer(t.Context(), record.Stream, feed.consumer.name); err != nil {
			t.Fatal(err)
		}
	}

	conn.received.Add(congestion)
	lapse()
	must(conn.Put(t.Context(), record.HomeKey("second"), []byte("2"), 0))
	if message := must(feed.Next(t.Context())); message.Key != record.HomeKey("second") {
		t.Fatalf("the feed goes on with %s", message.Key)
	}

	lapse()
	if _, err := feed.Next(t.Context()); err == nil {
		t.Fatal("a consumer that ends for no reason went unnoticed")
	}
}

func TestAPlainServersRecordsAreStampedByItsTimeOfDay(t *testing.T) {
	conn := connectToPlainServer(t)
	key, before := record.PauseKey(""), must(conn.Clock(t.Context()))
	if _, found, err := conn.Get(t.Context(), key); found || err != nil {
		t.Fatalf("a record that was never written: found %v, %v", found, err)
	}
	must(conn.Put(t.Context(), key, record.Change(7).Mark([]byte("body")), 0))

	got, _, err := conn.Get(t.Context(), key)
	if err != nil || string(got.Payload) != "body" || got.Change != 7 || !got.Live {
		t.Fatalf("got %+v, %v", got, err)
	}
	if read := must(conn.Read(t.Context(), key))[key]; read.Stamp != got.Stamp || got.Stamp <= before || got.Stamp > must(conn.Clock(t.Context())) {
		t.Fatalf("after %d, it is stamped %d for Get and %d for Read", before, got.Stamp, read.Stamp)
	}
}
