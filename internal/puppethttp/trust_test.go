package puppethttp

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/puppetconf"
	"github.com/tautcm/taut/internal/puppethttp/webtest"
	"github.com/tautcm/taut/internal/testenv"
)

func askService(t *testing.T, client *Client, address string) string {
	t.Helper()
	transport, err := client.ServiceTransport(true)
	if err != nil {
		return "!" + err.Error()
	}
	response, err := (&http.Client{Transport: transport}).Get(address)
	if err != nil {
		return "!" + err.Error()
	}
	defer response.Body.Close()
	content, _ := io.ReadAll(response.Body)
	return string(content)
}

func TestEachRequestSeesTheAuthoritiesAsTheyAreThen(t *testing.T) {
	authority, dir := webtest.NewAuthority(t, "CA"), t.TempDir()
	server := authority.Issue(webtest.Loopback()).Serve(nil, webtest.Text("text"))
	t.Setenv("SSL_CERT_FILE", dir+"/bundle")
	t.Setenv("SSL_CERT_DIR", dir+"/none:"+dir+"/certs")
	client := clientWith(settings{"localcacert": dir + "/ca.pem", "ssl_trust_store": dir + "/store"})
	untidy := "\uFEFF" + strings.ReplaceAll(authority.PEM(), "\n", "\r\n")
	for file, want := range map[string]string{
		"bundle": "text", "ca.pem": "text", "store": "text", "certs/0123abcd.0": "text", "certs/localhost.crt": "!unknown authority",
	} {
		testenv.WriteFiles(t, dir, map[string]string{file: untidy})
		check(t, file, get(t, client, server), want)
		if err := os.Remove(filepath.Join(dir, file)); err != nil {
			t.Fatal(err)
		}
		check(t, "without "+file, get(t, client, server), "!unknown authority")
	}
	testenv.WriteFiles(t, dir, map[string]string{"store": string(authority.Certificate.Raw)})
	check(t, "DER", get(t, client, server), "!ssl_trust_store could not be used: "+dir+"/store holds no PEM certificate")
}

func TestAServerMustHaveItsName(t *testing.T) {
	authority := webtest.NewAuthority(t, "CA")
	confining := webtest.AuthorityNamed("confined")
	confining.PermittedDNSDomains = []string{"example.test"}
	confined := authority.Issue(confining)
	s := nodeSettings(authority.SSLDir("node"))
	s["ssl_trust_store"] = testenv.WriteFiles(t, t.TempDir(), map[string]string{"store": confined.PEM()}) + "/store"

	otherNames, forClients, forMail := webtest.Named("localhost"), webtest.Loopback(), webtest.Loopback()
	otherNames.DNSNames = []string{"other.test"}
	forClients.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	forMail.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageEmailProtection}
	for _, c := range []struct {
		name   string
		server *webtest.Identity
		want   string
	}{
		{"only a common name", authority.Issue(webtest.Named("localhost")), "text"},
		{"another common name", authority.Issue(webtest.Named("other.test")), "!not trusted"},
		{"other alternative names", authority.Issue(otherNames), "!not trusted"},
		{"a confined authority", confined.Issue(webtest.Named("localhost")), "!not trusted"},
		{"a client's", authority.Issue(forClients), "text"},
		{"one for mail", authority.Issue(forMail), "!not trusted"},
	} {
		check(t, c.name, get(t, clientWith(s), webtest.OtherHost(c.server.Serve(nil, webtest.Text("text")))), c.want)
	}
}

func TestTheNodePresentsItsCertificate(t *testing.T) {
	root := webtest.NewAuthority(t, "root")
	ssldir := root.Issue(webtest.AuthorityNamed("Puppet CA")).SSLDir("node")
	s := nodeSettings(ssldir)
	s["ssl_trust_store"] = testenv.WriteFiles(t, t.TempDir(), map[string]string{"store": root.PEM()}) + "/store"
	s["hostcert"] = ssldir + "/certs/" + puppetconf.UnknownCertname + ".pem"
	client := New(Options{Settings: s, Certname: func() (string, error) { return "node", nil }})
	asking := root.Issue(webtest.Loopback()).Serve(root, webtest.GreetNode)
	public := root.Issue(webtest.Loopback()).Serve(nil, webtest.Text("text"))
	check(t, "to a server that knows only the root", get(t, client, asking), "node")

	testenv.WriteFiles(t, ssldir, map[string]string{"private_keys/node.pem": root.KeyPEM()})
	check(t, "with the wrong key", get(t, client, asking), "!does not match")
	check(t, "where none is asked for", get(t, client, public), "text")
	if err := os.Remove(ssldir + "/certs/node.pem"); err != nil {
		t.Fatal(err)
	}
	check(t, "with none", get(t, client, asking), "!404")
}

func TestOnlyAServiceIsHeldToPuppetsAuthorityAndItsList(t *testing.T) {
	authority, other := webtest.NewAuthority(t, "CA"), webtest.NewAuthority(t, "other")
	revoked := authority.Issue(webtest.Loopback())
	s := nodeSettings(authority.SSLDir("node", revoked))
	s["ssl_trust_store"] = testenv.WriteFiles(t, t.TempDir(), map[string]string{"store": other.PEM()}) + "/store"
	server := revoked.Serve(nil, webtest.Text("text"))
	for depth, want := range map[string]string{"chain": "!revoked", "leaf": "!revoked", "false": "text"} {
		s["certificate_revocation"] = depth
		check(t, depth, askService(t, clientWith(s), server), want)
		check(t, depth+", on the web", get(t, clientWith(s), server), "text")
	}
	check(t, "another authority", askService(t, clientWith(s), other.Issue(webtest.Loopback()).Serve(nil, webtest.Text(""))), "!unknown authority")
}

func TestCiphersAreHonouredOrRefused(t *testing.T) {
	for text, want := range map[string]string{
		"DHE-RSA-AES128-GCM-SHA256:ECDHE-RSA-AES256-GCM-SHA384": "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
		"HIGH":                      "!has HIGH",
		"AES128-SHA:!AES256-SHA":    "!has !AES256-SHA",
		"DHE-RSA-AES128-GCM-SHA256": "!has none",
	} {
		config, err := settings{"ciphers": text}.tlsConfig("", security{})
		if err != nil {
			check(t, text, "!"+err.Error(), want)
			continue
		}
		var names []string
		for _, suite := range config.CipherSuites {
			names = append(names, tls.CipherSuiteName(suite))
		}
		check(t, text, strings.Join(names, " "), want)
	}
	if _, err := settings(puppetconf.WithDefaults(7, nil)).ciphers(); err != nil {
		t.Errorf("the default: %v", err)
	}
}
