package puppethttp

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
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

// isHashedName reports whether OpenSSL finds an authority under that name in a directory, as under 0123abcd.0.
// Other files there, such as the machine's own certificate, are not trusted.
func isHashedName(name string) bool {
	hash, number, _ := strings.Cut(name, ".")
	isHash := len(hash) == 8 && strings.Trim(hash, "0123456789abcdef") == ""
	return isHash && number != "" && strings.Trim(number, "0123456789") == ""
}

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
			if isHashedName(entry.Name()) {
				files = append(files, filepath.Join(directory, entry.Name()))
			}
		}
	}
	return files
}

// authoritySettings name the files of the site's own authorities.
var authoritySettings = []string{"localcacert", "ssl_trust_store"}

// webTrust is for any server on the web. As in Puppet, it heeds no revocation list.
func (s settings) webTrust(system []string) *trust {
	t := &trust{authorities: x509.NewCertPool()}
	for _, path := range system {
		if text, err := readPEM(path); err == nil {
			t.authorities.AppendCertsFromPEM(text)
		}
	}
	for _, name := range authoritySettings {
		text, err := readAuthorities(s[name])
		// Every node has a localcacert setting, but one that never had a Puppet server has no such file.
		isAbsent := s[name] == "" || name == "localcacert" && errors.Is(err, fs.ErrNotExist)
		if err == nil {
			t.authorities.AppendCertsFromPEM(text)
		} else if !isAbsent {
			t.unused = errors.Join(t.unused, fmt.Errorf("%s could not be used: %w", name, err))
		}
	}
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
