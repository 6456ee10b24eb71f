package integration

import (
	"cmp"
	"context"
	"flag"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/internal/testenv"
)

var screenshot = flag.String("screenshot", "", "write a picture of the page on a large node to this `file`")

// site returns the address of a daemon that was started with --http.
func (p *process) site() string {
	p.waitForLog("serving http://")
	return regexp.MustCompile(`http://[0-9.:]+`).FindString(p.log())
}

// fetch returns a status and a body; of a stream, what comes within a second.
func fetch(tb testing.TB, address, host string) (int, string) {
	tb.Helper()
	ctx, cancel := context.WithCancel(tb.Context())
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil {
		tb.Fatal(err)
	}
	request.Host = host
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		tb.Fatal(err)
	}
	defer response.Body.Close()
	if response.Header.Get("Content-Type") == "text/event-stream" {
		time.AfterFunc(time.Second, cancel)
	}
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body)
}

func TestMetricsHealthAndTheHostGuard(t *testing.T) {
	s := newScratch(t, `file { "${dir}/conf": content => 'right' }`)
	daemon := s.run("--http", "127.0.0.1:0", "--http-host", "status.example.com")
	daemon.wait()
	writeFile(t, s.path("conf"), "edited")
	daemon.waitForLog("(drift)")
	daemon.wait()
	_, metrics := fetch(t, daemon.site()+"/metrics", "")
	for _, line := range []string{
		`taut_state{state="converged"} 1`, `taut_resources{state="in_sync"} 1`, "taut_repairs_total 1",
		"taut_repair_duration_seconds_count 1", `taut_compile_duration_seconds_count{result="ok"} 1`,
	} {
		if !strings.Contains(metrics, line+"\n") {
			t.Errorf("the metrics lack %s", line)
		}
	}
	for host, want := range map[string]int{
		"": 200, "localhost:9": 200, "Status.Example.com": 200, "other.example.com": 403, "localhost.example.com": 403, "192.0.2.1": 403,
	} {
		for _, route := range []string{"/", "/metrics", "/health", "/api/overview"} {
			if got, _ := fetch(t, daemon.site()+route, host); got != want {
				t.Errorf("%s as host %q: %d, want %d", route, host, got, want)
			}
		}
	}
	s.edit("broken {")
	daemon.waitForFault("site.pp")
	if status, body := fetch(t, daemon.site()+"/health", ""); status != 503 || body != "stale\n" {
		t.Errorf("health with a stale catalog: %d %s", status, body)
	}
}

func TestSensitiveValuesAndContentAreShownNowhere(t *testing.T) {
	s := newScratch(t, `
		$secret = Sensitive(lookup('password'))
		file { "${dir}/key": content => $secret }
		file { "${dir}/plain": content => 'plain-content' }
		file { "${dir}/nested": content => inline_epp('password=<%= $secret %>') }
		file { "${dir}/checked": content => $secret, validate_cmd => '/bin/cat % /missing' }
		concat_file { "${dir}/joined": } concat_fragment { 'part': target => "${dir}/joined", content => $secret }
		ini_setting { 'ini': path => "${dir}/ini", section => 'db', setting => 'password', value => $secret }
		file_line { 'line': path => "${dir}/ini", line => Sensitive("; ${secret.unwrap}") }
		notify { 'told': message => $secret }
		exec { 'prints': command => Sensitive("echo ${secret.unwrap}"), logoutput => true }
		exec { 'fails': command => Sensitive("echo ${secret.unwrap}; false") }
		exec { 'environment': command => 'env; false', environment => [Sensitive("PASSWORD=${secret.unwrap}")] }`)
	const secret = "hunter2"
	writeFile(t, s.path("code/hiera.yaml"), "version: 5\nhierarchy: [{name: common, path: common.yaml}]\n")
	writeFile(t, s.path("code/data/common.yaml"), "password: "+secret+"\n")
	daemon := s.run("--http", "127.0.0.1:0", "--show_diff", "--debug")
	daemon.waitForFault("Exec[fails]")
	for _, paused := range []bool{false, true} {
		if paused {
			daemon.ask("pause")
		}
		for _, name := range []string{"key", "nested", "joined", "plain", "ini"} {
			writeFile(t, s.path(name), strings.ReplaceAll(contentOf(s.path(name)), secret, secret+"x")+"\n")
		}
		daemon.ask("wait")
	}

	served := map[string]string{}
	for _, route := range []string{"/", "/metrics", "/health", "/api/overview", "/api/events", "/api/fleet"} {
		if _, served[route] = fetch(t, daemon.site()+route, ""); strings.Contains(served[route], "plain-content") {
			t.Errorf("%s serves a file's content", route)
		}
	}
	commands := [][]string{
		{"wait"}, {"status"}, {"status", "--json"}, {"events", "--follow=false", "--last", "999", "--json"}, {"retry"},
		{"graph"}, {"graph", "--format", "mermaid"}, {"graph", "--json", s.manifest}, {"apply", "--noop", "--show_diff", s.manifest},
	}
	for _, ref := range []string{s.path("key"), s.path("nested"), s.path("joined"), s.path("ini"), "Class[main]"} {
		commands = append(commands, []string{"why", ref, "--last", "999"}, []string{"why", ref, "--json"}, []string{"why", ref, "--content"})
	}
	for _, command := range commands {
		served[strings.Join(command, " ")] = daemon.ask(command...).String()
	}
	served["the log"], served["the history"] = daemon.log(), contentOf(s.vardir+"/history.jsonl")
	for where, text := range served {
		if at := strings.Index(text, secret); at >= 0 {
			t.Errorf("%s shows the secret: ...%s", where, text[max(at-200, 0):at+len(secret)])
		}
	}
	if !strings.Contains(served["/api/events"], "content changed") || !strings.Contains(served["why "+s.path("key")+" --last 999"], "not shown") {
		t.Errorf("the repairs were not reported: %v", served)
	}
}

