package puppethttp

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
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

// send makes one request, on a connection of its own. Only https needs the security.
func (c *Client) send(s settings, request *http.Request, secure security) (*http.Response, error) {
	transport, err := s.transport(request.URL)
	if err != nil {
		return nil, err
	}
	if request.URL.Scheme == "https" {
		if transport.TLSClientConfig, err = s.tlsConfig(request.URL.Hostname(), secure); err != nil {
			return nil, err
		}
	}
	request = request.Clone(request.Context())
	request.Header.Set("User-Agent", cmp.Or(s["http_user_agent"], "Puppet/"+c.release()))
	request.Header.Set("X-Puppet-Version", c.release())
	response, err := transport.RoundTrip(request)
	if err == nil && s["http_debug"] == "true" {
		c.log.Info("HTTP "+request.Method+" returned "+statusText(response.StatusCode), zap.String("host", request.URL.Host))
	}
	return response, err
}

func (s settings) transport(target *url.URL) (*http.Transport, error) {
	proxy, proxyErr := s.proxyFor(target)
	connectTimeout, connectErr := s.limit("http_connect_timeout")
	readTimeout, readErr := s.limit("http_read_timeout")
	if err := errors.Join(proxyErr, connectErr, readErr); err != nil {
		return nil, err
	}
	dialer := &net.Dialer{Timeout: connectTimeout}
	if source := s["sourceaddress"]; source != "" {
		local, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(source, "0"))
		if err != nil {
			return nil, fmt.Errorf("the setting sourceaddress: %w", err)
		}
		dialer.LocalAddr = local
	}
	return &http.Transport{
		Proxy:                  http.ProxyURL(proxy),
		OnProxyConnectResponse: checkTunnel,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil || readTimeout == 0 {
				return conn, err
			}
			return &patientConn{conn, readTimeout}, nil
		},
		TLSHandshakeTimeout:    connectTimeout,
		MaxResponseHeaderBytes: maxHeaderBytes,
		DisableKeepAlives:      true,
		DisableCompression:     true, // Go would undo gzip alone.
	}, nil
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
		CipherSuites: suites,
		// VerifyConnection takes the place of Go's own check, which refuses certificates that Puppet accepts.
		InsecureSkipVerify:   true,
		VerifyConnection:     func(state tls.ConnectionState) error { return secure.trust.verify(host, state.PeerCertificates) },
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return secure.identify() },
		// Under TLS 1.2, Apache renegotiates to ask for a certificate that only some paths need.
		Renegotiation: tls.RenegotiateOnceAsClient,
	}, nil
}

// A patientConn lets a reply take any time, as long as it moves.
type patientConn struct {
	net.Conn
	patience time.Duration
}

func (c *patientConn) Read(buffer []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.patience)); err != nil {
		return 0, err
	}
	n, err := c.Conn.Read(buffer)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("the server sent nothing for %v, which is the http_read_timeout", c.patience)
	}
	return n, err
}

// statusText leaves out the server's own words, which may quote the address.
func statusText(code int) string {
	if text := http.StatusText(code); text != "" {
		return fmt.Sprintf("%d %s", code, text)
	}
	return fmt.Sprintf("status %d", code)
}
