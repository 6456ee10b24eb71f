package file

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	"go.uber.org/zap"
	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/providers/internal/sources"
)

// A download is the content of a source on the web.
//
// Most servers give only a time, and Puppet takes any newer file to be right. So that the daemon can still
// tell a local edit, it remembers the checksum of what it fetched or found.
type download struct {
	source *sources.Found
	// path is where the content goes.
	path string
	// sum is the server's checksum, or empty if that is not what is compared.
	algorithm, sum string
	remember       bool
	// known is the sha256 of the content, once that is known, and superseded says that it has changed since.
	known      string
	superseded bool
}

// renewDownload returns the download for what the server offers now.
func (f *file) renewDownload(source *sources.Found) *download {
	last, offer := f.fetched, source.Offer
	next := &download{source: source, path: f.path, remember: f.provider.settings.Daemon}
	next.algorithm, next.sum = offer.Checksum(f.checksum)
	switch {
	case last == nil:
	case last.source.URL != source.URL || !offer.Modified.Equal(last.source.Offer.Modified) || offer.ETag != last.source.Offer.ETag:
		next.superseded = true
	case !offer.Modified.IsZero() || offer.ETag != "":
		next.known, next.superseded = last.known, last.superseded
	}
	return next
}

func (d *download) matches(ctx context.Context, e *entry) (same bool, err error) {
	switch offer := d.source.Offer; {
	case d.sum != "":
		sum, err := sumOf(ctx, e, d.algorithm)
		return sum == d.sum, err
	case d.known != "":
		sum, err := sumOf(ctx, e, "sha256")
		return sum == d.known, err
	case offer.Modified.IsZero() || d.superseded:
		return sameBytes(ctx, d.source, e, math.MaxInt64)
	case e.stat.Mtim.Sec < offer.Modified.Unix():
		return false, nil
	case d.remember:
		if d.known, err = sumOf(ctx, e, "sha256"); err != nil {
			d.known = ""
		}
	}
	return true, err
}

func (d *download) open(ctx context.Context) (io.ReadCloser, error) {
	stream, size, err := d.source.Download(ctx)
	if err != nil {
		return nil, err
	}
	if free, isKnown := freeSpace(filepath.Dir(d.path)); isKnown {
		if size < 0 {
			stream = &bounded{ReadCloser: stream, name: d.source.Name, left: free - free/10}
		} else if size > free {
			_ = stream.Close()
			return nil, fmt.Errorf("%s has %d bytes, and only %d are free for it", d.source.Name, size, free)
		}
	}
	if d.sum != "" {
		return &summed{stream, algorithms[d.algorithm](), expect(d.algorithm, d.sum)}, nil
	}
	return &summed{stream, algorithms["sha256"](), func(sum string) error {
		d.known = sum
		return nil
	}}, nil
}

// freeSpace gives the bytes that this process may still write. Some file systems report no size at all.
func freeSpace(directory string) (free int64, isKnown bool) {
	var disk unix.Statfs_t
	if unix.Statfs(directory, &disk) != nil || disk.Blocks == 0 || disk.Bsize <= 0 {
		return 0, false
	}
	blocks := disk.Bavail
	if os.Geteuid() == 0 {
		blocks = disk.Bfree
	}
	return int64(min(blocks, math.MaxInt64/uint64(disk.Bsize))) * disk.Bsize, true
}

// A bounded stream keeps content of unknown size, which may have no end, from filling the disk.
type bounded struct {
	io.ReadCloser
	name string
	left int64
}

func (b *bounded) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	if b.left -= int64(n); b.left < 0 {
		return 0, fmt.Errorf("%s had not ended when it had taken nine tenths of the free space", b.name)
	}
	return n, err
}

// judgeStandIn decides whether a step may go ahead when the server of a better source did not say whether it has one.
// Puppet then takes the next source. Here that makes a missing file, but replaces nothing: the file may well
// be the better source's, and an outage would otherwise put a default in its place.
func (f *file) judgeStandIn(s *step, e *entry) error {
	unanswered := s.goal.unanswered
	switch {
	case unanswered == nil || s.action != create && s.action != rewrite:
		return nil
	case e.kind != absent:
		return fmt.Errorf("%w; until it answers, no later source replaces what is there", unanswered)
	}
	if f.fetched == nil {
		// The better source will supersede this one, though the file will be newer than its time.
		f.fetched = &download{source: &sources.Found{}}
	}
	f.provider.settings.Log.Warn("taking a later source", zap.String("path", f.redact(f.path)), zap.Error(f.redactError(unanswered)))
	return nil
}
