// Package webtest gives tests their own authorities, servers and proxies, all on loopback.
package webtest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tautcm/taut/internal/testenv"
)

// An Identity is a certificate with its key.
type Identity struct {
	tb          testing.TB
	Certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// NewAuthority makes one that signs itself.
func NewAuthority(tb testing.TB, name string) *Identity {
	return (&Identity{tb: tb}).Issue(AuthorityNamed(name))
}

// AuthorityNamed is the template of an authority.
func AuthorityNamed(name string) x509.Certificate {
	return x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
	}
}

// Named is the template of a certificate that has only a common name.
func Named(name string) x509.Certificate {
	return x509.Certificate{Subject: pkix.Name{CommonName: name}}
}

// Loopback is the template of a server's certificate.
func Loopback() x509.Certificate {
	return x509.Certificate{Subject: pkix.Name{CommonName: "server"}, DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
}

func (i *Identity) must(err error) {
	i.tb.Helper()
	if err != nil {
		i.tb.Fatal(err)
	}
}

// Issue signs a template for a new key.
func (i *Identity) Issue(template x509.Certificate) *Identity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	i.must(err)
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	issuer, signer := i.Certificate, i.key
	if issuer == nil {
		issuer, signer = &template, key
	}
	der, err := x509.CreateCertificate(rand.Reader, &template, issuer, key.Public(), signer)
	i.must(err)
	certificate, err := x509.ParseCertificate(der)
	i.must(err)
	return &Identity{i.tb, certificate, key}
}

func armour(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

// PEM is the certificate as a file holds it.
func (i *Identity) PEM() string { return armour("CERTIFICATE", i.Certificate.Raw) }

// KeyPEM is the key as a file holds it.
func (i *Identity) KeyPEM() string {
	der, err := x509.MarshalPKCS8PrivateKey(i.key)
	i.must(err)
	return armour("PRIVATE KEY", der)
}

// SSLDir makes the ssldir of a node of that name, whose revocation list has those given.
func (i *Identity) SSLDir(certname string, revoked ...*Identity) string {
	template := &x509.RevocationList{Number: big.NewInt(1)}
	for _, one := range revoked {
		entry := x509.RevocationListEntry{SerialNumber: one.Certificate.SerialNumber, RevocationTime: time.Now()}
		template.RevokedCertificateEntries = append(template.RevokedCertificateEntries, entry)
	}
	list, err := x509.CreateRevocationList(rand.Reader, template, i.Certificate, i.key)
	i.must(err)
	node := i.Issue(Named(certname))
	return testenv.WriteFiles(i.tb, i.tb.TempDir(), map[string]string{
		"certs/ca.pem":                      i.PEM(),
		"certs/" + certname + ".pem":        node.PEM(),
		"private_keys/" + certname + ".pem": node.KeyPEM(),
		"crl.pem":                           armour("X509 CRL", list),
	})
}

// Serve starts an https server, and returns its address. With an authority for clients, it asks each for
// a certificate, and lets one that has none go on.
func (i *Identity) Serve(clients *Identity, handler http.HandlerFunc) string {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{i.Certificate.Raw}, PrivateKey: i.key}}}
	if clients != nil {
		server.TLS.ClientAuth, server.TLS.ClientCAs = tls.VerifyClientCertIfGiven, x509.NewCertPool()
		server.TLS.ClientCAs.AddCert(clients.Certificate)
	}
	server.StartTLS()
	i.tb.Cleanup(server.Close)
	return server.URL
}

// Serve starts an http server, and returns its address.
func Serve(tb testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	tb.Cleanup(server.Close)
	return server.URL
}

// OtherHost gives a server's address under another host name.
func OtherHost(address string) string { return strings.Replace(address, "127.0.0.1", "localhost", 1) }

// Text answers every request alike.
func Text(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

// GreetNode answers with the name in the client's certificate, and hides from a client that has none.
func GreetNode(w http.ResponseWriter, r *http.Request) {
	if len(r.TLS.PeerCertificates) == 0 {
		http.NotFound(w, r)
		return
	}
	_, _ = io.WriteString(w, r.TLS.PeerCertificates[0].Subject.CommonName)
}

// A Proxy passes requests and tunnels on to servers on loopback.
type Proxy struct {
	Host, Port  string
	credentials string

	mu      sync.Mutex
	methods []string
}

// NewProxy demands the credentials, as user:password, unless they are empty.
func NewProxy(tb testing.TB, credentials string) *Proxy {
	p := &Proxy{credentials: credentials}
	p.Host, p.Port, _ = net.SplitHostPort(strings.TrimPrefix(Serve(tb, p.ServeHTTP), "http://"))
	return p
}

// Methods lists those of the requests that it has passed on.
func (p *Proxy) Methods() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return strings.Join(p.methods, " ")
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	given := http.Request{Header: http.Header{"Authorization": r.Header["Proxy-Authorization"]}}
	if user, password, _ := given.BasicAuth(); p.credentials != "" && user+":"+password != p.credentials {
		w.WriteHeader(http.StatusProxyAuthRequired)
		return
	}
	if host := r.URL.Hostname(); host != "127.0.0.1" && host != "localhost" {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	p.mu.Lock()
	p.methods = append(p.methods, r.Method)
	p.mu.Unlock()
	if r.Method == http.MethodConnect {
		tunnel(w, r.Host)
		return
	}
	forwarder := httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, Transport: &http.Transport{DisableKeepAlives: true}}
	forwarder.ServeHTTP(w, r)
}

func tunnel(w http.ResponseWriter, address string) {
	server, err := net.Dial("tcp", address)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer server.Close()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}
