package file

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"math"
	"strings"
	"sync"

	"github.com/tautcm/taut/internal/pinned"
	"github.com/tautcm/taut/providers/internal/sources"
)

// A content is what a regular file should hold.
type content interface {
	matches(ctx context.Context, e *entry) (bool, error)
	open(ctx context.Context) (io.ReadCloser, error)
}

var (
	checksums = []string{
		"sha256", "sha256lite", "md5", "md5lite", "sha1", "sha1lite", "sha512", "sha384", "sha224", "mtime", "ctime", "etag", "none",
	}
	algorithms = map[string]func() hash.Hash{
		"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
	}
)

// liteSize is how much of a file the lite checksums cover.
const liteSize = 512

// A text is content given in the catalog.
type text string

func (t text) matches(_ context.Context, e *entry) (bool, error) {
	// Files in /proc and /sys claim to be empty, or a page long, whatever they hold.
	if e.stat.Size != int64(len(t)) && e.stat.Blocks != 0 {
		return false, nil
	}
	if e.stat.Size <= maxKeptInEntry && e.stat.Blocks != 0 {
		if start, err := e.real.ReadStart(len(t) + 1); err == nil && len(start) == len(t) {
			e.whole = start
			return string(start) == string(t), nil
		}
	}
	return e.real.Holds(string(t))
}

func (t text) open(context.Context) (io.ReadCloser, error) {
	return io.NopCloser(strings.NewReader(string(t))), nil
}

// A copied is the content of a local source. Where Puppet compares digests, it compares the bytes,
// unless the source is pinned and so has its digest already.
type copied struct {
	source   *sources.Found
	checksum string
}

func (c *copied) matches(ctx context.Context, e *entry) (bool, error) {
	from, limit := &c.source.Stat, int64(math.MaxInt64)
	switch {
	case c.checksum == "mtime" && e.stat.Mtim.Sec >= from.Mtim.Sec, c.checksum == "ctime" && e.stat.Ctim.Sec >= from.Ctim.Sec:
		return true, nil
	case strings.HasSuffix(c.checksum, "lite"):
		limit = liteSize
	case c.source.Pinned != nil:
		return holdsPinned(ctx, e, c.source.Pinned)
	case e.stat.Size != from.Size && from.Blocks != 0:
		return false, nil
	}
	return sameBytes(ctx, c.source, e, limit)
}

func (c *copied) open(ctx context.Context) (io.ReadCloser, error) { return c.source.OpenFinished(ctx) }

func holdsPinned(ctx context.Context, e *entry, wanted *pinned.Entry) (bool, error) {
	if e.stat.Size != wanted.Size {
		return false, nil
	}
	file, err := e.real.Open()
	if err != nil {
		return false, err
	}
	defer file.Close()
	digest, _, err := pinned.DigestOf(ctx, file)
	return digest == wanted.Digest, err
}

const chunkSize = 64 << 10

var chunks = sync.Pool{New: func() any { return new([2][chunkSize]byte) }}

func sameBytes(ctx context.Context, wanted *sources.Found, e *entry, limit int64) (bool, error) {
	a, err := wanted.Open(ctx)
	if err != nil {
		return false, err
	}
	defer a.Close()
	b, err := e.real.Open()
	if err != nil {
		return false, err
	}
	defer b.Close()
	buffers, _ := chunks.Get().(*[2][chunkSize]byte)
	defer chunks.Put(buffers)
	for readers := [2]io.Reader{io.LimitReader(a, limit), io.LimitReader(b, limit)}; ctx.Err() == nil; {
		var read [2][]byte
		for i, reader := range readers {
			if read[i], err = fill(reader, buffers[i][:]); err != nil {
				return false, err
			}
		}
		if same := bytes.Equal(read[0], read[1]); !same || len(read[0]) < chunkSize {
			return same, nil
		}
	}
	return false, ctx.Err()
}

// fill reads until the buffer is full or the content ends. Unlike io.ReadFull, it tells an end from a
// download that was cut short.
func fill(from io.Reader, buffer []byte) ([]byte, error) {
	for filled := 0; filled < len(buffer); {
		n, err := from.Read(buffer[filled:])
		if filled += n; errors.Is(err, io.EOF) {
			return buffer[:filled], nil
		} else if err != nil {
			return nil, err
		}
	}
	return buffer, nil
}

// A checksummed is content whose checksum is declared.
type checksummed struct {
	spec           *spec
	algorithm, sum string
}

func (c *checksummed) matches(ctx context.Context, e *entry) (bool, error) {
	sum, err := sumOf(ctx, e, c.algorithm)
	return sum == c.sum, err
}

func (c *checksummed) open(ctx context.Context) (io.ReadCloser, error) {
	wanted := c.spec.content
	if wanted == nil {
		// Any source will do, since the checksum vouches for it.
		source, _, err := c.spec.sources.FirstAvailable(ctx, true)
		if err != nil {
			return nil, err
		}
		wanted = &copied{source: source}
		if source.URL != "" {
			wanted = &download{source: source, path: c.spec.path}
		}
	}
	stream, err := wanted.open(ctx)
	if err != nil {
		return nil, err
	}
	return &summed{stream, algorithms[c.algorithm](), expect(c.algorithm, c.sum)}, nil
}

func sumOf(ctx context.Context, e *entry, algorithm string) (string, error) {
	file, err := e.real.Open()
	if err != nil {
		return "", err
	}
	defer file.Close()
	digest := algorithms[algorithm]()
	_, err = io.Copy(digest, interruptible{ctx, file})
	return hex.EncodeToString(digest.Sum(nil)), err
}

// A summed stream hands its checksum to a judge before it ends.
type summed struct {
	io.ReadCloser
	digest hash.Hash
	judge  func(sum string) error
}

func (s *summed) Read(buffer []byte) (int, error) {
	n, err := s.ReadCloser.Read(buffer)
	if s.digest.Write(buffer[:n]); errors.Is(err, io.EOF) {
		if verdict := s.judge(hex.EncodeToString(s.digest.Sum(nil))); verdict != nil {
			return n, verdict
		}
	}
	return n, err
}

func expect(algorithm, wanted string) func(sum string) error {
	return func(sum string) error {
		if sum != wanted {
			return fmt.Errorf("the new content's %s checksum is %s, and not the expected %s", algorithm, sum, wanted)
		}
		return nil
	}
}

// An interruptible lets the copying of a large file stop when the daemon does.
type interruptible struct {
	ctx  context.Context
	from io.Reader
}

func (r interruptible) Read(buffer []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.from.Read(buffer)
}

// WriteTo spares io.Copy a buffer of its own for each file.
func (r interruptible) WriteTo(to io.Writer) (written int64, err error) {
	buffers, _ := chunks.Get().(*[2][chunkSize]byte)
	defer chunks.Put(buffers)
	return io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{r}, buffers[0][:])
}
