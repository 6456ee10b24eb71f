package source

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"
)

// MaxSize is the most that one file may hold.
const MaxSize = 64 << 20

type content struct {
	data   []byte
	digest [sha256.Size]byte
	err    error
	stream bool // a pipe or device: it cannot be read a second time
	// leftOnDisk is set for a file of which a Snapshot has only the digest.
	leftOnDisk bool
}

func isStream(info os.FileInfo) bool { return !info.Mode().IsRegular() && !info.IsDir() }

func readUnlessStream(path string) content {
	if info, err := os.Stat(path); err == nil && isStream(info) {
		return content{stream: true, digest: sha256.Sum256(nil)}
	}
	return readFile(context.Background(), path)
}

func readFile(ctx context.Context, path string) content {
	// Without O_NONBLOCK, opening a FIFO that has no writer would never return.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return content{err: err}
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return content{err: err}
	}
	if info.Size() > MaxSize {
		return content{err: tooLarge(path)}
	}
	c := content{stream: isStream(info)}
	if c.stream {
		// A pipe's writer may never finish. A device that takes no deadline does not block.
		defer context.AfterFunc(ctx, func() { _ = file.SetReadDeadline(time.Now()) })()
	}
	buffer := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, c.err = buffer.ReadFrom(io.LimitReader(file, MaxSize+1)); c.err != nil {
		return c
	}
	if buffer.Len() > MaxSize {
		c.err = tooLarge(path)
		return c
	}
	c.data, c.digest = buffer.Bytes(), sha256.Sum256(buffer.Bytes())
	return c
}

func tooLarge(path string) error {
	return fmt.Errorf("%s is larger than the limit of %d MB for one file; split it", path, MaxSize>>20)
}
