package file

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/resource"
)

// maxDescribed is the largest content that is read just to describe a change.
const maxDescribed = 1 << 20

// isSensitive reports whether what is found at a path may be Sensitive, by this declaration or an earlier one.
func (f *file) isSensitive(path string) bool { return f.sensitive || f.marks.Cover(path) }

// describeContent says how a file's content differs, as far as that may be shown and is cheap to know.
func (f *file) describeContent(ctx context.Context, change *resource.Change, g *goal, e *entry) {
	if f.isSensitive(g.path) {
		change.From, change.To = graph.Redacted, graph.Redacted
		return
	}
	change.From, change.To = fmt.Sprintf("%d bytes", e.stat.Size), "that of the source"
	next, known := smallContent(ctx, g.content)
	if !known || e.stat.Size > maxDescribed {
		return
	}
	current := e.whole
	if current == nil {
		if current, known = readSmall(e.real.Open()); !known {
			return
		}
	}
	change.From, change.To = shortSum(current), shortSum(next)
	switch {
	case !f.provider.settings.ShowDiff || !f.showDiff:
	case isBinary(current) || isBinary(next):
		change.Diff = "The content is not text.\n"
	default:
		change.Diff = udiff.Unified(g.path, g.path, string(current), string(next))
	}
}

// smallContent returns content that is on this machine and of a modest size.
func smallContent(ctx context.Context, c content) (data []byte, known bool) {
	switch c := c.(type) {
	case text:
		if len(c) <= maxDescribed {
			return []byte(c), true
		}
	case *copied:
		if c.source.Stat.Size <= maxDescribed {
			return readSmall(c.source.Open(ctx))
		}
	}
	return nil, false
}

func readSmall(stream io.ReadCloser, err error) (data []byte, known bool) {
	if err != nil {
		return nil, false
	}
	defer stream.Close()
	data, err = io.ReadAll(io.LimitReader(stream, maxDescribed+1))
	return data, err == nil && len(data) <= maxDescribed
}

func shortSum(data []byte) string {
	sum := sha256.Sum256(data)
	return fmt.Sprintf("{sha256}%x", sum[:6])
}

func isBinary(data []byte) bool { return bytes.IndexByte(data, 0) >= 0 || !utf8.Valid(data) }
