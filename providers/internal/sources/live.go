package sources

import (
	"context"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/providers/resource"
)

// Unfinished returns a *resource.BusyError if the source is live and a writer has it open.
func (f *Found) Unfinished() error { return f.unfinished(&f.Stat) }

// Obstacle is for sources that another program is about to read. It returns an error if that would be led
// astray by a mount that has gone, or would copy a file that is being written. Other errors are that program's to find.
func (l List) Obstacle(ctx context.Context) error {
	for _, source := range l {
		if err := source.mount.gone(); err != nil {
			return err
		}
		if found, _ := source.Find(ctx, true); found != nil {
			return found.Unfinished()
		}
	}
	return nil
}

func (f *Found) unfinished(stat *unix.Stat_t) error {
	if f.heedsWriters() && f.writers.Unfinished(stat) {
		return f.busy()
	}
	return nil
}

func (f *Found) heedsWriters() bool { return f.writers != nil && f.Pinned == nil && f.URL == "" }

func (f *Found) busy() error {
	return &resource.BusyError{Reason: "its source " + f.Path + " is being written"}
}

// OpenFinished is Open for content that is to be installed. It gives a *resource.BusyError if a writer
// has a live source open, and so does the end of the stream if one has come meanwhile.
func (f *Found) OpenFinished(ctx context.Context) (io.ReadCloser, error) {
	if !f.heedsWriters() {
		return f.Open(ctx)
	}
	file, err := f.openLive()
	if err != nil {
		return nil, err
	}
	stream := &undisturbed{source: f, file: file}
	if err = unix.Fstat(int(file.Fd()), &stream.before); err == nil {
		err = f.unfinished(&stream.before)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return stream, nil
}

type undisturbed struct {
	source *Found
	file   *os.File
	before unix.Stat_t
}

func (u *undisturbed) Read(buffer []byte) (int, error) {
	n, err := u.file.Read(buffer)
	var after unix.Stat_t
	if errors.Is(err, io.EOF) && unix.Fstat(int(u.file.Fd()), &after) == nil && (after.Mtim != u.before.Mtim || after.Size != u.before.Size) {
		err = u.source.busy()
	}
	return n, err
}

func (u *undisturbed) Close() error { return u.file.Close() }
