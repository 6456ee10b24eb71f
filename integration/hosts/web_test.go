package hosts

import (
	"compress/gzip"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/puppethttp/webtest"
	"github.com/tautcm/taut/internal/testenv"
)

// withoutWebVariables starts taut with none of the variables that outrank its settings and the system's store.
func withoutWebVariables(args ...string) []string {
	var unset []string
	for _, name := range []string{"http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY", "no_proxy", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"} {
		unset = append(unset, "-u", name)
	}
	return append(append(unset, harness.Taut), args...)
}

func runOnTheWeb(t *testing.T, s harness.Scratch, conf string) *harness.Process {
	harness.WriteFile(t, s.Path("puppet.conf"), conf)
	args := withoutWebVariables("run", "--vardir", s.Vardir, "--settle", "20ms", "--config", s.Path("puppet.conf"), s.Manifest)
	return harness.Start(t, s.Vardir, exec.Command("env", args...))
}

func proxySettings(proxy *webtest.Proxy, password string) string {
	return fmt.Sprintf("[main]\nno_proxy = none\nhttp_proxy_host = %s\nhttp_proxy_port = %s\nhttp_proxy_user = ann\nhttp_proxy_password = %s\n",
		proxy.Host, proxy.Port, password)
}

func wantNoSecret(t *testing.T, daemon *harness.Process, ref string) {
	t.Helper()
	shown := daemon.Log()
	for _, command := range [][]string{{"status"}, {"status", "--json"}, {"events", "--follow=false", "--last", "1000", "--json"}, {"why", ref}} {
		shown += daemon.Ask(command...).String()
	}
	if strings.Contains(shown, "hunter2") {
		t.Errorf("a secret is shown:\n%s", shown)
	}
}

func TestTheDaemonFollowsItsProxySettings(t *testing.T) {
	t.Parallel()
	for name, attributes := range map[string]string{"native": "", "left to Puppet": "staging_location => $dir,"} {
		t.Run(name, func(t *testing.T) {
			if attributes != "" {
				testenv.Programs(t, "puppet")
			}
			t.Parallel()
			proxy := webtest.NewProxy(t, "ann:right-hunter2")
			source := strings.Replace(webtest.Serve(t, webtest.Text("text")), "//", "//bob:hunter2@", 1) + "/a?token=hunter2"
			s := harness.NewScratch(t, fmt.Sprintf(`file { "${dir}/out": %s source => '%s' }`, attributes, source))
			daemon := runOnTheWeb(t, s, proxySettings(proxy, "wrong-hunter2"))
			daemon.WaitForFault("/a")
			wantNoSecret(t, daemon, s.Path("out"))

			harness.WriteFile(t, s.Path("puppet.conf"), proxySettings(proxy, "right-hunter2"))
			daemon.WaitForLog("following the changes")
			daemon.Ask("retry")
			harness.WaitForContent(t, s.Path("out"), "text")
			daemon.WaitUntilHealthy()
			if !strings.Contains(proxy.Methods(), "GET") {
				t.Errorf("the proxy passed on %q", proxy.Methods())
			}
			wantNoSecret(t, daemon, s.Path("out"))

			harness.WriteFile(t, s.Path("puppet.conf"), proxySettings(proxy, "right-hunter2")+"localcacert = /other.pem\n")
			daemon.WaitForLog("has changed localcacert; restart taut")
		})
	}
}

func TestANodeThatIsGivenNoNameFindsItsCertificate(t *testing.T) {
	t.Parallel()
	authority := webtest.NewAuthority(t, "Puppet CA")
	source := authority.Issue(webtest.Loopback()).Serve(authority, webtest.GreetNode)
	s := harness.NewScratch(t, `file { "${dir}/out": source => '`+source+`' }`)
	harness.WriteFile(t, s.Path("puppet.conf"), "[main]\nnode_name_value = other\nssldir = "+authority.SSLDir("web1.example.test"))
	harness.WriteFile(t, s.Path("facts.json"), `{"networking": {"fqdn": "web1.example.test"}}`)
	harness.Must(t, "env", withoutWebVariables("apply", "--vardir", s.Vardir, "--config", s.Path("puppet.conf"), "--facts", s.Path("facts.json"), s.Manifest)...)
	harness.WantContent(t, s.Path("out"), "web1.example.test")
}

