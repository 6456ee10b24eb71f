package command

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const defaultMaxOutput = 1 << 20

// A capture collects one stream of a command's output.
type capture struct {
	writer *os.File
	// finish returns what was written so far and releases everything.
	finish func() string
}

func (c Command) newCapture() (*capture, error) {
	kept := &ends{half: cmp.Or(c.MaxOutput, defaultMaxOutput) / 2}
	if c.Uninterruptible {
		return memoryCapture(kept)
	}
	return pipeCapture(kept)
}

func pipeCapture(kept *ends) (*capture, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		_, _ = io.Copy(kept, reader)
	}()
	return &capture{writer, func() string {
		defer reader.Close()
		_ = writer.Close()
		// A background process may hold the pipe for ever, so take what is in it now and no more.
		_ = reader.SetReadDeadline(time.Now())
		<-stopped
		_ = reader.SetReadDeadline(time.Time{})
		if waiting, err := unix.IoctlGetInt(int(reader.Fd()), unix.TIOCINQ); err == nil {
			_, _ = io.CopyN(kept, reader, int64(waiting))
		}
		return kept.String()
	}}, nil
}

// memoryCapture suits a command that may outlive us, which a closed pipe would kill.
func memoryCapture(kept *ends) (*capture, error) {
	fd, err := unix.MemfdCreate("output", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("making room for the command's output: %w", err)
	}
	file := os.NewFile(uintptr(fd), "output")
	return &capture{file, func() string {
		defer file.Close()
		_, _ = io.Copy(kept, io.NewSectionReader(file, 0, math.MaxInt64))
		return kept.String()
	}}, nil
}

// ends keeps the start and the end of a stream, where the cause and the verdict usually are.
type ends struct {
	half       int
	head, tail []byte
	total      int
}

func (e *ends) Write(p []byte) (int, error) {
	e.total += len(p)
	room := min(e.half-len(e.head), len(p))
	e.head = append(e.head, p[:room]...)
	e.tail = append(e.tail, p[room:]...)
	if len(e.tail) > 2*e.half {
		e.tail = append(e.tail[:0], e.tail[len(e.tail)-e.half:]...)
	}
	return len(p), nil
}

func (e *ends) String() string {
	tail := e.tail[max(0, len(e.tail)-e.half):]
	if dropped := e.total - len(e.head) - len(tail); dropped > 0 {
		return fmt.Sprintf("%s\n[%d bytes left out]\n%s", e.head, dropped, tail)
	}
	return string(e.head) + string(tail)
}
