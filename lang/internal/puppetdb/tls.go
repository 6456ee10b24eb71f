package puppetdb

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"slices"
)

// tlsConfig trusts Puppet's authority alone, and identifies the node by its agent's certificate.
func (q *querier) tlsConfig(conf config) (*tls.Config, error) {
	path := setting(q.settings, "localcacert")
	authorities, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read Puppet's authority, which PuppetDB is checked against: %w", err)
	}
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	if !config.RootCAs.AppendCertsFromPEM(authorities) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	if conf.sendCertificate {
		identity, err := tls.LoadX509KeyPair(setting(q.settings, "hostcert"), setting(q.settings, "hostprivkey"))
		if err != nil {
			return nil, fmt.Errorf("cannot read this node's Puppet certificate and key, which PuppetDB asks for: %w", err)
		}
		config.Certificates = []tls.Certificate{identity}
	}
	depth := setting(q.settings, "certificate_revocation")
	if depth == "false" {
		return config, nil
	}
	lists, err := readRevocationLists(setting(q.settings, "hostcrl"))
	if err != nil {
		return nil, fmt.Errorf("cannot read the revocation list that certificate_revocation asks for: %w", err)
	}
	config.VerifyConnection = func(state tls.ConnectionState) error {
		chain := state.VerifiedChains[0]
		if depth == "leaf" {
			chain = chain[:1]
		}
		return checkRevocation(chain, lists)
	}
	return config, nil
}

func readRevocationLists(path string) ([]*x509.RevocationList, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var lists []*x509.RevocationList
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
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

// checkRevocation needs a list from the issuer of each certificate, as Puppet does. The lists come from
// the node's own ssldir, and so are trusted as far as the authority beside them.
func checkRevocation(chain []*x509.Certificate, lists []*x509.RevocationList) error {
	for _, certificate := range chain {
		i := slices.IndexFunc(lists, func(list *x509.RevocationList) bool {
			return bytes.Equal(list.RawIssuer, certificate.RawIssuer)
		})
		if i < 0 {
			return fmt.Errorf("there is no revocation list from %s", certificate.Issuer)
		}
		for _, entry := range lists[i].RevokedCertificateEntries {
			if entry.SerialNumber.Cmp(certificate.SerialNumber) == 0 {
				return fmt.Errorf("the certificate of %s is revoked", certificate.Subject)
			}
		}
	}
	return nil
}
