package puppethttp

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/mail"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

// These limits are Puppet's.
const (
	maxRedirects = 10
	maxRetries   = 100
)

// A Request asks a server on the web for content, or about it.
type Request struct {
	// Method is GET or HEAD.
	Method  string
	Address Address
	// FirstByte asks for as little of the content as the server will send.
	FirstByte bool
	// Anonymous keeps back the node's certificate, because another node chose the address.
	Anonymous bool
}

// A Response is the last of a request's replies. The caller closes its Body.
type Response struct {
	StatusCode int
	Header     http.Header
	// Body has its Content-Encoding undone, and ends in an error if it is cut short.
	Body io.ReadCloser
	// Size is how much the Body holds, or -1 if that is not known.
	Size int64
	// Withheld, if it is set, says what Puppet would have sent and taut kept back. A refusal may be due to that.
	Withheld error
}

// Status is the status code with its usual name.
func (r *Response) Status() string { return statusText(r.StatusCode) }

var (
	errCertificateWithheld = errors.New("the server asks for a certificate, and this node presents none for another node's export")
	errPasswordWithheld    = errors.New("the server redirects from https to http, where the password is not sent")
)

// A fetch follows one Request through its redirects and retries.
type fetch struct {
	Request
	client   *Client
	settings *settings
	// location and credentials are for the next request.
	location    *url.URL
	credentials credentials

	redirects, retries int
	waited             time.Duration
	withheldPassword   bool
	// withheldCertificate is set on the goroutine of the handshake.
	withheldCertificate atomic.Bool
}

// Fetch follows redirects, and waits where a server asks it to. A reply with any other status is no error.
func (c *Client) Fetch(ctx context.Context, request Request) (*Response, error) {
	f := &fetch{
		Request:     request,
		client:      c,
		settings:    c.settings.Load(),
		location:    request.Address.location,
		credentials: request.Address.credentials,
	}
	for {
		reply, err := f.send(ctx)
		if err != nil {
			return nil, f.explain(err)
		}
		switch {
		case isRedirect(reply):
			_ = reply.Body.Close()
			err = f.redirect(reply.Header.Get("Location"))
		case asksToWait(reply):
			_ = reply.Body.Close()
			err = f.wait(ctx, reply)
		case reply.StatusCode == http.StatusUnauthorized && f.credentials.sent != f.credentials.decoded:
			_ = reply.Body.Close()
			f.credentials.sent = f.credentials.decoded
		default:
			body, size := decode(reply)
			return &Response{StatusCode: reply.StatusCode, Header: reply.Header, Body: body, Size: size, Withheld: f.withheld()}, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// send makes each request afresh, so that no header carries one address to the next server.
func (f *fetch) send(ctx context.Context) (*http.Response, error) {
	header := http.Header{"Accept": {"*/*"}}
	if f.FirstByte {
		header.Set("Range", "bytes=0-0")
	} else {
		header.Set("Accept-Encoding", acceptedEncodings)
	}
	if f.credentials.sent != "" {
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(f.credentials.sent)))
	}
	f.withheldCertificate.Store(false)
	transport, err := f.transport()
	if err != nil {
		return nil, err
	}
	request := &http.Request{Method: f.Method, URL: f.location, Header: header}
	return f.client.send(*f.settings, transport, request.WithContext(ctx))
}

// transport shares a connection only where that saves a TLS handshake. An anonymous request has its own,
// since the server knows a shared one by the node's certificate.
func (f *fetch) transport() (*http.Transport, error) {
	proxy, err := f.settings.webProxyFor(f.location)
	if err != nil {
		return nil, err
	}
	if f.location.Scheme == "http" {
		return f.client.newTransport(f.settings, f.location, proxy, security{})
	}
	session := f.client.sessionFor(f.settings)
	if f.Anonymous {
		return f.client.newTransport(f.settings, f.location, proxy, security{trust: session.trust, identify: f.withholdCertificate})
	}
	return session.transport(f.location, proxy)
}

func (f *fetch) withholdCertificate() (*tls.Certificate, error) {
	f.withheldCertificate.Store(true)
	return noCertificate()
}

func (f *fetch) withheld() error {
	switch {
	case f.withheldCertificate.Load():
		return errCertificateWithheld
	case f.withheldPassword:
		return errPasswordWithheld
	}
	return nil
}

// explain hides the query, which the error quotes if the server's reply echoed it and was not HTTP.
func (f *fetch) explain(err error) error {
	if query := "?" + f.location.RawQuery; query != "?" && strings.Contains(err.Error(), query) {
		err = errors.New(strings.ReplaceAll(err.Error(), query, ""))
	}
	if f.withheldCertificate.Load() {
		return fmt.Errorf("%w (%w)", err, errCertificateWithheld)
	}
	return err
}

func isRedirect(reply *http.Response) bool {
	switch reply.StatusCode {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return true
	}
	return false
}

// redirect keeps the password while the host stays the same, and never takes it off TLS.
func (f *fetch) redirect(location string) error {
	if f.redirects++; f.redirects > maxRedirects {
		return fmt.Errorf("it is redirected more than %d times", maxRedirects)
	}
	next, err := f.location.Parse(location)
	if location == "" || err != nil || !isOnTheWeb(next) {
		return errors.New("it is redirected, but not to a valid http or https address")
	}
	next.User = nil
	next.RawQuery = strings.ReplaceAll(next.RawQuery, " ", "%20")
	isTrusted := strings.EqualFold(next.Hostname(), f.location.Hostname()) || (*f.settings)["location_trusted"] == "true"
	leavesTLS := f.location.Scheme == "https" && next.Scheme == "http"
	if isTrusted && leavesTLS && f.credentials.sent != "" {
		f.withheldPassword = true
	}
	if !isTrusted || leavesTLS {
		f.credentials = credentials{}
	}
	f.location = next
	return nil
}

func asksToWait(reply *http.Response) bool {
	isBusy := reply.StatusCode == http.StatusTooManyRequests || reply.StatusCode == http.StatusServiceUnavailable
	return isBusy && reply.Header.Get("Retry-After") != ""
}

// wait heeds Retry-After, for one run interval in all.
func (f *fetch) wait(ctx context.Context, reply *http.Response) error {
	status := statusText(reply.StatusCode)
	delay, isValid := parseRetryAfter(reply.Header.Get("Retry-After"))
	if !isValid {
		return fmt.Errorf("%s, with a Retry-After that is neither a number of seconds nor a date", status)
	}
	patience, err := f.settings.limit("runinterval")
	if err != nil {
		return err
	}
	if patience == 0 {
		patience = defaultPatience
	}
	if f.retries >= maxRetries || f.waited >= patience {
		return fmt.Errorf("%s, even after waiting %v as the server asked", status, f.waited)
	}
	delay = min(delay, patience-f.waited)
	f.retries++
	f.waited += delay
	if delay > 0 {
		f.client.log.Warn(fmt.Sprintf("waiting %v for a server that answered %s", delay, status), zap.String("host", f.location.Host))
	}
	select {
	case <-time.After(delay):
		return nil
	case <-ctx.Done():
		return fmt.Errorf("%s: %w", status, context.Cause(ctx))
	}
}

// defaultPatience bounds the waits where runinterval does not.
const defaultPatience = 30 * time.Minute

func parseRetryAfter(text string) (delay time.Duration, isValid bool) {
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	date, err := mail.ParseDate(text)
	return max(time.Until(date).Round(time.Second), 0), err == nil
}
