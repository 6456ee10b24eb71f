package link

import (
	"crypto/x509"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
)

// In the stream's own account, any client can have a reply stored as another node's record.
var errNoAccounts = errors.New("the server does not keep nodes apart from their records; " +
	"give it the accounts that `taut bus config` prints, or trust every client of it with --bus-insecure")

// checkSharedAccount decides whether the client may use a stream that it has found in its own account.
func (c *Conn) checkSharedAccount() error {
	if c.target.Local != nil || c.target.Insecure {
		return nil
	}
	return errNoAccounts
}

// BrokerCertificates are those that the broker showed. There are none in plain text, or within one process.
func (c *Conn) BrokerCertificates() []*x509.Certificate {
	state, _ := c.nats.TLSConnectionState() // empty without TLS
	return state.PeerCertificates
}

// explainOldRights names the fix for a subscription that is refused. Every node may make those that taut
// does, so the server's permissions are another release's.
func explainOldRights(err error) error {
	if errors.Is(err, nats.ErrPermissionViolation) {
		return fmt.Errorf("%w; upgrade the broker, or give an external server what this release's `taut bus config` prints", err)
	}
	return err
}
