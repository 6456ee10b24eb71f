package sources

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// patience is how long a server may send nothing.
const patience = 2 * time.Minute

var errStalled = fmt.Errorf("the server sent nothing for %v", patience)

// An Offer is what a server says of content without sending it.
type Offer struct {
	// Algorithm is sha256, sha1 or md5 if the server gave a checksum, and Sum is that in hexadecimal.
	Algorithm, Sum string
	// Modified is zero if the server gave no time.
	Modified time.Time
	ETag     string
}

func (s Source) findOnWeb(ctx context.Context) (*Found, error) {
	response, err := s.request(ctx, http.MethodHead)
	// Some stores sign an address for GET alone.
	if err == nil && (response.StatusCode == http.StatusForbidden || response.StatusCode == http.StatusMethodNotAllowed) {
		_ = response.Body.Close()
		response, err = s.request(ctx, http.MethodGet)
	}
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		stat := unix.Stat_t{Mode: unix.S_IFREG | 0o644}
		return &Found{Source: s, Stat: stat, Offer: offerIn(response.Header)}, nil
	case http.StatusNotFound, http.StatusGone, http.StatusForbidden:
		return nil, nil
	}
	return nil, s.fetchError(errors.New(response.Status))
}

func offerIn(header http.Header) *Offer {
	offer := &Offer{ETag: header.Get("ETag")}
	offer.Modified, _ = http.ParseTime(header.Get("Last-Modified"))
	if sum, err := base64.StdEncoding.DecodeString(header.Get("Content-MD5")); err == nil && len(sum) > 0 {
		offer.Algorithm, offer.Sum = "md5", hex.EncodeToString(sum)
	}
	for _, algorithm := range []string{"md5", "sha1", "sha256"} {
		if sum := header.Get("X-Checksum-" + algorithm); sum != "" {
			offer.Algorithm, offer.Sum = algorithm, strings.ToLower(sum)
		}
	}
	return offer
}

func (s Source) download(ctx context.Context) (io.ReadCloser, error) {
	response, err := s.request(ctx, http.MethodGet)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, s.fetchError(errors.New(response.Status))
	}
	return response.Body, nil
}

func (s Source) request(ctx context.Context, method string) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	body := &patientBody{source: s, cancel: cancel, timer: time.AfterFunc(patience, func() { cancel(errStalled) })}
	request, err := http.NewRequestWithContext(ctx, method, s.URL, nil)
	var response *http.Response
	if err == nil {
		request.Close = true // An idle daemon holds no connections.
		response, err = http.DefaultClient.Do(request)
	}
	if err != nil {
		body.stop()
		return nil, s.fetchError(err)
	}
	body.body, response.Body = response.Body, body
	return response, nil
}

// fetchError leaves out the full address, which may hold a password or a token.
func (s Source) fetchError(err error) error {
	if withAddress, ok := errors.AsType[*url.Error](err); ok {
		err = withAddress.Err
	}
	return fmt.Errorf("cannot fetch %s: %w", s.Name, err)
}

// A patientBody lets a download take any time, as long as it moves.
type patientBody struct {
	source Source
	body   io.ReadCloser
	timer  *time.Timer
	cancel context.CancelCauseFunc
}

func (b *patientBody) Read(buffer []byte) (int, error) {
	b.timer.Reset(patience)
	n, err := b.body.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.source.fetchError(err)
	}
	return n, err
}

func (b *patientBody) Close() error {
	defer b.stop()
	return b.body.Close()
}

func (b *patientBody) stop() {
	b.timer.Stop()
	b.cancel(nil)
}
