package broker

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"

	"github.com/tautcm/taut/bus/internal/pki"
)

// peerTLS admits only the listed brokers: a peer sees everything, and every node has a certificate
// from the same authority.
func (g *gate) peerTLS(hosts []string) *tls.Config {
	config := g.clientTLS()
	config.InsecureSkipVerify = true // VerifyConnection takes its place
	config.VerifyConnection = func(state tls.ConnectionState) error {
		// With the lock, a review either sees this peer or came before the rules that judge it.
		g.mu.Lock()
		defer g.mu.Unlock()
		if err := g.rules.Load().credentials.Verify(state.PeerCertificates, x509.ExtKeyUsageServerAuth); err != nil {
			return err
		}
		peer := state.PeerCertificates[0]
		if !slices.ContainsFunc(hosts, func(host string) bool { return pki.Names(peer, host) }) {
			return fmt.Errorf("the certificate of %q names none of the brokers", peer.Subject.CommonName)
		}
		if !slices.ContainsFunc(g.peerChains, func(chain []*x509.Certificate) bool { return chain[0].Equal(peer) }) {
			g.peerChains = append(g.peerChains, state.PeerCertificates)
		}
		return nil
	}
	return config
}

// takeRevokedPeer returns an error, once, if a peer that was let in has since been revoked. The server can
// drop a peer only by being restarted.
func (g *gate) takeRevokedPeer() (revoked error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.peerChains = slices.DeleteFunc(g.peerChains, func(chain []*x509.Certificate) bool {
		err := g.rules.Load().credentials.Verify(chain, x509.ExtKeyUsageServerAuth)
		if errors.Is(err, pki.ErrRevoked) {
			revoked = err
		}
		return errors.Is(err, pki.ErrRevoked)
	})
	return revoked
}
