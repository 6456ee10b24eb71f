package bus

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	"github.com/tautcm/taut/bus/internal/pki"
)

// revocationInterval is how often a connected node looks for its broker in crl.pem. Tests shorten it.
var revocationInterval = time.Minute

// leaveRevokedBroker ends the session once the node's own list revokes the broker, which would otherwise
// be believed for as long as it kept the connection open.
func (s *session) leaveRevokedBroker(ctx context.Context) error {
	certificates := s.conn.BrokerCertificates()
	identity := pki.Identity{Dir: s.options.SSLDir, Name: s.options.Certname}
	for len(certificates) > 0 && sleep(ctx, revocationInterval) {
		// Files that are being replaced, or have expired, are no reason to leave.
		credentials, err := identity.Load()
		if err != nil {
			continue
		}
		if err := credentials.Verify(certificates, x509.ExtKeyUsageServerAuth); errors.Is(err, pki.ErrRevoked) {
			return fmt.Errorf("left the broker: %w", err)
		}
	}
	return nil
}
