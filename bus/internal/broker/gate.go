package broker

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"go.uber.org/zap"

	"github.com/tautcm/taut/bus/internal/pki"
	"github.com/tautcm/taut/bus/internal/record"
	"github.com/tautcm/taut/bus/internal/sameuser"
)

// OwnerClient is the name under which a command connects through the daemon's control socket. Its user
// owns the store, and so is an admin whatever the policy says.
const OwnerClient = "taut broker owner"

// A gate decides who connects and what each may do. It follows changes to the certificates, the
// revocation list and the policy, and puts out those whom they affect.
type gate struct {
	config Config
	server *server.Server
	rules  atomic.Pointer[rules]
	// onRevokedPeer must restart the server.
	onRevokedPeer func(error)
	// relays lead to the peers of a cluster that speaks plain text.
	relays []*relay

	mu       sync.Mutex
	admitted map[uint64]admission
	// peerChains are the certificates of the peers that have been let in.
	peerChains [][]*x509.Certificate
}

type rules struct {
	credentials *pki.Credentials
	policy      *policy
}

// An applicant is a client of a broker that has TLS.
type applicant struct {
	name string
	// certificates is nil for the daemon in which the broker runs.
	certificates []*x509.Certificate
}

type admission struct {
	applicant
	permissions *server.Permissions
}

// configure sets up how the server meets its clients.
func (g *gate) configure(options *server.Options) error {
	switch {
	case g.config.secure():
		options.TLSConfig = g.clientTLS()
		return g.load()
	case g.config.PolicyFile != "":
		return errors.New("a policy needs --ssldir: nodes are known by their certificates")
	}
	options.ClientAdvertise = sameuser.Mark
	return nil
}

// load reads the certificates and the policy. If one is bad its last good state stays in force, and the
// other still takes effect: a typo in the policy must not hold up a revocation.
func (g *gate) load() error {
	credentials, credentialsErr := g.config.Identity.Load()
	p, policyErr := g.loadPolicy()
	last := g.rules.Load()
	if last == nil {
		if err := cmp.Or(credentialsErr, policyErr); err != nil {
			return err
		}
		last = &rules{}
	}
	g.rules.Store(&rules{cmp.Or(credentials, last.credentials), cmp.Or(p, last.policy)})
	return errors.Join(credentialsErr, policyErr)
}

func (g *gate) loadPolicy() (*policy, error) {
	if g.config.PolicyFile == "" {
		return nil, fmt.Errorf("a broker with TLS needs a policy, which says what each node may publish and read: make one with "+
			"`taut bus policy --vardir %s --certname %s >policy.yaml`, check it, and give it as --policy (to `taut run`, as --bus-policy)",
			filepath.Dir(g.config.StoreDir), g.config.Identity.Name)
	}
	return loadPolicy(g.config.PolicyFile)
}

func (r *rules) admit(client applicant) (*server.Permissions, error) {
	if client.certificates == nil {
		return r.policy.hostPermissions(client.name), nil
	}
	if err := r.credentials.Verify(client.certificates, x509.ExtKeyUsageClientAuth); err != nil {
		return nil, err
	}
	return r.policy.permissions(client.name)
}

// Check implements server.Authentication.
func (g *gate) Check(client server.ClientAuthentication) bool {
	user, account, err := g.identify(client)
	if err != nil {
		if !errors.Is(err, sameuser.ErrClosed) {
			g.config.Log.Warn("refused a client", zap.Stringer("from", client.RemoteAddress()), zap.Error(err))
		}
		return false
	}
	if user.Account, err = g.server.LookupAccount(account); err != nil {
		return false
	}
	client.RegisterUser(user)
	return true
}

// identify gives a client's rights, and the account in which it has them.
func (g *gate) identify(client server.ClientAuthentication) (user *server.User, account string, err error) {
	remote, state := client.RemoteAddress(), client.GetTLSConnectionState()
	inProcess := remote != nil && remote.Network() == "pipe"
	var who applicant
	switch {
	case inProcess && client.GetOpts().Name == setupClient:
		return &server.User{}, storeAccount, nil
	case !g.config.secure():
		if !inProcess && !g.config.Insecure {
			err = sameuser.Check(g.server.Addr(), remote)
		}
		return &server.User{Permissions: adminPermissions(record.Any)}, nodesAccount, err
	case inProcess && client.GetOpts().Name == OwnerClient:
		return &server.User{Permissions: adminPermissions(record.Any)}, nodesAccount, nil
	case inProcess:
		who.name = client.GetOpts().Name
	case state == nil || len(state.PeerCertificates) == 0:
		return nil, "", errors.New("no certificate was shown")
	default:
		who = applicant{state.PeerCertificates[0].Subject.CommonName, state.PeerCertificates}
	}
	permissions, err := g.admit(client.GetID(), who)
	return &server.User{Username: who.name, Permissions: permissions}, nodesAccount, err
}

func (g *gate) admit(id uint64, client applicant) (*server.Permissions, error) {
	for {
		applied := g.rules.Load()
		permissions, err := applied.admit(client)
		if err != nil {
			return nil, err
		}
		g.mu.Lock()
		g.admitted[id] = admission{client, permissions}
		g.mu.Unlock()
		// A review that ran meanwhile did not see this client.
		if g.rules.Load() == applied {
			return permissions, nil
		}
	}
}

// isLimited reports whether the limits on one node's load apply to a name. They do not to an admin, which is
// what every client is in plain text.
func (g *gate) isLimited(name string) bool {
	applied := g.rules.Load()
	return applied != nil && !matchesAny(applied.policy.Admins, name)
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
				g.config.Log.Error("keeping the last good state of what cannot be read", zap.Error(err))
			} else {
				g.config.Log.Info("reloaded the certificates and policy")
			}
			g.review()
			if err := g.takeRevokedPeer(); err != nil {
				g.onRevokedPeer(err)
			}
		}
	}
}

func (g *gate) review() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for id, old := range g.admitted {
		if g.server.GetClient(id) != nil {
			if permissions, _ := g.rules.Load().admit(old.applicant); reflect.DeepEqual(permissions, old.permissions) {
				continue
			}
			g.config.Log.Info("disconnecting a client whose rights have changed", zap.String("node", old.name))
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
