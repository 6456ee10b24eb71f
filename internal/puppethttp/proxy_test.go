package puppethttp

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"testing"

	"github.com/tautcm/taut/internal/puppethttp/webtest"
)

func TestTheProxyIsChosenByVariablesAndSettings(t *testing.T) {
	const configured = "http://ann:p%2540w@proxy.test:3128"
	unconfigured := settings{"http_proxy_host": "none", "http_proxy_user": "none"}
	for _, c := range []struct {
		name, target        string
		settings, variables settings
		want                string
	}{
		{"configured", "https://a.test", nil, nil, configured},
		{"none", "http://a.test", settings{"http_proxy_host": "none"}, nil, "<nil>"},
		{"no user", "http://a.test", settings{"http_proxy_user": "none"}, nil, "http://proxy.test:3128"},
		{"excepted", "http://localhost", nil, nil, "<nil>"},
		{"no exceptions", "http://localhost", settings{"no_proxy": "none"}, nil, configured},
		{"the variable first", "https://a.test", nil, settings{"http_proxy": "http://bob:x@other.test:1"}, "http://bob:x@other.test:1"},
		{"in capitals", "http://a.test", nil, settings{"HTTP_PROXY": "http://proxy.test:1"}, "http://ann:p%2540w@proxy.test:1"},
		{"no password for another host", "http://a.test", nil, settings{"http_proxy": "http://other.test"}, "http://other.test"},
		{"an empty variable", "http://a.test", nil, settings{"http_proxy": "", "HTTP_PROXY": "http://other.test"}, configured},
		{"no scheme", "http://a.test", nil, settings{"http_proxy": "other.test:1"}, configured},
		{"https_proxy", "https://a.test", nil, settings{"https_proxy": "http://other.test"}, configured},
		{"the variable's exceptions", "http://a.test", nil, settings{"no_proxy": "a.test"}, "<nil>"},
		{"those alone", "http://localhost", nil, settings{"NO_PROXY": ""}, configured},
		{"an unknown kind", "http://a.test", nil, settings{"http_proxy": "ftp://other.test"}, "!http_proxy must start"},
		{"socks", "http://a.test", unconfigured, settings{"http_proxy": "socks5://other.test"}, "socks5://other.test"},
		{"no scheme, alone", "http://a.test", unconfigured, settings{"http_proxy": "other.test:1"}, "http://other.test:1"},
		{"https_proxy, for loopback", "https://127.0.0.2", unconfigured, settings{"https_proxy": "http://other.test"}, "<nil>"},
		{"https_proxy, excepted", "https://a.test", unconfigured, settings{"https_proxy": "http://other.test", "no_proxy": ".test"}, "<nil>"},
		{"https_proxy alone", "https://a.test", unconfigured, settings{"HTTPS_PROXY": "http://other.test"}, "http://other.test"},
		{"https_proxy, for http", "http://a.test", unconfigured, settings{"https_proxy": "http://other.test"}, "<nil>"},
		{"both", "https://a.test", unconfigured, settings{"http_proxy": "http://one.test", "https_proxy": "http://other.test"}, "http://other.test"},
		{"http_proxy, for https", "https://a.test", unconfigured, settings{"http_proxy": "http://one.test", "https_proxy": ""}, "http://one.test"},
		{"in a range", "http://10.1.2.3", nil, settings{"no_proxy": "a.test, 10.0.0.0/8"}, "<nil>"},
		{"in a range of IPv6", "http://[fd00::1]:81", nil, settings{"no_proxy": "fd00::/8"}, "<nil>"},
		{"out of a range", "http://11.1.2.3", nil, settings{"no_proxy": "10.0.0.0/8"}, configured},
		{"a bad port", "http://a.test", settings{"http_proxy_port": "x"}, nil, "!http_proxy_port"},
		{"a URL for a host", "http://a.test", settings{"http_proxy_host": "http://proxy.test"}, nil, "!http_proxy_host"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := settings{
				"http_proxy_host": "proxy.test", "http_proxy_port": "3128", "http_proxy_user": "ann", "http_proxy_password": "p%40w",
				"no_proxy": "localhost, 127.0.0.1",
			}
			maps.Copy(s, c.settings)
			for name, value := range c.variables {
				t.Setenv(name, value)
			}
			target, _ := url.Parse(c.target)
			proxy, err := s.webProxyFor(target)
			got := fmt.Sprint(proxy)
			if err != nil {
				got = "!" + err.Error()
			}
			check(t, c.name, got, c.want)
		})
	}
}

