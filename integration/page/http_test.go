package page

import (
	"strings"
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestMetricsHealthAndTheHostGuard(t *testing.T) {
	t.Parallel()
	s := harness.NewScratch(t, `file { "${dir}/conf": content => 'right' }`)
	daemon := s.Run("--http", "127.0.0.1:0", "--http-host", "status.example.com")
	daemon.Wait()
	harness.WriteFile(t, s.Path("conf"), "edited")
	daemon.WaitForLog("(drift)")
	daemon.Wait()
	_, metrics := harness.Fetch(t, daemon.Site()+"/metrics", "")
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
			if got, _ := harness.Fetch(t, daemon.Site()+route, host); got != want {
				t.Errorf("%s as host %q: %d, want %d", route, host, got, want)
			}
		}
	}
	s.Edit("broken {")
	daemon.WaitForFault("site.pp")
	if status, body := harness.Fetch(t, daemon.Site()+"/health", ""); status != 503 || body != "stale\n" {
		t.Errorf("health with a stale catalog: %d %s", status, body)
	}
}

func TestSensitiveValuesAndContentAreShownNowhere(t *testing.T) {
	t.Parallel()
	s := harness.NewScratch(t, `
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
	harness.WriteFile(t, s.Path("code/hiera.yaml"), "version: 5\nhierarchy: [{name: common, path: common.yaml}]\n")
	harness.WriteFile(t, s.Path("code/data/common.yaml"), "password: "+secret+"\n")
	daemon := s.Run("--http", "127.0.0.1:0", "--show_diff", "--debug")
	daemon.WaitForFault("Exec[fails]")
	for _, paused := range []bool{false, true} {
		if paused {
			daemon.Ask("pause")
		}
		for _, name := range []string{"key", "nested", "joined", "plain", "ini"} {
			harness.WriteFile(t, s.Path(name), strings.ReplaceAll(harness.ContentOf(s.Path(name)), secret, secret+"x")+"\n")
		}
		daemon.Ask("wait")
	}

	served := map[string]string{}
	for _, route := range []string{"/", "/metrics", "/health", "/api/overview", "/api/events", "/api/fleet"} {
		if _, served[route] = harness.Fetch(t, daemon.Site()+route, ""); strings.Contains(served[route], "plain-content") {
			t.Errorf("%s serves a file's content", route)
		}
	}
	commands := [][]string{
		{"wait"}, {"status"}, {"status", "--json"}, {"events", "--follow=false", "--last", "999", "--json"}, {"retry"},
		{"graph"}, {"graph", "--format", "mermaid"}, {"graph", "--json", s.Manifest}, {"apply", "--noop", "--show_diff", s.Manifest},
	}
	for _, ref := range []string{s.Path("key"), s.Path("nested"), s.Path("joined"), s.Path("ini"), "Class[main]"} {
		commands = append(commands, []string{"why", ref, "--last", "999"}, []string{"why", ref, "--json"}, []string{"why", ref, "--content"})
	}
	for _, command := range commands {
		served[strings.Join(command, " ")] = daemon.Ask(command...).String()
	}
	served["the log"], served["the history"] = daemon.Log(), harness.ContentOf(s.Vardir+"/history.jsonl")
	for where, text := range served {
		if at := strings.Index(text, secret); at >= 0 {
			t.Errorf("%s shows the secret: ...%s", where, text[max(at-200, 0):at+len(secret)])
		}
	}
	if !strings.Contains(served["/api/events"], "content changed") || !strings.Contains(served["why "+s.Path("key")+" --last 999"], "not shown") {
		t.Errorf("the repairs were not reported: %v", served)
	}
}

func TestNoValueAndNoErrorIsServed(t *testing.T) {
	t.Parallel()
	s := harness.NewScratch(t, `
		file { "${dir}/link": ensure => link, target => 'private-target' }
		exec { 'fails': command => 'echo private-output; false' }`)
	daemon := s.Run("--http", "127.0.0.1:0", "--grace", "1h")
	daemon.WaitForFault("private-output")
	harness.Must(t, "ln", "-sfn", "private-edit", s.Path("link"))
	daemon.WaitForLog("drifted: ")
	s.Edit("fail('private-reason')")
	daemon.WaitForLog("private-reason")

	for route, want := range map[string]string{"/api/events": "target drifted", "/api/overview": "Exec[fails]"} {
		if _, body := harness.Fetch(t, daemon.Site()+route, ""); strings.Contains(body, "private-") || !strings.Contains(body, want) {
			t.Errorf("%s should have %q and nothing private: %s", route, want, body)
		}
	}
}
