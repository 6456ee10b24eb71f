package broker

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"go.uber.org/zap"

	"github.com/tautcm/taut/bus/internal/pki"
)

// A gate decides who connects and what each may do. It follows changes to the certificates, the
// revocation list and the policy, and puts out those whom they affect.
type gate struct {
	config Config
	server *server.Server
	rules  atomic.Pointer[rules]
	// ready is closed once the stream exists.
	ready chan struct{}
	// checksUsers and relays are for plain text.
	checksUsers bool
	relays      []*relay

	mu       sync.Mutex
	admitted map[uint64]admission
}

type rules struct {
	credentials *pki.Credentials
	policy      *policy
}

type admission struct {
	certificates []*x509.Certificate
	permissions  *server.Permissions
}

func (g *gate) load() error {
	credentials, err := g.config.Identity.Load()
	if err != nil {
		return err
	}
	p := defaultPolicy(g.config.Identity.Name)
	if g.config.PolicyFile != "" {
		if p, err = loadPolicy(g.config.PolicyFile); err != nil {
			return err
		}
	}
	g.rules.Store(&rules{credentials, p})
	return nil
}

func (r *rules) admit(certificates []*x509.Certificate) (*server.Permissions, error) {
	if err := r.credentials.Verify(certificates, x509.ExtKeyUsageClientAuth); err != nil {
		return nil, err
	}
	name := certificates[0].Subject.CommonName
	permissions := r.policy.permissions(name)
	if permissions == nil {
		return nil, fmt.Errorf("the policy does not list %q", name)
	}
	return permissions, nil
}

// Check implements server.Authentication.
func (g *gate) Check(client server.ClientAuthentication) bool {
	inProcess := client.RemoteAddress() != nil && client.RemoteAddress().Network() == "pipe"
	user, account := &server.User{Permissions: adminPermissions()}, nodesAccount
	switch state := client.GetTLSConnectionState(); {
	case inProcess && client.GetOpts().Name == setupClient:
		user.Permissions, account = nil, storeAccount
	case inProcess:
	case !g.config.secure():
		if g.checksUsers && !g.isOwnUser(g.server.Addr(), client.RemoteAddress()) {
			return false
		}
	case state == nil:
		return false
	default:
		var err error
		if user.Permissions, err = g.admit(client.GetID(), state.PeerCertificates); err != nil {
			g.config.Log.Warn("refused a client", zap.Stringer("from", client.RemoteAddress()), zap.Error(err))
			return false
		}
		user.Username = state.PeerCertificates[0].Subject.CommonName
	}
	if account == nodesAccount {
		// Whoever finds the port open expects it to work.
		select {
		case <-g.ready:
		case <-time.After(3 * time.Second):
		}
	}
	var err error
	if user.Account, err = g.server.LookupAccount(account); err != nil {
		return false
	}
	client.RegisterUser(user)
	return true
}

func (g *gate) admit(id uint64, certificates []*x509.Certificate) (*server.Permissions, error) {
	for {
		applied := g.rules.Load()
		permissions, err := applied.admit(certificates)
		if err != nil {
			return nil, err
		}
		g.mu.Lock()
		g.admitted[id] = admission{certificates, permissions}
		g.mu.Unlock()
		// A review that ran meanwhile did not see this client.
		if g.rules.Load() == applied {
			return permissions, nil
		}
	}
}

// clientTLS leaves the checking of certificates to Check, which can tell the client that it is refused.
func (g *gate) clientTLS() *tls.Config {
	own := func() (*tls.Certificate, error) { return &g.rules.Load().credentials.Certificate, nil }
	return &tls.Config{
		MinVersion:           tls.VersionTLS12,
		ClientAuth:           tls.RequireAnyClientCert,
		GetCertificate:       func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return own() },
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return own() },
	}
}

// peerTLS admits only the listed brokers: a peer sees everything, and every node has a certificate
// from the same authority.
func (g *gate) peerTLS(hosts []string) *tls.Config {
	config := g.clientTLS()
	config.InsecureSkipVerify = true // VerifyConnection takes its place
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if err := g.rules.Load().credentials.Verify(state.PeerCertificates, x509.ExtKeyUsageServerAuth); err != nil {
			return err
		}
		peer := state.PeerCertificates[0]
		if !slices.ContainsFunc(hosts, func(host string) bool { return pki.Names(peer, host) }) {
			return fmt.Errorf("the certificate of %q names none of the brokers", peer.Subject.CommonName)
		}
		return nil
	}
	return config
}

// stamp changes whenever one of the files does.
func (g *gate) stamp() string {
	var stamp string
	for _, file := range append(g.config.Identity.Files(), g.config.PolicyFile) {
		if info, err := os.Stat(file); err == nil {
			stamp += fmt.Sprint(info.ModTime().UnixNano(), info.Size(), ";")
		}
	}
	return stamp
}

func (g *gate) follow(ctx context.Context, loaded string) {
	poll, periodic := time.Tick(time.Second), time.Tick(10*time.Minute)
	for {
		select {
		case <-ctx.Done():
			return
		case <-periodic: // certificates expire, and clients leave
			g.review()
		case <-poll:
			stamp := g.stamp()
			if stamp == loaded {
				continue
			}
			loaded = stamp
			if err := g.load(); err != nil {
				g.config.Log.Error("keeping the last good certificates and policy", zap.Error(err))
				continue
			}
			g.config.Log.Info("reloaded the certificates and policy")
			g.review()
		}
	}
}

func (g *gate) review() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for id, old := range g.admitted {
		if g.server.GetClient(id) != nil {
			if permissions, _ := g.rules.Load().admit(old.certificates); reflect.DeepEqual(permissions, old.permissions) {
				continue
			}
			g.config.Log.Info("disconnecting a client whose rights have changed", zap.String("node", old.certificates[0].Subject.CommonName))
			_ = g.server.DisconnectClientByID(id) // it fails only if the client has left
		}
		delete(g.admitted, id)
	}
}

// expiry tells of the certificates and lists in force. It reports false for plain text.
func (g *gate) expiry() (pki.Expiry, bool) {
	applied := g.rules.Load()
	if applied == nil {
		return pki.Expiry{}, false
	}
	return applied.credentials.Expiry, true
}
