package puppethttp

import (
	"bytes"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sync"
)

// A store is where one build of OpenSSL looks for authorities: a bundle, and a directory with a file for each.
type store struct {
	bundle, directory string
}

var stores = []store{
	{"/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/certs"},                    // Debian, Arch and Alpine
	{"/etc/pki/tls/certs/ca-bundle.crt", "/etc/pki/tls/certs"},                  // Red Hat
	{"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", ""},                   // Red Hat, where that link has gone
	{"/etc/ssl/ca-bundle.pem", "/var/lib/ca-certificates/openssl"},              // SUSE
	{"/opt/puppetlabs/puppet/ssl/cert.pem", "/opt/puppetlabs/puppet/ssl/certs"}, // Puppet's and OpenVox's own packages
}

// hashedName is the only kind of name under which OpenSSL finds an authority in a directory. Other files
// there, such as the machine's own certificate, are not trusted.
var hashedName = regexp.MustCompile(`\A[0-9a-f]{8}\.\d+\z`)

// systemFiles lists the files that may hold the system's authorities. As in OpenSSL, SSL_CERT_FILE replaces
// only the bundle, and SSL_CERT_DIR only the directory.
func systemFiles() []string {
	var files, directories []string
	for _, s := range stores {
		files = append(files, s.bundle)
		directories = append(directories, s.directory)
	}
	if bundle := os.Getenv("SSL_CERT_FILE"); bundle != "" {
		files = []string{bundle}
	}
	if list := os.Getenv("SSL_CERT_DIR"); list != "" {
		directories = filepath.SplitList(list)
	}
	for _, directory := range directories {
		entries, _ := os.ReadDir(directory) // Most are not on any one system.
		for _, entry := range entries {
			if hashedName.MatchString(entry.Name()) {
				files = append(files, filepath.Join(directory, entry.Name()))
			}
		}
	}
	return files
}

// webTrust is for any server on the web. As in Puppet, it heeds no revocation list.
func (c *Client) webTrust(s settings) *trust {
	var texts [][]byte
	for _, path := range systemFiles() {
		if text, err := readPEM(path); err == nil {
			texts = append(texts, text)
		}
	}
	t := &trust{}
	for _, name := range []string{"localcacert", "ssl_trust_store"} {
		text, err := readAuthorities(s[name])
		// Every node has a localcacert setting, but one that never had a Puppet server has no such file.
		isAbsent := s[name] == "" || name == "localcacert" && errors.Is(err, fs.ErrNotExist)
		if err == nil {
			texts = append(texts, text)
		} else if !isAbsent {
			t.unused = errors.Join(t.unused, fmt.Errorf("%s could not be used: %w", name, err))
		}
	}
	t.authorities = c.authorities.poolOf(texts...)
	return t
}

func readAuthorities(path string) ([]byte, error) {
	text, err := readPEM(path)
	if err == nil && !bytes.Contains(text, []byte("-----BEGIN CERTIFICATE-----")) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return text, err
}

// readPEM drops byte order marks, which would hide the block behind them. A joined file may have several.
func readPEM(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	text, err := os.ReadFile(path)
	return bytes.ReplaceAll(text, []byte("\uFEFF"), nil), err
}

// A poolCache spares parsing the same authorities again, which costs much more than reading them.
type poolCache struct {
	mu     sync.Mutex
	digest [sha256.Size]byte
	pool   *x509.CertPool
}

func (c *poolCache) poolOf(texts ...[]byte) *x509.CertPool {
	all := bytes.Join(texts, []byte("\n"))
	digest := sha256.Sum256(all)
	c.mu.Lock()
	defer c.mu.Unlock()
	if digest != c.digest {
		c.digest, c.pool = digest, x509.NewCertPool()
		c.pool.AppendCertsFromPEM(all)
	}
	return c.pool
}
