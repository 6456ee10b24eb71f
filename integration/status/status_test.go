package status

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/testenv"
)

type work struct {
	Ref   string    `json:"ref"`
	Doing string    `json:"doing"`
	Since time.Time `json:"since"`
}

func awaitLongWork(t *testing.T, daemon *harness.Process) work {
	t.Helper()
	var status struct {
		Running []work `json:"running"`
	}
	testenv.Eventually(t, "long work to be named", func() bool {
		return json.Unmarshal([]byte(daemon.Ask("status", "--json").Stdout), &status) == nil && len(status.Running) > 0
	})
	if age := time.Since(status.Running[0].Since); len(status.Running) != 1 || age < 5*time.Second {
		t.Fatalf("the work is %+v, and the first is %v old", status.Running, age)
	}
	return status.Running[0]
}

func TestAHungCommandIsNamedWithItsAge(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	s := harness.NewScratch(t, `exec { 'migrate': command => 'true', unless => 'sleep 1000', timeout => 0 } -> file { "${dir}/later": content => '' }`)
	daemon := s.Run("--http", harness.Loopback+":0")
	if got := awaitLongWork(t, daemon); got.Ref != "Exec[migrate]" || got.Doing != "checking" {
		t.Fatalf("the work is %+v", got)
	}
	harness.WantMatch(t, daemon.Ask("status").Stdout, `(?m)^running: Exec\[migrate\], checking for \d+s$`)
	harness.WantMatch(t, daemon.Ask("wait", "--timeout", "0s").Stderr, `0s:\n +Exec\[migrate\]: checking for \d+s\n`)
	_, metrics := harness.Fetch(t, daemon.Site()+"/metrics", "localhost")
	harness.WantMatch(t, metrics, `(?m)^taut_longest_work_seconds ([5-9]|\d\d)`)
	harness.WantMatch(t, metrics, `(?m)^taut_resources_polled 1$`)

	// It still runs once its resource has gone, and can still be ended.
	s.Edit(`file { "${dir}/later": content => 'done' }`)
	daemon.WaitForLog("1 removed")
	harness.WantMatch(t, daemon.Ask("status").Stdout, `^converging(.*\n)*running: Exec\[migrate\]`)
	daemon.Must("cancel", "Exec[migrate]")
	daemon.Wait()
	daemon.Must("status")
	harness.WantContent(t, s.Path("later"), "done")
}

func TestAHungCompileIsNamed(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	daemon := harness.NewScratch(t, `notice(generate('/bin/sleep', '1000'))`).Run()
	if got := awaitLongWork(t, daemon); got.Ref != "" || got.Doing != "compiling" {
		t.Fatalf("the work is %+v", got)
	}
	daemon.Stop()
}

func cutOffTheEnd(t *testing.T, path string) {
	t.Helper()
	content := harness.ContentOf(path)
	if err := os.WriteFile(path, []byte(content[:max(len(content)-5, 0)]), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestADamagedJournalIsAFaultUntilARetry(t *testing.T) {
	t.Parallel()
	s := harness.NewScratch(t, `
		file { "${dir}/conf": content => 'new' }
		~> exec { 'touch restarted': refreshonly => true, require => File["${dir}/missing/file"] }
		file { "${dir}/missing/file": content => '' }`)
	daemon := s.Run()
	daemon.WaitForFault("missing/file")
	daemon.Stop()
	cutOffTheEnd(t, filepath.Join(s.Vardir, "journal.jsonl"))
	if err := os.Mkdir(s.Path("missing"), 0o755); err != nil {
		t.Fatal(err)
	}

	// Neither an apply, nor a restart, nor the retry of one resource deals with it.
	harness.WantMatch(t, harness.Run(t, harness.Taut, append([]string{"apply", s.Manifest}, s.Offline()...)...).Stderr, "journal.jsonl is damaged")
	for range 2 {
		daemon.Kill()
		daemon = s.Run()
		daemon.WaitForFault("then run `taut retry`")
		daemon.Must("retry", s.Path("conf"))
		if status := daemon.Ask("status"); status.Status != 2 || !strings.Contains(status.Stdout, "journal.jsonl.damaged") {
			t.Fatalf("taut status: %v", status)
		}
	}
	harness.WantMatch(t, daemon.Must("retry"), "no longer a fault")
	daemon.Wait()
	daemon.Kill()
	s.Run().Wait()
}

func TestHealthIsAboutThisNode(t *testing.T) {
	testenv.Long(t)
	f := harness.NewFleet(t)
	broker := f.Broker()
	f.Node("web1", "production", harness.Member("web1")).Wait()
	collector := f.Node("lb", "production", harness.Pool("")+"File <<| |>>", "--http", harness.Loopback+":0")
	f.WaitForPool("lb", "web1\n")
	wantHealth := func(want int) {
		t.Helper()
		if got, body := harness.Fetch(t, collector.Site()+"/health", "localhost"); got != want {
			t.Fatalf("/health gave %d %s", got, body)
		}
		if status := collector.Ask("status"); status.Status != 2 {
			t.Fatalf("taut status: %v", status)
		}
	}

	bad := f.Node("web2", "production", `@@file { "${dir}/file": mode => 'no mode' }`)
	collector.WaitUntilFault("web2")
	wantHealth(http.StatusOK)
	f.Write("web2", "")
	bad.Wait()
	collector.WaitUntilHealthy()

	broker.Kill()
	collector.WaitUntilFault(f.URL)
	wantHealth(http.StatusOK)

	f.Write("lb", harness.Pool("")+"exec { '/bin/false': }")
	collector.WaitUntilFault("/bin/false")
	wantHealth(http.StatusServiceUnavailable)
}

func TestTheBusHasTheStateWhenAWaitEnds(t *testing.T) {
	f := harness.NewFleet(t)
	f.Broker()
	node := f.Node("web1", "production", "exec { '/bin/false': }")
	node.WaitForFault("/bin/false")
	harness.WantMatch(t, f.Admin("nodes"), `web1 +production +failed`)
	f.Write("web1", "")
	node.Wait()
	f.Admin("nodes", "--check")
}
