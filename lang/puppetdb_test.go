package lang

import (
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"math/big"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
)

// These tests use a stand-in server for what a real PuppetDB cannot be made to do on cue.
// The integration tests compare with the real one.

const peersCode = `notify { puppetdb_query('nodes[certname] {}').map |$row| { $row['certname'] }: }`

func startStandInDB(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	t.Helper()
	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server
}

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// dbCompiler trusts the server's certificate, which signs itself, and uses it as the node's own too.
func dbCompiler(t *testing.T, server *httptest.Server, conf string, revoked ...*big.Int) *Compiler {
	t.Helper()
	identity := server.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(identity.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.RevocationList{Number: big.NewInt(1)}
	for _, serial := range revoked {
		entry := x509.RevocationListEntry{SerialNumber: serial, RevocationTime: server.Certificate().NotBefore}
		template.RevokedCertificateEntries = append(template.RevokedCertificateEntries, entry)
	}
	issuer := *server.Certificate()
	issuer.KeyUsage |= x509.KeyUsageCRLSign
	list, err := x509.CreateRevocationList(rand.Reader, template, &issuer, identity.PrivateKey.(crypto.Signer))
	if err != nil {
		t.Fatal(err)
	}
	armour := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	dir := testenv.WriteFiles(t, t.TempDir(), map[string]string{
		"puppetdb.conf": conf,
		"cert.pem":      armour("CERTIFICATE", identity.Certificate[0]),
		"key.pem":       armour("PRIVATE KEY", key),
		"crl.pem":       armour("X509 CRL", list),
	})
	options := program{"site": peersCode}.options(t)
	options.Settings = map[string]string{
		"confdir":     dir,
		"localcacert": filepath.Join(dir, "cert.pem"),
		"hostcert":    filepath.Join(dir, "cert.pem"),
		"hostprivkey": filepath.Join(dir, "key.pem"),
		"hostcrl":     filepath.Join(dir, "crl.pem"),
	}
	compiler := NewCompiler(options)
	t.Cleanup(compiler.Close)
	return compiler
}

func wantPeer(t *testing.T, compiler *Compiler, request Request, name string) {
	t.Helper()
	result, err := compiler.Compile(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	wantResources(t, result, "Notify", "Notify["+name+"]")
}

func TestPuppetDBIsAskedAgainOnlyWithTheFacts(t *testing.T) {
	var asked atomic.Int32
	server := startStandInDB(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `[{"certname": "db%d"}]`, asked.Add(1))
	})
	compiler := dbCompiler(t, server, "[main]\nserver_urls = "+server.URL)
	wantPeer(t, compiler, Request{}, "db1")
	wantPeer(t, compiler, Request{}, "db1")
	wantPeer(t, compiler, Request{GatherFacts: true}, "db2")

	server.Close()
	_, err := compiler.Compile(t.Context(), Request{GatherFacts: true})
	mentions(t, err, "site.pp:1", server.URL)
}

func TestPuppetDBFailsOverInAnUntidyFile(t *testing.T) {
	starting := startStandInDB(t, answering(http.StatusServiceUnavailable, "starting"))
	working := startStandInDB(t, answering(http.StatusOK, `[{"certname": "db1"}]`))
	conf := "\ufeff; ours\r\n[main] \r\n  server_urls=" + starting.URL + "/ , " + working.URL + " \r\nsoft_write_failure = true\r\n"
	wantPeer(t, dbCompiler(t, working, conf), Request{}, "db1")
}

func TestPuppetDBFailureIsNeverAnEmptyAnswer(t *testing.T) {
	for name, test := range map[string]struct {
		handler http.HandlerFunc
		wanted  string
	}{
		"an error":   {answering(http.StatusInternalServerError, "[]"), "500"},
		"forbidden":  {answering(http.StatusForbidden, "not on the allow list"), "not on the allow list"},
		"cut short":  {answering(http.StatusOK, `[{"certname": "db1"},`), "PuppetDB's answer"},
		"no body":    {answering(http.StatusOK, ""), "PuppetDB's answer"},
		"a redirect": {http.RedirectHandler("/elsewhere", http.StatusTemporaryRedirect).ServeHTTP, "307"},
	} {
		t.Run(name, func(t *testing.T) {
			server := startStandInDB(t, test.handler)
			_, err := dbCompiler(t, server, "[main]\nserver_urls = "+server.URL).Compile(t.Context(), Request{})
			mentions(t, err, test.wanted)
		})
	}
}

func TestPuppetDBWithARevokedCertificateIsRefused(t *testing.T) {
	server := startStandInDB(t, answering(http.StatusOK, "[]"))
	compiler := dbCompiler(t, server, "[main]\nserver_urls = "+server.URL, server.Certificate().SerialNumber)
	_, err := compiler.Compile(t.Context(), Request{})
	mentions(t, err, "is revoked")
}

func TestPuppetDBConfIsChecked(t *testing.T) {
	server := startStandInDB(t, answering(http.StatusOK, "[]"))
	for conf, wanted := range map[string]string{
		"[main]\nserver = localhost\n":                 "names no server",
		"server_urls = " + server.URL:                  "puppetdb.conf:1",
		"[main]\nserver_urls = http://127.0.0.1:1":     "puppetdb.conf:2",
		"[main]\nserver_urls = " + server.URL + "/pdb": "https://HOST:PORT",
		"[main]\nserver_url_timeout = soon":            "number of seconds",
	} {
		_, err := dbCompiler(t, server, conf).Compile(t.Context(), Request{})
		mentions(t, err, wanted)
	}
}

func TestPuppetDBQueryIsRefusedByNameWithNoPuppetDB(t *testing.T) {
	program{"site": peersCode}.fails(t, "puppetdb_query", "puppetdb.conf")
}

func TestSiteMayDefinePuppetDBQuery(t *testing.T) {
	own := `function puppetdb_query($query) { [{ 'certname' => 'own' }] } `
	wantResources(t, program{"site": own + peersCode}.compile(t, Request{}), "Notify", "Notify[own]")
}
