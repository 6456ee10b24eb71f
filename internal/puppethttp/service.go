package puppethttp

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"slices"
)

// A serviceTransport sends requests to one of Puppet's own services.
type serviceTransport struct {
	client   *Client
	settings *settings
	security security
}

func (t *serviceTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	proxy, err := t.settings.proxyFor(request.URL)
	if err != nil {
		return nil, err
	}
	transport, err := t.client.newTransport(t.settings, request.URL, proxy, t.security)
	if err != nil {
		return nil, err
	}
	return t.client.send(*t.settings, transport, request)
}

// ServiceTransport trusts Puppet's authority alone, and identifies the node by its agent's certificate if
// it is to. It reads those files now, so make one for each piece of work.
func (c *Client) ServiceTransport(sendsCertificate bool) (http.RoundTripper, error) {
	s := *c.settings.Load()
	authorities, err := readAuthorities(s["localcacert"])
	if err != nil {
		return nil, fmt.Errorf("cannot read Puppet's authority, which the server is checked against: %w", err)
	}
	secure := security{trust: &trust{authorities: x509.NewCertPool()}, identify: noCertificate}
	secure.trust.authorities.AppendCertsFromPEM(authorities)
	if sendsCertificate {
		identity, err := c.identity(s)
		if err != nil {
			return nil, err
		}
		secure.identify = func() (*tls.Certificate, error) { return identity, nil }
	}
	if depth := s["certificate_revocation"]; depth != "false" {
		lists, err := readRevocationLists(s["hostcrl"])
		if err != nil {
			return nil, fmt.Errorf("cannot read the revocation list that certificate_revocation asks for: %w", err)
		}
		secure.trust.revocation = &revocation{lists: lists, leafOnly: depth == "leaf"}
	}
	return &serviceTransport{client: c, settings: &s, security: secure}, nil
}

// A revocation holds lists from the node's own ssldir, which are trusted as far as the authority beside them.
type revocation struct {
	lists    []*x509.RevocationList
	leafOnly bool
}

func readRevocationLists(path string) ([]*x509.RevocationList, error) {
	text, err := readPEM(path)
	if err != nil {
		return nil, err
	}
	var lists []*x509.RevocationList
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		list, err := x509.ParseRevocationList(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		lists = append(lists, list)
	}
	if len(lists) == 0 {
		return nil, fmt.Errorf("%s holds no PEM revocation list", path)
	}
	return lists, nil
}

// check needs a list from the issuer of each certificate, as Puppet does.
func (r *revocation) check(chain []*x509.Certificate) error {
	if r.leafOnly {
		chain = chain[:1]
	}
	for _, certificate := range chain {
		i := slices.IndexFunc(r.lists, func(list *x509.RevocationList) bool {
			return bytes.Equal(list.RawIssuer, certificate.RawIssuer)
		})
		if i < 0 {
			return fmt.Errorf("there is no revocation list from %s", certificate.Issuer)
		}
		for _, entry := range r.lists[i].RevokedCertificateEntries {
			if entry.SerialNumber.Cmp(certificate.SerialNumber) == 0 {
				return fmt.Errorf("the certificate of %s is revoked", certificate.Subject)
			}
		}
	}
	return nil
}
