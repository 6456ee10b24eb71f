package broker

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

	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/record"
)

// ErrNoStore means that no broker has kept records in a folder.
var ErrNoStore = errors.New("there is no broker's store")

// ReadStore gives read a connection to a private copy of a store. The store itself is neither changed nor
// locked, so its broker may be running.
func ReadStore(ctx context.Context, storeDir string, read func(*link.Conn) error) error {
	if _, err := listBlocks(storeDir); errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%w in %s", ErrNoStore, storeDir)
	} else if err != nil {
		return err
	}
	private, err := os.MkdirTemp("", "taut-store-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(private)
	// The records go into a new stream, since a lone server does not open one that had replicas.
	if err := servePrivately(ctx, private, func(conn *link.Conn) error { return conn.CreateStream(ctx, 1) }); err != nil {
		return err
	}
	if err := copyBlocks(ctx, storeDir, private); err != nil {
		return fmt.Errorf("cannot copy the store: %w", err)
	}
	return servePrivately(ctx, private, read)
}

// servePrivately runs a server that has no port, for as long as use needs it.
func servePrivately(ctx context.Context, storeDir string, use func(*link.Conn) error) error {
	private, err := server.NewServer(&server.Options{
		DontListen: true, NoSigs: true, JetStream: true, StoreDir: storeDir, MaxPayload: record.MaxMessage,
	})
	if err != nil {
		return err
	}
	private.Start()
	defer private.WaitForShutdown()
	defer private.Shutdown()
	if !private.ReadyForConnections(time.Minute) {
		return errors.New("cannot open a copy of the store")
	}
	conn, err := link.Dial(ctx, link.Target{Local: private, Client: setupClient})
	if err != nil {
		return err
	}
	defer conn.Close()
	return use(conn)
}

func blocksDir(storeDir, account string) string {
	return filepath.Join(storeDir, "jetstream", account, "streams", record.Stream, "msgs")
}

// listBlocks names the files that hold the records. The server can rebuild its index from them.
func listBlocks(storeDir string) (names []string, err error) {
	files, err := os.ReadDir(blocksDir(storeDir, storeAccount))
	for _, file := range files {
		if strings.HasSuffix(file.Name(), ".blk") {
			names = append(names, file.Name())
		}
	}
	return names, err
}

// copyBlocks starts again if a running broker has begun or dropped a block meanwhile.
func copyBlocks(ctx context.Context, storeDir, private string) error {
	from, to := blocksDir(storeDir, storeAccount), blocksDir(private, server.DEFAULT_GLOBAL_ACCOUNT)
	for ctx.Err() == nil {
		names, err := listBlocks(storeDir)
		if err = errors.Join(err, os.RemoveAll(to), os.Mkdir(to, 0o700)); err != nil {
			return err
		}
		for _, name := range names {
			if err = copyFile(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
				break
			}
		}
		if now, _ := listBlocks(storeDir); slices.Equal(now, names) {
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
