package puppethttp

import (
	"io"
	"net/http"
	"os"
	"testing"

	"github.com/tautcm/taut/internal/puppethttp/webtest"
	"github.com/tautcm/taut/internal/testenv"
)

// keepingClient keeps its connections for longer than any test takes.
func keepingClient(ssldir string) *Client {
	s := nodeSettings(ssldir)
	s["http_keepalive_timeout"] = "1h"
	return clientWith(s)
}

func TestRequestsShareAConnection(t *testing.T) {
	authority := webtest.NewAuthority(t, "CA")
	ssldir := authority.SSLDir("node")
	server := authority.Issue(webtest.Loopback()).Serve(authority, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.RemoteAddr)
	})
	client := keepingClient(ssldir)
	first := get(t, client, server+"/a")
	check(t, "the next request", get(t, client, server+"/b"), first)

	s := nodeSettings(ssldir)
	s["http_keepalive_timeout"] = "0"
	client.Configure(s)
	second, third := get(t, client, server), get(t, client, server)
	if second == first || third == second {
		t.Errorf("with no timeout, requests came from %s, %s and %s", first, second, third)
	}
}

func TestAKeptConnectionDoesNotOutliveWhatItWasMadeWith(t *testing.T) {
	authority := webtest.NewAuthority(t, "CA")
	ssldir := authority.SSLDir("node")
	server := authority.Issue(webtest.Loopback()).Serve(authority, webtest.GreetNode)
	client := keepingClient(ssldir)
	check(t, "at first", get(t, client, server), "node")

	address, _ := ParseAddress(server)
	response, err := client.Fetch(t.Context(), Request{Method: http.MethodHead, Address: address, Anonymous: true})
	if err != nil {
		t.Fatal(err)
	}
	_ = response.Body.Close()
	check(t, "for another node", response.Status(), "404 Not Found")

	if err := os.Remove(ssldir + "/certs/node.pem"); err != nil {
		t.Fatal(err)
	}
	check(t, "with no certificate", get(t, client, server), "!404")

	renewed := authority.Issue(webtest.Named("renewed"))
	testenv.WriteFiles(t, ssldir, map[string]string{"certs/node.pem": renewed.PEM(), "private_keys/node.pem": renewed.KeyPEM()})
	check(t, "with a new one", get(t, client, server), "renewed")

	testenv.WriteFiles(t, ssldir, map[string]string{"certs/ca.pem": webtest.NewAuthority(t, "another authority").PEM()})
	check(t, "with another authority", get(t, client, server), "!unknown authority")
}

func TestARequestThatFailsOnAKeptConnectionGetsANewOne(t *testing.T) {
	authority := webtest.NewAuthority(t, "CA")
	server := authority.Issue(webtest.Loopback()).Serve(nil, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/careless" {
			_, _ = io.WriteString(w, "text")
			return
		}
		conn, buffered, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
		_, _ = http.ReadRequest(buffered.Reader)
		_, _ = io.WriteString(conn, "late content\n")
	})
	client := keepingClient(authority.SSLDir("node"))
	check(t, "the first", get(t, client, server+"/careless"), "")
	check(t, "the next", get(t, client, server), "text")
}
