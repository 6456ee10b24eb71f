package puppethttp

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"slices"
)

// identitySettings name the files of the node's certificate and of its key.
var identitySettings = [2]string{"hostcert", "hostprivkey"}

// noCertificate is the answer of a client that has none.
func noCertificate() (*tls.Certificate, error) { return &tls.Certificate{}, nil }

// identityIfAny is for a node that need not have a certificate. One that is there and cannot be used is
// an error, since a server might otherwise seem not to have what it only withholds.
func (c *Client) identityIfAny(s settings) (*tls.Certificate, error) {
	identity, err := c.identity(s)
	if errors.Is(err, fs.ErrNotExist) {
		return noCertificate()
	}
	return identity, err
}

// identity reads the agent's certificate and key.
func (c *Client) identity(s settings) (*tls.Certificate, error) {
	var paths [2]string
	var texts [2][]byte
	for i, name := range identitySettings {
		var err error
		if paths[i], err = c.nodePath(s, name); err == nil {
			texts[i], err = readPEM(paths[i])
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read this node's Puppet certificate and key: %s: %w", name, err)
		}
	}
	if bytes.Contains(texts[1], []byte("ENCRYPTED")) {
		return nil, fmt.Errorf("this node's key, %s, has a passphrase, which is not supported", paths[1])
	}
	identity, err := tls.X509KeyPair(texts[0], texts[1])
	if err != nil {
		return nil, fmt.Errorf("cannot use this node's Puppet certificate and key, %s and %s: %w", paths[0], paths[1], err)
	}
	if len(identity.Certificate) == 1 {
		authorities, _ := readPEM(s["localcacert"]) // Without them, the server may still know the issuer.
		identity.Certificate = append(identity.Certificate, issuersOf(identity.Leaf, parseCertificates(authorities))...)
	}
	return &identity, nil
}

// issuersOf lists the authorities above a certificate, for a server that knows only the topmost.
func issuersOf(certificate *x509.Certificate, authorities []*x509.Certificate) (chain [][]byte) {
	for {
		i := slices.IndexFunc(authorities, func(a *x509.Certificate) bool { return certificate.CheckSignatureFrom(a) == nil })
		if i < 0 {
			return chain
		}
		certificate = authorities[i]
		chain = append(chain, certificate.Raw)
		authorities = slices.Delete(authorities, i, i+1)
	}
}

func parseCertificates(text []byte) (certificates []*x509.Certificate) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			certificates = append(certificates, certificate)
		}
	}
	return certificates
}
