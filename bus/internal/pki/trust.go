// Package pki reads certificates from a folder laid out as Puppet's ssldir, and makes such folders.
package pki

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// An Identity is a certificate name and the ssldir that holds its files.
type Identity struct{ Dir, Name string }

func (i Identity) certificateFile() string { return filepath.Join(i.Dir, "certs", i.Name+".pem") }
func (i Identity) keyFile() string         { return filepath.Join(i.Dir, "private_keys", i.Name+".pem") }
func (i Identity) authorityFile() string   { return filepath.Join(i.Dir, "certs", "ca.pem") }
func (i Identity) revocationFile() string  { return filepath.Join(i.Dir, "crl.pem") }

// Files lists what Load reads.
func (i Identity) Files() []string {
	return []string{i.certificateFile(), i.keyFile(), i.authorityFile(), i.revocationFile()}
}

// CheckCase refuses a certname with capitals, as Puppet does. Queries and imports ignore case, so Web1
// could otherwise pass for web1.
func CheckCase(name string) error {
	if name != strings.ToLower(name) {
		return fmt.Errorf("the certname %q has capitals, so it could pass for another node; use a certificate for %q", name, strings.ToLower(name))
	}
	return nil
}

// Credentials are what one party shows, and what it checks others against.
type Credentials struct {
	Certificate tls.Certificate
	Expiry      Expiry
	authorities *x509.CertPool
	// revocations are by the raw subject of the authority that signed them.
	revocations map[string]revocations
}

type revocations struct {
	serials map[string]bool
	expires time.Time
}

// Load reads the identity's files as they are now.
func (i Identity) Load() (*Credentials, error) {
	credentials, err := i.load()
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("%w; point --ssldir at Puppet's ssldir, or make one with `taut bus cert %s`", err, i.Name)
	}
	return credentials, err
}

func (i Identity) load() (*Credentials, error) {
	own, err := i.keyPair()
	if err != nil {
		return nil, fmt.Errorf("the certificate of %s in %s: %w", i.Name, i.Dir, err)
	}
	if name := own.Leaf.Subject.CommonName; name != i.Name {
		return nil, fmt.Errorf("%s is the certificate of %q, not of %s", i.certificateFile(), name, i.Name)
	}
	authorities, err := readPEM(i.authorityFile(), "CERTIFICATE", x509.ParseCertificate)
	if err != nil {
		return nil, err
	}
	lists, err := readPEM(i.revocationFile(), "X509 CRL", parseRevocationList)
	if err != nil {
		return nil, err
	}
	c := &Credentials{Certificate: own, authorities: x509.NewCertPool(), revocations: map[string]revocations{}}
	for _, authority := range authorities {
		c.authorities.AddCert(authority)
		for _, list := range lists {
			if bytes.Equal(list.RawIssuer, authority.RawSubject) && list.CheckSignatureFrom(authority) == nil {
				c.addRevocations(list)
			}
		}
	}
	// Above the signing authority a list is optional, so a forged or damaged one must not pass for none.
	for _, list := range lists {
		isIssuer := func(authority *x509.Certificate) bool { return bytes.Equal(list.RawIssuer, authority.RawSubject) }
		if _, covered := c.revocations[string(list.RawIssuer)]; !covered && slices.ContainsFunc(authorities, isIssuer) {
			return nil, fmt.Errorf("%s: the revocation list of %s does not bear that authority's signature", i.revocationFile(), list.Issuer)
		}
	}
	if _, covered := c.revocations[string(own.Leaf.RawIssuer)]; !covered {
		return nil, fmt.Errorf("%s has no revocation list signed by %s", i.revocationFile(), own.Leaf.Issuer)
	}
	c.Expiry = c.expiry(authorities)
	return c, nil
}

func (i Identity) keyPair() (tls.Certificate, error) {
	certificate, err := readText(i.certificateFile())
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := readText(i.keyFile())
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(certificate, key)
}

// readText drops a byte order mark, behind which a PEM block would be passed over.
func readText(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	return bytes.TrimPrefix(data, []byte("\ufeff")), err
}

