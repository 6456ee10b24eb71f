package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tautcm/taut/bus/internal/record"
)

// Unlimited lifts JetStream's own limit on the store, which it would take from the space that happens to
// be free when it starts.
const Unlimited = 1 << 60

// Read opens the records in a folder that JetStream is not using. A lone server refuses a stream that had
// replicas, but a new stream adopts the blocks that it finds, so it is given links to them.
func (d *Dir) Read(ctx context.Context, folder string, read func(Stream, jetstream.StreamState) error) error {
	d.reading.Lock()
	defer d.reading.Unlock()
	private := filepath.Join(d.path, "reading")
	defer os.RemoveAll(private)
	if err := linkBlocks(folder, private); err != nil {
		return err
	}

	reader, err := server.NewServer(&server.Options{
		DontListen: true, NoSigs: true, MaxPayload: record.MaxMessage,
		JetStream: true, StoreDir: private, JetStreamMaxStore: Unlimited,
	})
	if err != nil {
		return err
	}
	reader.Start()
	defer reader.Shutdown()
	if !reader.JetStreamEnabled() || !reader.ReadyForConnections(time.Minute) {
		return fmt.Errorf("cannot start a server in %s", private)
	}
	conn, err := nats.Connect("", nats.InProcessServer(reader), nats.NoReconnect())
	if err != nil {
		return err
	}
	defer conn.Close()
	stream, err := NewStream(conn)
	if err != nil {
		return err
	}
	// Every block is checked first, which takes longer than the package's usual timeout for a large store.
	opening, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()
	opened, err := stream.api.CreateStream(opening, jetstream.StreamConfig{Name: record.Stream, Subjects: []string{record.AllSubjects}})
	if err != nil {
		return err
	}
	return read(stream, opened.CachedInfo().State)
}

func linkBlocks(folder, private string) error {
	from := filepath.Join(streamDir(folder), "msgs")
	to := filepath.Join(private, server.JetStreamStoreDir, server.DEFAULT_GLOBAL_ACCOUNT, "streams", record.Stream, "msgs")
	if err := errors.Join(os.RemoveAll(private), os.MkdirAll(to, 0o700)); err != nil {
		return err
	}
	files, err := os.ReadDir(from)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	for _, file := range files {
		if !strings.HasSuffix(file.Name(), ".blk") {
			continue
		}
		if err := os.Link(filepath.Join(from, file.Name()), filepath.Join(to, file.Name())); err != nil {
			return err
		}
	}
	return nil
}
