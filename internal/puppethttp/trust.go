package puppethttp

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
)

// A trust decides whether a server is the one that was asked for.
type trust struct {
	authorities *x509.CertPool
	// unused says why a file of authorities was left out, which may be why a server is not trusted.
	unused error
	// revocation is nil if no revocation list is heeded.
	revocation *revocation
}

// verify checks the certificates that a server presented, of which there is at least one.
func (t *trust) verify(host string, presented []*x509.Certificate) error {
	intermediates := x509.NewCertPool()
	for _, certificate := range presented[1:] {
		intermediates.AddCert(certificate)
	}
	chains, err := presented[0].Verify(x509.VerifyOptions{
		Roots:         t.authorities,
		Intermediates: intermediates,
		// Puppet lets a server use a certificate that was issued for a client.
		KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	})
	if err == nil {
		err = verifyName(host, chains[0])
	}
	if _, isUnknown := errors.AsType[x509.UnknownAuthorityError](err); isUnknown && t.unused != nil {
		err = fmt.Errorf("%w (%w)", err, t.unused)
	}
	if err != nil {
		return fmt.Errorf("the certificate of %s is not trusted: %w", host, err)
	}
	if t.revocation != nil {
		return t.revocation.check(chains[0])
	}
	return nil
}

// verifyName goes by the common name if there is no alternative one, as in an older agent's certificate.
// It does not where an authority is confined to some names, since Go confines only the alternative ones.
func verifyName(host string, chain []*x509.Certificate) error {
	leaf := *chain[0]
	if len(leaf.DNSNames) == 0 && len(leaf.IPAddresses) == 0 && !slices.ContainsFunc(chain, confinesNames) {
		if address := net.ParseIP(leaf.Subject.CommonName); address != nil {
			leaf.IPAddresses = []net.IP{address}
		} else {
			leaf.DNSNames = []string{leaf.Subject.CommonName}
		}
	}
	return leaf.VerifyHostname(host)
}

func confinesNames(c *x509.Certificate) bool {
	return len(c.PermittedDNSDomains)+len(c.ExcludedDNSDomains)+len(c.PermittedIPRanges)+len(c.ExcludedIPRanges) > 0
}