func TestThePageShowsARepairLive(t *testing.T) {
	const title = `<img src=x onerror="document.title='run'">`
	s := newScratch(t, `
		class web { file { "${dir}/conf": content => 'right' } ~> notify { '`+strings.ReplaceAll(title, "'", `\'`)+`': } }
		class db { exec { 'false': unless => 'test ! -e broken' } }
		include web, db`)
	cluster := newFleet(t)
	cluster.broker()
	daemon := s.run("--http", "127.0.0.1:0", "--bus", cluster.url, "--certname", "web01", "--environment", "staging")
	daemon.wait()
	page := openBrowser(t, daemon.site())
	page.waitFor(`document.querySelector('#state').textContent == 'converged'`)
	page.waitFor(`/staging.*web01/.test(document.querySelector('#fleet').textContent)`)
	page.evaluate(`document.querySelector('.box[title^="Class[Web]"] button').click()`)
	page.waitFor(`document.querySelector('.chip[title^="Notify"]').textContent.includes('<img src=x') && document.querySelector('#edges .notifies')`)

	writeFile(t, s.path("conf"), "edited")
	page.waitFor(`/conf.*content changed \(drift\)/.test(document.querySelector('#events').textContent)`)
	writeFile(t, s.path("broken"), "")
	daemon.ask("retry")
	page.waitFor(`document.querySelector('.box[title^="Class[Db]"]').dataset.state == 'failed'`)
	if images := page.evaluate(`document.images.length`); images != "0" || len(page.complaints) > 0 {
		t.Fatalf("%s images, and the browser complained of %v", images, page.complaints)
	}
}

func TestThePageHandlesALargeNode(t *testing.T) {
	testenv.Modules(t, "apache", "mysql")
	if !testenv.InHost(t, "--bind", filepath.Dir(cmp.Or(*screenshot, t.TempDir()+"/"))) {
		return
	}
	lamp := testenv.Path("integration", "conformance", "modules", "node-lamp")
	cluster := newFleet(t)
	cluster.broker()
	daemon := startDaemon(t, t.TempDir(), lamp+"/site.pp", "--noop", "--http", "127.0.0.1:0", "--bus", cluster.url,
		"--facts", lamp+"/../../facts.json", "--certname", "web01.example.com", "--modulepath", lamp+"/modules:"+testenv.SystemModules)
	for name, environment := range map[string]string{"db01": "production", "web02": "production", "web03": "staging"} {
		cluster.node(name+".example.com", environment, "").wait()
	}
	for range 40 { // compiling and preparing it takes a while on a busy machine
		if daemon.ask("graph").status != 0 {
			daemon.ask("wait", "--timeout", "5s")
		}
	}
	page := openBrowser(t, daemon.site())
	page.waitFor(`document.querySelectorAll('.box').length > 40`)
	page.evaluate(`filter.value = 'service['; filter.dispatchEvent(new Event('input'))`)
	page.waitFor(`document.querySelector('.chip[title^="Service[httpd]"]') && document.querySelectorAll('.chip').length < 30`)
	page.evaluate(`document.querySelector('.chip[title^="Service[httpd]"]').click(); filter.value = ''; filter.dispatchEvent(new Event('input'))`)
	page.waitFor(`document.querySelector('#detail').textContent.includes('Service[httpd]')`)
	if *screenshot != "" {
		daemon.ask("wait", "--timeout", "5m")
		page.evaluate(`document.querySelector('.box[title^="Class[Ntp::Config]"] button').click(); document.querySelector('main').scrollTop = 0`)
		time.Sleep(5 * time.Second) // for the page to catch up
		if err := os.WriteFile(*screenshot, page.call("Page.captureScreenshot", nil).Data, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if len(page.complaints) > 0 {
		t.Fatalf("the browser complained of %v", page.complaints)
	}
}
