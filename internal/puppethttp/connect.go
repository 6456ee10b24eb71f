package puppethttp

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"os"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

// maxHeaderBytes bounds the header of a reply.
const maxHeaderBytes = 1 << 20

// A security says how one side of a TLS connection deals with the other.
type security struct {
	trust *trust
	// identify is called if the server asks for a certificate.
	identify func() (*tls.Certificate, error)
}

// send makes one request, with the headers that Puppet adds to each.
func (c *Client) send(s settings, transport *http.Transport, request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("User-Agent", cmp.Or(s["http_user_agent"], "Puppet/"+c.release()))
	request.Header.Set("X-Puppet-Version", c.release())
	response, err := roundTrip(transport, request)
	if err == nil && s["http_debug"] == "true" {
		c.log.Info("HTTP "+request.Method+" returned "+statusText(response.StatusCode), zap.String("host", request.URL.Host))
	}
	return response, err
}

// roundTrip repeats, on a new connection, a request that fails on a kept one. Some servers spoil a connection
// by sending content in reply to HEAD. Only GET and HEAD use kept connections, so repeating is safe.
func roundTrip(transport *http.Transport, request *http.Request) (*http.Response, error) {
	var wasKept atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(conn httptrace.GotConnInfo) { wasKept.Store(conn.Reused) }}
	response, err := transport.RoundTrip(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	if err == nil || !wasKept.Load() {
		return response, err
	}
	fresh := transport.Clone()
	fresh.DisableKeepAlives = true
	return fresh.RoundTrip(request)
}

// newTransport leads to one server, and keeps no connection. Only https needs the security.
func (c *Client) newTransport(s *settings, target, proxy *url.URL, secure security) (*http.Transport, error) {
	dialer, err := s.dialer()
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		Proxy:                  http.ProxyURL(proxy),
		OnProxyConnectResponse: checkTunnel,
		DialContext:            dialer.dial,
		TLSHandshakeTimeout:    dialer.Timeout,
		MaxResponseHeaderBytes: maxHeaderBytes,
		DisableKeepAlives:      true,
		DisableCompression:     true, // Go would undo gzip alone.
	}
	if target.Scheme == "https" {
		if transport.TLSClientConfig, err = s.tlsConfig(target.Hostname(), secure); err != nil {
			return nil, err
		}
	}
	if proxy != nil && proxy.Scheme == "https" {
		// Go would otherwise check the proxy by the server's name, and show it the node's certificate.
		transport.DialTLSContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			config, err := s.tlsConfig(proxy.Hostname(), security{trust: c.sessionFor(s).trust, identify: noCertificate})
			if err != nil {
				return nil, err
			}
			conn, err := dialer.dial(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return tls.Client(conn, config), nil
		}
	}
	return transport, nil
}

type dialer struct {
	net.Dialer
	readTimeout time.Duration
}

func (s settings) dialer() (*dialer, error) {
	connectTimeout, connectErr := s.limit("http_connect_timeout")
	readTimeout, readErr := s.limit("http_read_timeout")
	if err := errors.Join(connectErr, readErr); err != nil {
		return nil, err
	}
	d := &dialer{Dialer: net.Dialer{Timeout: connectTimeout}, readTimeout: readTimeout}
	if source := s["sourceaddress"]; source != "" {
		local, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(source, "0"))
		if err != nil {
			return nil, fmt.Errorf("the setting sourceaddress: %w", err)
		}
		d.LocalAddr = local
	}
	return d, nil
}

func (d *dialer) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := d.DialContext(ctx, network, address)
	if err != nil || d.readTimeout == 0 {
		return conn, err
	}
	return &timedConn{conn, d.readTimeout}, nil
}

func checkTunnel(_ context.Context, proxy *url.URL, _ *http.Request, response *http.Response) error {
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the proxy %s answered %s", proxy.Host, statusText(response.StatusCode))
	}
	return nil
}

func (s settings) tlsConfig(host string, secure security) (*tls.Config, error) {
	suites, err := s.ciphers()
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		ServerName:   host,
		CipherSuites: suites,
		// VerifyConnection takes the place of Go's own check, which refuses certificates that Puppet accepts.
		InsecureSkipVerify:   true,
		VerifyConnection:     func(state tls.ConnectionState) error { return secure.trust.verify(host, state.PeerCertificates) },
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return secure.identify() },
		// Under TLS 1.2, Apache renegotiates to ask for a certificate that only some paths need.
		Renegotiation: tls.RenegotiateFreelyAsClient,
	}, nil
}

// A timedConn lets a reply take any time, as long as it moves.
type timedConn struct {
	net.Conn
	readTimeout time.Duration
}

func (c *timedConn) Read(buffer []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.readTimeout)); err != nil {
		return 0, err
	}
	n, err := c.Conn.Read(buffer)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("the server sent nothing for %v, which is the http_read_timeout", c.readTimeout)
	}
	return n, err
}

// Write starts the time anew, since a kept connection has been in Read from when it fell idle.
func (c *timedConn) Write(data []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.readTimeout)); err != nil {
		return 0, err
	}
	return c.Conn.Write(data)
}

// statusText leaves out the server's own words, which may quote the address.
func statusText(code int) string {
	if text := http.StatusText(code); text != "" {
		return fmt.Sprintf("%d %s", code, text)
	}
	return fmt.Sprintf("status %d", code)
}
