package bus

import (
	"cmp"

	"go.uber.org/zap"

	"github.com/tautcm/taut/bus/internal/broker"
	"github.com/tautcm/taut/bus/internal/pki"
)

// BrokerOptions set up the embedded broker.
type BrokerOptions struct {
	// Listen is HOST:PORT. Port 0 picks a free one.
	Listen string
	// PeerListen and Peers make the broker one of a cluster: where it meets the others, and where they do.
	PeerListen string
	Peers      []string
	// StoreDir holds the records. It is locked.
	StoreDir string
	// Certname and SSLDir are the broker's identity. With no SSLDir it speaks plain text, to its own user.
	Certname, SSLDir string
	// Insecure lets plain text reach other users and machines.
	Insecure bool
	// PolicyFile says what each node may do. A broker with TLS needs one.
	PolicyFile string
	Log        *zap.Logger
}

// A Broker is nats-server, running in this process.
type Broker struct{ broker *broker.Broker }

// Serve starts a broker, and returns once it listens.
func Serve(options BrokerOptions) (*Broker, error) {
	started, err := broker.Start(broker.Config{
		Listen: options.Listen, PeerListen: options.PeerListen, Peers: options.Peers, StoreDir: options.StoreDir,
		Identity: pki.Identity{Dir: options.SSLDir, Name: options.Certname}, PolicyFile: options.PolicyFile,
		Insecure: options.Insecure, Log: cmp.Or(options.Log, zap.NewNop()),
	})
	if err != nil {
		return nil, err
	}
	return &Broker{started}, nil
}

// Address is where the broker listens.
func (b *Broker) Address() string { return b.broker.Address() }

// Ready is closed once the broker can store records, which in a cluster needs a majority.
func (b *Broker) Ready() <-chan struct{} { return b.broker.Ready() }

// Close stops the broker.
func (b *Broker) Close() { b.broker.Close() }

// IssueCertificate makes the ssldir DIR/NAME and returns its path. It makes an authority in DIR/ca if
// there is none. altNames are further names or addresses by which a broker is reached.
func IssueCertificate(dir, name string, altNames []string) (string, error) {
	identity, err := pki.Issue(dir, name, altNames)
	return identity.Dir, err
}

// RevokeCertificate revokes what IssueCertificate made, and returns the path of the new revocation list.
func RevokeCertificate(dir, name string) (string, error) { return pki.Revoke(dir, name) }

// ExternalConfig gives the accounts and users that an external nats-server needs to hold the named
// certificates to a policy.
func ExternalConfig(policyFile string, names []string) (string, error) {
	return broker.ExternalConfig(policyFile, names)
}
