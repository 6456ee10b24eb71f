package puppethttp

import (
	"fmt"
	"maps"
	"net/url"
	"testing"

	"github.com/tautcm/taut/internal/puppethttp/webtest"
)

func TestTheProxyIsChosenAsPuppetChoosesIt(t *testing.T) {
	const configured = "http://ann:p%2540w@proxy.test:3128"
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
		{"socks", "http://a.test", nil, settings{"http_proxy": "socks5://other.test"}, "!http_proxy must start"},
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
			proxy, err := s.proxyFor(target)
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
