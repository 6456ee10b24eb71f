package pinned

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"sync"

	"github.com/tautcm/taut/internal/safefile"
)

// Content streams what was pinned of a regular file. With no sound copy it reads the original, and then
// the stream ends in an error unless that is still the same: so read it to the end before using any.
func (s *Store) Content(ctx context.Context, e *Entry) (io.ReadCloser, error) {
	if e.IsLarge() {
		return openOriginal(e)
	}
	if file := s.openCopy(ctx, e); file != nil {
		return file, nil
	}
	s.forget(e.Digest)
	if s.keep(ctx, e) == nil {
		if file := s.openCopy(ctx, e); file != nil {
			return file, nil
		}
	}
	return openOriginal(e)
}

// openCopy returns nil if the copy is missing or damaged.
func (s *Store) openCopy(ctx context.Context, e *Entry) io.ReadCloser {
	file, err := openFile(s.copyPath(e.Digest))
	if err != nil {
		return nil
	}
	if e.Size <= bufferSize { // Most are, and need be read only once.
		defer file.Close()
		data := make([]byte, e.Size)
		if _, err := io.ReadFull(file, data); err != nil || sha256.Sum256(data) != e.Digest {
			return nil
		}
		return io.NopCloser(bytes.NewReader(data))
	}
	digest, _, err := DigestOf(ctx, file)
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil || digest != e.Digest {
		_ = file.Close()
		return nil
	}
	return file
}

// A ChangedError says that a file of which there is no copy is no longer what was pinned.
type ChangedError struct{ Entry *Entry }

func (e *ChangedError) Error() string {
	why := "taut's copy of it is missing or damaged"
	if e.Entry.IsLarge() {
		why = fmt.Sprintf("taut keeps no copy of a file over %d MB", MaxCopy>>20)
	}
	return fmt.Sprintf("%s is no longer what this revision was deployed with, and %s", e.Entry.Path, why)
}

func openOriginal(e *Entry) (io.ReadCloser, error) {
	file, err := openFile(e.Path)
	if safefile.IsMissing(err) {
		return nil, &ChangedError{e}
	} else if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err == nil && info.Size() != e.Size {
		_ = file.Close()
		return nil, &ChangedError{e}
	}
	return &original{file: file, entry: e, hash: sha256.New()}, nil
}

// An original is checked as it is read, since it may be written to at any moment.
type original struct {
	file  *os.File
	entry *Entry
	hash  hash.Hash
}

func (o *original) Read(buffer []byte) (int, error) {
	n, err := o.file.Read(buffer)
	o.hash.Write(buffer[:n])
	if errors.Is(err, io.EOF) && Digest(o.hash.Sum(nil)) != o.entry.Digest {
		err = &ChangedError{o.entry}
	}
	return n, err
}

func (o *original) Close() error { return o.file.Close() }

const bufferSize = 64 << 10

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// pour is an io.Copy that stops when ctx ends, and allocates no buffer for each file.
func pour(ctx context.Context, to io.Writer, from io.Reader) (total int64, err error) {
	buffer, _ := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(buffer)
	for ctx.Err() == nil {
		n, readErr := from.Read(buffer[:])
		if n > 0 {
			if _, err := to.Write(buffer[:n]); err != nil {
				return total, err
			}
			total += int64(n)
		}
		if errors.Is(readErr, io.EOF) {
			return total, nil
		} else if readErr != nil {
			return total, readErr
		}
	}
	return total, context.Cause(ctx)
}
