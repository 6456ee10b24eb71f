package upgrade

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/testenv"
)

// storedPool is what the collector lb had collected when it was killed.
const storedPool = "imported\nonce\nweb1 v2\n"

// storedFleet moves the test into a throwaway host, since the state names absolute paths, and unpacks
// the fleet there with nothing running. Outside the host it returns nil.
func storedFleet(t *testing.T) *harness.Fleet {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return nil
	}
	f := &harness.Fleet{TB: t, Dir: "/srv/fleet", URL: "127.0.0.1:4222"}
	harness.Must(t, "testdata/same-boot")
	harness.Must(t, "mkdir", f.Dir)
	harness.Must(t, "tar", "-xf", "testdata/version-1.tar.gz", "-C", f.Dir)
	return f
}

var complaint = regexp.MustCompile(`(?i)damaged|unreadable|cannot be read|from a newer taut`)

// wantNoComplaint fails if a process found anything wrong with its state.
func wantNoComplaint(t *testing.T, p *harness.Process) {
	t.Helper()
	if found := complaint.FindString(p.Log() + harness.Must(t, "ls", "-R", p.Vardir)); found != "" {
		t.Errorf("the log or the vardir %s says %q", p.Vardir, found)
	}
}

// wantJournalHeeded waits for the refresh that lb was owed, and fails if any other command runs again.
func wantJournalHeeded(t *testing.T, f *harness.Fleet, lb *harness.Process) {
	t.Helper()
	harness.WaitForContent(t, f.Path("lb", "refreshes"), "\n\n")
	lb.Ask("wait")
	harness.WantContent(t, f.Path("lb", "refreshes"), "\n\n")
	harness.WantContent(t, f.Path("lb", "boots"), "\n")

	made, err := strconv.ParseInt(strings.TrimSpace(harness.ContentOf(f.Path("made"))), 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	if time.Since(time.Unix(made, 0)) < 30*24*time.Hour {
		harness.WantContent(t, f.Path("lb", "months"), "\n")
	} else {
		harness.WantContent(t, f.Path("lb", "months"), "\n\n")
	}
}

func TestTheLastGoodCatalogIsEnforcedWhenTheFirstCompileFails(t *testing.T) {
	f := storedFleet(t)
	if f == nil {
		return
	}
	declared := map[string]string{
		"secret": "hunter2", "motd": "from a module", "checked": "right", "pool": storedPool, "shared": "last good",
	}
	// The second start finds whatever the first made of the old state.
	for range 2 {
		for name := range declared {
			harness.WriteFile(t, f.Path("lb", name), "drifted")
		}
		lb := f.Node("lb", "production", "broken {", "--show_diff")
		for name, content := range declared {
			harness.WaitForContent(t, f.Path("lb", name), content)
		}
		lb.WaitForFault("site.pp:2")
		wantJournalHeeded(t, f, lb)
		if strings.Contains(lb.Log(), "hunter2") {
			t.Error("a Sensitive value is no longer hidden")
		}
		wantNoComplaint(t, lb)
		lb.Kill()
	}
}

func TestALastGoodCatalogWithARubyTypeIsEnforced(t *testing.T) {
	testenv.Programs(t, "puppet")
	f := storedFleet(t)
	if f == nil {
		return
	}
	code := harness.ContentOf(f.Path("ruby", "code", "site.pp"))
	harness.WriteFile(t, f.Path("ruby", "note"), "drifted")
	f.Broker()
	node := f.Node("ruby", "production", "broken {")
	harness.WaitForContent(t, f.Path("ruby", "note"), "right")

	harness.WriteFile(t, f.Path("ruby", "code", "site.pp"), strings.Replace(code, "right", "newer", 1))
	harness.WaitForContent(t, f.Path("ruby", "note"), "newer")
	node.WaitUntilHealthy()
	wantNoComplaint(t, node)
}

func TestPausesHistoryAndDisplacedContentAreKept(t *testing.T) {
	f := storedFleet(t)
	if f == nil {
		return
	}
	drafts := func() []string {
		found, _ := filepath.Glob(f.Path("lb", ".taut-*"))
		return found
	}
	if len(drafts()) != 1 {
		t.Fatalf("the archive should hold one draft, and has %v", drafts())
	}
	f.Broker()
	lb := f.Restart("lb", "production")
	wantJournalHeeded(t, f, lb)
	if left := drafts(); len(left) > 0 {
		t.Errorf("the draft of the killed daemon is still there: %v", left)
	}

	harness.WantContent(t, f.Path("lb", "paused"), "by hand")
	harness.WantMatch(t, lb.Ask("status").Stdout, "a trial by hand")
	lb.Ask("resume", f.Path("lb", "paused"))
	harness.WaitForContent(t, f.Path("lb", "paused"), "right")

	// The repair of motd is in the older of the history's two files.
	for name, edit := range map[string]string{"motd": "an early edit", "conf": "a late edit"} {
		harness.WantMatch(t, lb.Ask("why", f.Path("lb", name)).Stdout, `content changed.*drift`)
		harness.WantMatch(t, lb.Ask("why", f.Path("lb", name), "--content").String(), "^exit 0\n"+edit)
	}
	if shown := lb.Ask("why", f.Path("lb", "secret"), "--content").String(); strings.Contains(shown, "an edited secret") {
		t.Errorf("content that replaced a Sensitive value is shown: %s", shown)
	}
	if harness.Run(t, "grep", "-r", "an edited secret", lb.Vardir).Status != 0 {
		t.Error("content that replaced a Sensitive value is no longer kept")
	}
	wantNoComplaint(t, lb)
}

func TestTheSavedViewAndAcceptedExportsServeACompileWithNoBroker(t *testing.T) {
	f := storedFleet(t)
	if f == nil {
		return
	}
	// The new path shows that the code was compiled, with exports from the saved view.
	lb := f.Node("lb", "production", `
		concat_file { 'pool': path => "${dir}/moved" }
		Concat_fragment <<| |>>
		File <<| |>>`)
	harness.WaitForContent(t, f.Path("lb", "moved"), storedPool)

	// The view has only the bad value of this export.
	lb.WaitUntilFault("purple", "web2", "cannot reach the bus")
	harness.WriteFile(t, f.Path("lb", "shared"), "drifted")
	harness.WaitForContent(t, f.Path("lb", "shared"), "last good")
	wantNoComplaint(t, lb)
}

func TestTheBrokersRecordsAreKept(t *testing.T) {
	f := storedFleet(t)
	if f == nil {
		return
	}
	broker := f.Broker()
	exports := f.Admin("exports")
	for _, line := range []string{
		`Concat_fragment\[imported\] +imported +unknown .*imported`, `Concat_fragment\[once\] +once +test`,
		`Concat_fragment\[web1\] +web1 +production`, `File\[/srv/fleet/lb/shared\] +web2 +production`,
	} {
		harness.WantMatch(t, exports, line)
	}
	harness.WantMatch(t, f.Admin("nodes", "--class", "web"), `web1 +production +stopped`)
	harness.WantMatch(t, f.Admin("nodes"), `(?s)held +staging.*lb +production.*once +test`)

	// A node with no state of its own sees them all, and nothing of the retired node.
	f.Node("new", "production", harness.Pool("")+`file { "${dir}/webs": content => taut::nodes(class => web).join }`).Wait()
	harness.WantContent(t, f.Path("new", "pool"), storedPool)
	harness.WantContent(t, f.Path("new", "webs"), "web1")

	harness.WriteFile(t, f.Path("held", "conf"), "by hand")
	held := f.Restart("held", "staging")
	held.Wait()
	harness.WantMatch(t, held.Ask("status").Stdout, "a frozen stage")
	harness.WantContent(t, f.Path("held", "conf"), "by hand")
	f.Admin("resume", "--environment", "staging")
	harness.WaitForContent(t, f.Path("held", "conf"), "right")
	wantNoComplaint(t, broker)
}

// Nodes are upgraded one at a time, so a collector holds records of both releases.
func TestUpgradedNodesReplaceAndWithdrawTheirOldRecords(t *testing.T) {
	f := storedFleet(t)
	if f == nil {
		return
	}
	f.GuardPool("lb", `imported\n(once\n)?web1 v[23]\n`)
	f.Broker()
	lb := f.Restart("lb", "production")
	web1 := f.Restart("web1", "production")
	web1.Wait()
	f.Write("web1", harness.Member("web1 v3"))
	f.WaitForPool("lb", "imported\nonce\nweb1 v3\n")

	f.Node("once", "test", "")
	f.WaitForPool("lb", "imported\nweb1 v3\n")
	f.Node("web2", "production", "@@file { '/srv/fleet/lb/shared': content => 'mended' }")
	harness.WaitForContent(t, f.Path("lb", "shared"), "mended")
	lb.WaitUntilHealthy()
	wantNoComplaint(t, lb)
	wantNoComplaint(t, web1)
}
