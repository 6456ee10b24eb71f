package source

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"syscall"
)

// MaxSize is the most that one file may hold.
const MaxSize = 64 << 20

type content struct {
	data   []byte
	digest [sha256.Size]byte
	err    error
	stream bool // a pipe or device: it cannot be read a second time, or watched
}

func readFile(path string) content {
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
	c := content{stream: !info.Mode().IsRegular() && !info.IsDir()}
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
