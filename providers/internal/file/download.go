package file

import (
	"context"
	"io"
	"math"

	"github.com/tautcm/taut/providers/internal/sources"
)

// A download is the content of a source on the web.
//
// Most servers give only a time, and Puppet takes any newer file to be right. So that the daemon can still
// tell a local edit, it remembers the checksum of what it fetched or found.
type download struct {
	source   *sources.Found
	remember bool
	// known is the sha256 of the content, once that is known, and superseded says that it has changed since.
	known      string
	superseded bool
}

// renew returns the download for what the server offers now.
func (d *download) renew(source *sources.Found, remember bool) *download {
	next := &download{source: source, remember: remember}
	switch offer := source.Offer; {
	case d == nil:
	case d.source.URL != source.URL || !offer.Modified.Equal(d.source.Offer.Modified) || offer.ETag != d.source.Offer.ETag:
		next.superseded = true
	case !offer.Modified.IsZero() || offer.ETag != "":
		next.known, next.superseded = d.known, d.superseded
	}
	return next
}

func (d *download) matches(ctx context.Context, e *entry) (same bool, err error) {
	switch offer := d.source.Offer; {
	case offer.Sum != "":
		sum, err := sumOf(ctx, e, offer.Algorithm)
		return sum == offer.Sum, err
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
	stream, err := d.source.Open(ctx)
	if err != nil {
		return nil, err
	}
	if offer := d.source.Offer; offer.Sum != "" {
		return &summed{stream, algorithms[offer.Algorithm](), expect(offer.Algorithm, offer.Sum)}, nil
	}
	return &summed{stream, algorithms["sha256"](), func(sum string) error {
		d.known = sum
		return nil
	}}, nil
}
