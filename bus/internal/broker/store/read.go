package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tautcm/taut/bus/internal/record"
)

// A lone server refuses a stream that had replicas, but a new stream adopts the blocks that it finds. So a store
// is read by giving its blocks to a private server, which has no port.

// Unlimited lifts JetStream's own limit on the store, which it would take from the space that happens to
// be free when it starts.
const Unlimited = 1 << 60

// ErrNoStore means that no broker has kept records in a folder.
var ErrNoStore = errors.New("there is no broker's store")

// Read opens the records in a folder that JetStream is not using. Those that were replaced may be among them.
func (d *Dir) Read(ctx context.Context, folder string, read func(Stream, jetstream.StreamState) error) error {
	d.reading.Lock()
	defer d.reading.Unlock()
	private := filepath.Join(d.path, "reading")
	defer os.RemoveAll(private)
	if err := placeBlocks(ctx, folder, private, os.Link); err != nil {
		return err
	}
	// A limit would have the server write to the blocks, which are only links.
	const unlimited = -1
	return servePrivately(ctx, private, unlimited, func(_ *server.Server, stream Stream, state jetstream.StreamState) error {
		return read(stream, state)
	})
}

// ReadCopy gives read a server that has a copy of the records in a broker's folder. The folder is neither
// changed nor locked, so its broker may be running.
func ReadCopy(ctx context.Context, path string, read func(nats.InProcessConnProvider) error) error {
	live := filepath.Join(path, server.JetStreamStoreDir)
	if !exists(blocksDir(live)) {
		return fmt.Errorf("%w in %s", ErrNoStore, path)
	}
	private, err := os.MkdirTemp("", "taut-store-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(private)
	if err := placeBlocks(ctx, live, private, copyFile); err != nil {
		return fmt.Errorf("cannot copy the store: %w", err)
	}
	return servePrivately(ctx, private, 1, func(reader *server.Server, _ Stream, _ jetstream.StreamState) error { return read(reader) })
}

// servePrivately runs a server on the blocks that have been placed in a folder, for as long as use needs it.
// Its stream keeps so many records of each subject.
func servePrivately(ctx context.Context, private string, perSubject int64, use func(*server.Server, Stream, jetstream.StreamState) error) error {
	reader, err := server.NewServer(&server.Options{
		DontListen: true, NoSigs: true, MaxPayload: record.MaxMessage,
		JetStream: true, StoreDir: private, JetStreamMaxStore: Unlimited,
	})
	if err != nil {
		return err
	}
	reader.Start()
	defer reader.WaitForShutdown()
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
	config := jetstream.StreamConfig{Name: record.Stream, Subjects: []string{record.AllSubjects}, MaxMsgsPerSubject: perSubject}
	opened, err := stream.api.CreateStream(opening, config)
	if err != nil {
		return err
	}
	return use(reader, stream, opened.CachedInfo().State)
}

func blocksDir(folder string) string { return filepath.Join(streamDir(folder), "msgs") }

// listBlocks names the files that hold the records. The server can rebuild its index from them.
func listBlocks(folder string) (names []string, err error) {
	files, err := os.ReadDir(blocksDir(folder))
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	for _, file := range files {
		if strings.HasSuffix(file.Name(), ".blk") {
			names = append(names, file.Name())
		}
	}
	return names, err
}

// placeBlocks links or copies a folder's blocks to where a private server looks for them. It starts again if a
// running broker has begun or dropped a block meanwhile.
func placeBlocks(ctx context.Context, folder, private string, place func(from, to string) error) error {
	to := filepath.Join(private, server.JetStreamStoreDir, server.DEFAULT_GLOBAL_ACCOUNT, "streams", record.Stream, "msgs")
	for ctx.Err() == nil {
		names, err := listBlocks(folder)
		if err = errors.Join(err, os.RemoveAll(private), os.MkdirAll(to, 0o700)); err != nil {
			return err
		}
		for _, name := range names {
			if err = place(filepath.Join(blocksDir(folder), name), filepath.Join(to, name)); err != nil {
				break
			}
		}
		if now, _ := listBlocks(folder); slices.Equal(now, names) {
			return err
		}
	}
	return context.Cause(ctx)
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