func (c *Credentials) addRevocations(list *x509.RevocationList) {
	known, exists := c.revocations[string(list.RawIssuer)]
	if !exists {
		known.serials = map[string]bool{}
	}
	for _, entry := range list.RevokedCertificateEntries {
		known.serials[entry.SerialNumber.String()] = true
	}
	if list.NextUpdate.After(known.expires) {
		known.expires = list.NextUpdate
	}
	c.revocations[string(list.RawIssuer)] = known
}

func readPEM[T any](path, kind string, parse func([]byte) (T, error)) ([]T, error) {
	data, err := readText(path)
	if err != nil {
		return nil, err
	}
	var items []T
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != kind {
			continue
		}
		item, err := parse(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		items = append(items, item)
	}
	// The decoder passes over what it cannot read.
	if len(items) < bytes.Count(data, []byte("-----BEGIN "+kind+"-----")) {
		return nil, fmt.Errorf("%s holds a PEM block of type %s that is damaged or cut short", path, kind)
	}
	if len(items) == 0 {
		return nil, fmt.Errorf("%s holds no PEM block of type %s", path, kind)
	}
	return items, nil
}

// ErrRevoked is among the reasons for which Verify fails.
var ErrRevoked = errors.New("revoked")

// Verify checks that a peer's certificates lead to a trusted authority and that none is revoked.
func (c *Credentials) Verify(presented []*x509.Certificate, usage x509.ExtKeyUsage) error {
	if len(presented) == 0 {
		return errors.New("no certificate was shown")
	}
	options := x509.VerifyOptions{Roots: c.authorities, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{usage}}
	for _, certificate := range presented[1:] {
		options.Intermediates.AddCert(certificate)
	}
	chains, err := presented[0].Verify(options)
	if err != nil {
		return fmt.Errorf("the certificate of %q is not trusted: %w", presented[0].Subject.CommonName, err)
	}
	for _, chain := range chains {
		for depth, certificate := range chain {
			name := certificate.Subject.CommonName
			switch list, covered := c.revocations[string(certificate.RawIssuer)]; {
			case !covered && depth == 0:
				return fmt.Errorf("there is no revocation list for the issuer of %q", name)
			case list.serials[certificate.SerialNumber.String()]:
				return fmt.Errorf("the certificate of %q is %w", name, ErrRevoked)
			case !list.expires.IsZero() && time.Now().After(list.expires):
				return fmt.Errorf("the revocation list of %s has expired; fetch a new crl.pem", certificate.Issuer)
			}
		}
	}
	return nil
}

// Names reports whether a certificate is that of a host. Puppet's certificates may give the name
// only as their common name, which Go's own check no longer reads.
func Names(certificate *x509.Certificate, host string) bool {
	return strings.EqualFold(certificate.Subject.CommonName, host) || certificate.VerifyHostname(host) == nil
}

// ClientConfig gives the settings for connecting to a broker, from the files as they are now.
func (i Identity) ClientConfig(host string) (*tls.Config, error) {
	credentials, err := i.Load()
	if err != nil {
		return nil, err
	}
	// The broker would refuse it too, but cannot say why.
	if end := credentials.Expiry.Certificate; time.Now().After(end) {
		return nil, fmt.Errorf("the certificate of %s expired on %s; renew it", i.Name, end.Format(time.DateOnly))
	}
	return &tls.Config{
		MinVersion:         tls.VersionTLS12,
		ServerName:         host,
		Certificates:       []tls.Certificate{credentials.Certificate},
		InsecureSkipVerify: true, //nolint:gosec // VerifyConnection takes its place
		VerifyConnection: func(state tls.ConnectionState) error {
			if err := credentials.Verify(state.PeerCertificates, x509.ExtKeyUsageServerAuth); err != nil {
				return err
			}
			if broker := state.PeerCertificates[0]; !Names(broker, host) {
				return fmt.Errorf("its certificate is for %q, not for %s", broker.Subject.CommonName, host)
			}
			return nil
		},
	}, nil
}
