package sources

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/puppethttp"
)

// A remote is how a source on the web is asked for.
type remote struct {
	client    *puppethttp.Client
	address   puppethttp.Address
	anonymous bool
}

func (r *Resolver) onWeb(scheme, text string) Source {
	// Puppet drops the slashes at the end of any source. Here a query keeps them, since a token may end in one.
	if !strings.Contains(text, "?") {
		text = strings.TrimRight(text, "/")
	}
	address, err := puppethttp.ParseAddress(text)
	if err != nil {
		return Source{Name: scheme + ":", refusal: fmt.Errorf("cannot fetch an %s source: %w", scheme, err)}
	}
	return Source{Name: address.String(), URL: text, remote: &remote{client: r.web, address: address}}
}

// Anonymous returns the list for a declaration that another node is behind. The node's certificate opens
// its catalog and PuppetDB, so it is not presented at an address that the other node chose.
func (l List) Anonymous() List {
	anonymous := slices.Clone(l)
	for i, source := range l {
		if source.remote != nil {
			anonymous[i].remote = new(*source.remote)
			anonymous[i].remote.anonymous = true
		}
	}
	return anonymous
}

// An Offer is what a server says of content without sending it.
type Offer struct {
	// Sums holds the checksums that the server gave, in hexadecimal, under md5, sha1 and sha256.
	Sums map[string]string
	// Modified is zero if the server gave no time.
	Modified time.Time
	ETag     string
}

// An unansweredError is a reply that does not say whether a source exists, such as 502 Bad Gateway.
type unansweredError struct{ error }

func (s Source) findOnWeb(ctx context.Context) (*Found, error) {
	response, err := s.ask(ctx, puppethttp.Request{Method: http.MethodHead})
	// Some stores sign an address for GET alone.
	if err == nil && (response.StatusCode == http.StatusForbidden || response.StatusCode == http.StatusMethodNotAllowed) {
		response, err = s.ask(ctx, puppethttp.Request{Method: http.MethodGet, FirstByte: true})
	}
	switch {
	case err != nil:
		return nil, err
	case isSuccess(response), response.StatusCode == http.StatusRequestedRangeNotSatisfiable: // An empty file has no first byte.
		return &Found{Source: s, Stat: unix.Stat_t{Mode: unix.S_IFREG | 0o644}, Offer: offerIn(response)}, nil
	case response.Withheld != nil:
		return nil, s.statusError(response) // Puppet might have been given the source, so the next must not stand in.
	case isUnanswered(response.StatusCode):
		return nil, unansweredError{s.statusError(response)}
	}
	return nil, nil
}

func isSuccess(response *puppethttp.Response) bool { return response.StatusCode/100 == 2 }

func isUnanswered(status int) bool {
	switch status {
	case http.StatusUnauthorized, http.StatusProxyAuthRequired, http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	}
	return status >= http.StatusInternalServerError
}

// ask wants only the status and the header.
func (s Source) ask(ctx context.Context, request puppethttp.Request) (*puppethttp.Response, error) {
	response, err := s.fetch(ctx, request)
	if err == nil {
		_ = response.Body.Close()
	}
	return response, err
}

func (s Source) fetch(ctx context.Context, request puppethttp.Request) (*puppethttp.Response, error) {
	request.Address, request.Anonymous = s.remote.address, s.remote.anonymous
	response, err := s.remote.client.Fetch(ctx, request)
	if err != nil {
		return nil, s.fetchError(err)
	}
	return response, nil
}

func offerIn(response *puppethttp.Response) *Offer {
	header := response.Header
	offer := &Offer{Sums: map[string]string{}, ETag: header.Get("ETag")}
	offer.Modified, _ = http.ParseTime(header.Get("Last-Modified"))
	// In a reply with a range, Content-MD5 may be the checksum of that range.
	if sum, err := base64.StdEncoding.DecodeString(header.Get("Content-MD5")); err == nil && len(sum) > 0 && header.Get("Content-Range") == "" {
		offer.Sums["md5"] = hex.EncodeToString(sum)
	}
	for _, algorithm := range []string{"md5", "sha1", "sha256"} {
		if sum := header.Get("X-Checksum-" + algorithm); sum != "" {
			offer.Sums[algorithm] = strings.ToLower(sum)
		}
	}
	return offer
}

var algorithmByLength = map[int]string{32: "md5", 40: "sha1", 64: "sha256"}

// Checksum picks the sum to compare by, given a file's checksum attribute: the one that it names if the server
// gave that, and else the strongest. It returns no sum if the time is to decide.
func (o *Offer) Checksum(preferred string) (algorithm, sum string) {
	switch preferred {
	case "mtime":
		return "", ""
	case "etag":
		tag := strings.ToLower(strings.Trim(o.ETag, `" `))
		if algorithm := algorithmByLength[len(tag)]; algorithm != "" && strings.Trim(tag, "0123456789abcdef") == "" {
			return algorithm, tag
		}
	}
	for _, algorithm := range []string{preferred, "sha256", "sha1", "md5"} {
		if sum := o.Sums[algorithm]; sum != "" {
			return algorithm, sum
		}
	}
	return "", ""
}

// Download streams a source on the web. The size is -1 if the server does not give it.
func (f *Found) Download(ctx context.Context) (content io.ReadCloser, size int64, err error) {
	response, err := f.fetch(ctx, puppethttp.Request{Method: http.MethodGet})
	if err != nil {
		return nil, 0, err
	}
	if !isSuccess(response) || response.StatusCode == http.StatusPartialContent {
		_ = response.Body.Close()
		return nil, 0, f.statusError(response)
	}
	return &namedBody{response.Body, f.Source}, response.Size, nil
}

func (s Source) statusError(response *puppethttp.Response) error {
	if response.Withheld != nil {
		return s.fetchError(fmt.Errorf("%s (%w)", response.Status(), response.Withheld))
	}
	return s.fetchError(errors.New(response.Status()))
}

func (s Source) fetchError(err error) error { return fmt.Errorf("cannot fetch %s: %w", s.Name, err) }

// A namedBody says in its errors which source they concern.
type namedBody struct {
	io.ReadCloser
	source Source
}

func (b *namedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.source.fetchError(err)
	}
	return n, err
}
