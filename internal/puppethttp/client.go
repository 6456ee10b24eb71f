// Package puppethttp makes HTTP requests as Puppet's settings say: whom to trust, which certificate to
// present, which proxy to use and how long to wait.
//
// There are two kinds of server. Fetch is for any on the web: it trusts the system's authorities as well as
// the site's, and follows redirects. ServiceTransport is for Puppet's own services, such as PuppetDB: it
// trusts Puppet's authority alone, and heeds its revocation list.
//
// Nothing is kept that a new run of Puppet would find out anew. Fetches that follow each other share the parsed
// authorities and their TLS connections, but only while the settings and the files behind those are unchanged
// (session.go). No error holds a password or a query.
package puppethttp

import (
	"cmp"
	"strings"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/tautcm/taut/internal/puppetconf"
)

// Options describe the node that makes the requests. The zero value has no proxy, certificate or log.
type Options struct {
	// Settings holds the expanded texts of Puppet's settings.
	Settings map[string]string
	// PuppetVersion is 7 or 8.
	PuppetVersion int
	// Certname gives the node's name, for the settings that still wait for it.
	Certname func() (string, error)
	Log      *zap.Logger
}

// A Client is safe for use by several goroutines.
type Client struct {
	settings atomic.Pointer[settings]
	certname func() (string, error)
	release  func() string
	log      *zap.Logger

	mu sync.Mutex
	// session is nil while the client is idle.
	session *session
}

// New reads no file.
func New(options Options) *Client {
	c := &Client{
		certname: options.Certname,
		release:  sync.OnceValue(func() string { return puppetconf.ReleaseOf(cmp.Or(options.PuppetVersion, 7)).Puppet }),
		log:      cmp.Or(options.Log, zap.NewNop()),
	}
	c.Configure(options.Settings)
	return c
}

// Configure changes the settings for the requests that start from now on. The caller must not change the map.
func (c *Client) Configure(texts map[string]string) { c.settings.Store(new(settings(texts))) }

// Settings returns those now in force. The caller must not change the map.
func (c *Client) Settings() map[string]string { return *c.settings.Load() }

// nodePath returns a setting that names a file of the node's own.
func (c *Client) nodePath(s settings, name string) (string, error) {
	if c.certname == nil || !strings.Contains(s[name], puppetconf.UnknownCertname) {
		return s[name], nil
	}
	certname, err := c.certname()
	return strings.ReplaceAll(s[name], puppetconf.UnknownCertname, certname), err
}