func TestExceptionsMatchTheEndOfAName(t *testing.T) {
	target, _ := url.Parse("https://www.example.test/")
	for list, want := range map[string]bool{
		"www.example.test": true, "example.test": true, ".example.test": true, "ample.test": true, "*.example.test": true, "*": true,
		"www.*": true, "a , EXAMPLE.test": true, "example.test:443": true,
		"example.test:80": false, "www.example": false, "example?test": false, "": false, "a,,b": false, "::1": false,
	} {
		if got := isExcepted(target, list); got != want {
			t.Errorf("%q: got %t", list, got)
		}
	}
}

func TestRequestsPassThroughTheProxy(t *testing.T) {
	authority, proxy := webtest.NewAuthority(t, "CA"), webtest.NewProxy(t, "ann:pw")
	plain := webtest.Serve(t, webtest.Text("plain"))
	secure := authority.Issue(webtest.Loopback()).Serve(authority, webtest.GreetNode)
	s := nodeSettings(authority.SSLDir("node"))
	maps.Copy(s, settings{"http_proxy_host": proxy.Host, "http_proxy_port": proxy.Port, "http_proxy_user": "ann", "http_proxy_password": "pw"})
	check(t, "http", get(t, clientWith(s), plain), "plain")
	check(t, "https", get(t, clientWith(s), secure), "node")
	check(t, "a service", askService(t, clientWith(s), secure), "node")
	check(t, "the proxy's log", proxy.Methods(), "GET CONNECT CONNECT")

	s["http_proxy_password"] = "wrong"
	check(t, "http, refused", get(t, clientWith(s), plain), "!407")
	check(t, "https, refused", get(t, clientWith(s), secure), "!the proxy 127.0.0.1:"+proxy.Port+" answered 407")
}

func TestHTTPSProxyServesSourcesButNotPuppetsServices(t *testing.T) {
	proxy := webtest.NewProxy(t, "")
	t.Setenv("https_proxy", "http://"+proxy.Host+":"+proxy.Port)
	// This proxy refuses to lead beyond loopback.
	check(t, "a source", get(t, clientWith(nil), "https://0.0.0.0:"+proxy.Port), "!answered 502")
	chosen, err := settings{}.proxyFor(&url.URL{Scheme: "https", Host: "puppetdb.test"})
	if chosen != nil || err != nil {
		t.Errorf("a service: got %v, %v", chosen, err)
	}
}

func TestAProxyMaySpeakTLS(t *testing.T) {
	authority, proxy := webtest.NewAuthority(t, "CA"), webtest.NewProxy(t, "")
	plain := webtest.Serve(t, webtest.Text("plain"))
	secure := authority.Issue(webtest.Loopback()).Serve(authority, webtest.GreetNode)
	client := clientWith(nodeSettings(authority.SSLDir("node")))
	front := authority.Issue(webtest.Named("localhost")).Serve(authority, func(w http.ResponseWriter, r *http.Request) {
		if len(r.TLS.PeerCertificates) > 0 {
			t.Error("the proxy was shown the node's certificate")
		}
		proxy.ServeHTTP(w, r)
	})
	t.Setenv("http_proxy", webtest.OtherHost(front))
	check(t, "http", get(t, client, plain), "plain")
	check(t, "https", get(t, client, secure), "node")
	check(t, "the proxy's log", proxy.Methods(), "GET CONNECT")

	t.Setenv("http_proxy", front)
	check(t, "under another name", get(t, client, secure), "!not trusted")
}