func TestACollectedFragmentGainsNothingFromTheNodesCertificate(t *testing.T) {
	fleet := harness.NewFleet(t)
	authority := webtest.NewAuthority(t, "Puppet CA")
	identity := authority.Issue(webtest.Loopback())
	private, public := identity.Serve(authority, webtest.GreetNode), identity.Serve(nil, webtest.Text("public\n"))
	fragment := func(title, source string) string {
		return fmt.Sprintf("concat_fragment { '%s': target => 'pool', source => '%s' }\n", title, source)
	}
	fleet.Broker()
	harness.WriteFile(t, fleet.Path("puppet.conf"), "[main]\nssldir = "+authority.SSLDir("collector"))
	fleet.Write("collector", harness.Pool("")+fragment("own", private))
	collector := harness.StartDaemon(t, fleet.Path("vardir"),
		append(fleet.Input("collector", "production"), "--bus", fleet.URL, "--config", fleet.Path("puppet.conf"))...)
	fleet.WaitForPool("collector", "collector")
	fleet.Node("exporter", "production", "@@"+fragment("a", public)+"@@"+fragment("b", private))
	fleet.WaitForPool("collector", "public\ncollector")
	collector.WaitForFault("presents none for another node's export")
}

func TestEachSystemsStoreIsReadAgain(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	s := harness.NewScratch(t, "")
	daemon := runOnTheWeb(t, s, "")
	for i, place := range []string{
		"/etc/ssl/certs/ca-certificates.crt",
		"/etc/ssl/certs/0123abcd.0",
		"/etc/pki/tls/certs/ca-bundle.crt",
		"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
		"/etc/ssl/ca-bundle.pem",
		"/opt/puppetlabs/puppet/ssl/cert.pem",
	} {
		authority, out := webtest.NewAuthority(t, place), fmt.Sprint("out", i)
		source := authority.Issue(webtest.Loopback()).Serve(nil, webtest.Text(place))
		if err := os.MkdirAll(filepath.Dir(place), 0o755); err != nil {
			t.Fatal(err)
		}
		s.Edit(fmt.Sprintf(`file { '%s': content => '%s' } -> file { "${dir}/%s": source => '%s' }`, place, authority.PEM(), out, source))
		harness.WaitForContent(t, s.Path(out), place)
		daemon.Wait()
	}
}

func TestADownloadCannotFillTheDisk(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	server := webtest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/huge" {
			w.Header().Set("Content-Length", "1000000000")
			_, _ = w.Write(make([]byte, 1<<20))
			return
		}
		w.Header().Set("Content-Encoding", "gzip")
		packer := gzip.NewWriter(w)
		for zeros := make([]byte, 1<<20); r.Method == http.MethodGet && r.Context().Err() == nil; {
			_, _ = packer.Write(zeros)
		}
	})
	harness.Shell(t, "mkdir /srv/small; mount -t tmpfs -o size=8m tmpfs /srv/small; echo old >/srv/small/f")
	for _, c := range []struct{ path, attributes, want string }{
		{"/huge", "", "has 1000000000 bytes"},
		{"/endless", "", "nine tenths of the free space"},
		{"/endless", "checksum_value => '" + strings.Repeat("0", 64) + "'", "nine tenths of the free space"},
	} {
		s := harness.NewScratch(t, fmt.Sprintf("file { '/srv/small/f': source => '%s', %s }", server+c.path, c.attributes))
		result := harness.Run(t, "env", withoutWebVariables(append([]string{"apply", s.Manifest}, s.Offline()...)...)...)
		harness.WantMatch(t, result.String(), c.want)
		harness.WantMatch(t, harness.Shell(t, "cd /srv/small; ls -A; cat f"), `\Af\nold\s*\z`)
	}
}

func TestContentInAReplyToHeadIsNotLogged(t *testing.T) {
	t.Parallel()
	authority := webtest.NewAuthority(t, "Puppet CA")
	source := authority.Issue(webtest.Loopback()).Serve(nil, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = fmt.Fprint(conn, "HTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\nhunter2")
	})
	s := harness.NewScratch(t, `file { "${dir}/out": source => '`+source+`', show_diff => false }`)
	daemon := runOnTheWeb(t, s, "[main]\nssldir = "+authority.SSLDir("node"))
	harness.WaitForContent(t, s.Path("out"), "hunter2")
	wantNoSecret(t, daemon, s.Path("out"))
}
