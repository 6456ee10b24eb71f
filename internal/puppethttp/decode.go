package puppethttp

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

const acceptedEncodings = "gzip;q=1.0,deflate;q=0.6,identity;q=0.3"

var gzipMagic = []byte{0x1f, 0x8b}

// decode undoes the encodings that were asked for. As in Puppet, content with any other label is taken as
// it is: servers also put character sets and the like there.
func decode(reply *http.Response) (body io.ReadCloser, size int64) {
	switch strings.ToLower(reply.Header.Get("Content-Encoding")) {
	case "gzip", "x-gzip", "deflate":
		return &inflater{Closer: reply.Body, compressed: bufio.NewReader(reply.Body)}, -1
	}
	return reply.Body, reply.ContentLength
}

// An inflater streams, so it needs little memory however far the content expands. Like Puppet, it takes
// gzip's format or zlib's under either label, and ignores what a careless server sends after the end.
type inflater struct {
	io.Closer
	compressed *bufio.Reader
	// member is nil before each of the parts that a gzip file may have, and started is set by the first.
	member  io.Reader
	started bool
}

func (i *inflater) Read(buffer []byte) (n int, err error) {
	if i.member == nil {
		i.member, err = i.nextMember()
	}
	if err == nil {
		if n, err = i.member.Read(buffer); errors.Is(err, io.EOF) {
			i.member, err = nil, nil
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("in its compressed content: %w", err)
	}
	return n, err
}

// nextMember returns io.EOF if there is none.
func (i *inflater) nextMember() (io.Reader, error) {
	start, err := i.compressed.Peek(len(gzipMagic))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	isFirst := !i.started
	i.started = true
	switch {
	case len(start) == 0:
		return nil, io.EOF
	case bytes.HasPrefix(gzipMagic, start):
		member, err := gzip.NewReader(i.compressed)
		if err != nil {
			return nil, err
		}
		member.Multistream(false)
		return member, nil
	case isFirst:
		return zlib.NewReader(i.compressed)
	}
	return nil, io.EOF
}
