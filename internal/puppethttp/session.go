package puppethttp

import (
	"crypto/tls"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// sessionIdleTime is how long an unused session is kept, unless its connections are kept for longer.
const sessionIdleTime = 10 * time.Second

// A session holds what requests that follow each other can share, as those of one run of Puppet do: the parsed
// authorities, and TLS connections. It ends once the settings change, or a file that it has read.
type session struct {
	client   *Client
	settings *settings
	// system lists the files of the system's authorities.
	system []string
	trust  *trust
	// expiry frees the session's memory. Its connections time out by themselves.
	expiry *time.Timer

	mu         sync.Mutex
	files      map[string]fileVersion
	transports map[route]*http.Transport
}

// A route is a server, and the proxy that leads to it.
type route struct {
	host, proxy string
}

// A fileVersion is zero for a file that is missing.
type fileVersion struct {
	device, inode uint64
	size          int64
	changed       unix.Timespec
}

func versionOf(path string) fileVersion {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return fileVersion{}
	}
	return fileVersion{device: stat.Dev, inode: stat.Ino, size: stat.Size, changed: stat.Ctim}
}

// sessionFor returns the last session if it is still right, and else starts one.
func (c *Client) sessionFor(s *settings) *session {
	c.mu.Lock()
	defer c.mu.Unlock()
	keepalive, _ := s.limit("http_keepalive_timeout") // Making the transport reports a faulty one.
	idleTime := max(keepalive, sessionIdleTime)
	system := systemFiles()
	if last := c.session; last != nil {
		if last.settings == s && slices.Equal(last.system, system) && !last.hasChangedFiles() {
			last.expiry.Reset(idleTime)
			return last
		}
		last.expiry.Stop()
	}
	next := c.newSession(s, system)
	next.expiry = time.AfterFunc(idleTime, func() { c.forget(next) })
	c.session = next
	return next
}

func (c *Client) newSession(s *settings, system []string) *session {
	next := &session{
		client:     c,
		settings:   s,
		system:     system,
		files:      map[string]fileVersion{},
		transports: map[route]*http.Transport{},
	}
	for _, path := range system {
		next.dependOn(path)
	}
	for _, name := range authoritySettings {
		next.dependOn((*s)[name])
	}
	next.trust = s.webTrust(system)
	return next
}

func (c *Client) forget(expired *session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session == expired {
		c.session = nil
	}
}

// dependOn is called before a file is read, so that no change to it is missed.
func (s *session) dependOn(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, isKnown := s.files[path]; !isKnown {
		s.files[path] = versionOf(path)
	}
}

func (s *session) hasChangedFiles() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for path, version := range s.files {
		if versionOf(path) != version {
			return true
		}
	}
	return false
}

// transport is for an https server that may be shown the node's certificate.
func (s *session) transport(target, proxy *url.URL) (*http.Transport, error) {
	key := route{host: target.Host}
	if proxy != nil {
		key.proxy = proxy.String()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.transports[key]; known != nil {
		return known, nil
	}
	keepalive, err := s.settings.limit("http_keepalive_timeout")
	if err != nil {
		return nil, err
	}
	transport, err := s.client.newTransport(s.settings, target, proxy, security{trust: s.trust, identify: s.identify})
	if err != nil {
		return nil, err
	}
	transport.DisableKeepAlives = keepalive == 0
	transport.IdleConnTimeout = keepalive
	s.transports[key] = transport
	return transport, nil
}

func (s *session) identify() (*tls.Certificate, error) {
	for _, name := range identitySettings {
		path, _ := s.client.nodePath(*s.settings, name) // Reading the identity reports the error.
		s.dependOn(path)
	}
	return s.client.identityIfAny(*s.settings)
}
