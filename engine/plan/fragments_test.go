package plan

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/providers"
)

const fragments = `M <<| |>> define m($v) {
	if $v =~ /^(\/|http)/ { concat_fragment { $title: target => '/pool', source => $v } }
	else { concat_fragment { $title: target => '/pool', content => "${v}\n" } }
}
`

// validated gives a pool whose text must pass a shell's test, in which $0 is the draft.
func validated(test string) program {
	return program{"site": fragments + fmt.Sprintf(`concat_file { '/pool': validate_cmd => "/bin/sh -c '%s' %%" }`, test)}
}

func TestAFragmentThatValidateCmdRefusesHarmsOnlyItself(t *testing.T) {
	c := newCollector(t, validated(`! grep bad \$0`))
	c.reload(pool("m=old", "n=ok"), false)
	bad, names := members(20, "bad")
	result := c.reload(pool(append(bad, "m=bad", "n=changed", "z=ok")...), false).Compiled
	wantPool(t, result, []string{"m=old", "n=changed", "z=ok"}, append(names, "m")...)
	c.wantAtMost(2)
	mentions(t, result.Faults[0], "exported by a000", "validate_cmd refused the new content of /pool")
	if !errors.Is(result.Faults[0], providers.ErrUnreadable) {
		t.Errorf("nothing says that the command may yet accept it: %v", result.Faults[0])
	}
	if left, _ := filepath.Glob(filepath.Join(c.planner.options.Providers.Vardir, "validate-*")); left != nil {
		t.Errorf("drafts are left: %q", left)
	}
}

func TestAValidateCmdThatNeedsAMemberStillTellsTheBadOne(t *testing.T) {
	c := newCollector(t, validated(`grep -q ok \$0 && ! grep bad \$0`))
	wantPool(t, c.reload(pool("a=bad", "b=ok", "c=bad", "d=ok"), false).Compiled, []string{"b=ok", "d=ok"}, "a", "c")
}

func TestAValidateCmdThatRefusesEverythingIsBlamedOnNoExport(t *testing.T) {
	for _, code := range []program{validated("false"), {"site": fragments + `concat_file { '/pool': validate_cmd => '/not/yet/installed %' }`}} {
		c := newCollector(t, code)
		for _, offered := range [][]string{{"a=ok"}, {"a=changed", "b=ok"}} {
			wantPool(t, c.reload(pool(offered...), false).Compiled, offered)
		}
	}
}

func TestAPlanUnderNoopRunsNoValidateCmd(t *testing.T) {
	ran := filepath.Join(t.TempDir(), "ran")
	request := validated("touch " + ran).request(t)
	request.Selection.Noop = true
	if _, err := newPlanner(t, Options{}).prepare(t.Context(), request, pool("a=ok")); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(ran); err == nil {
		t.Error("the command ran")
	}
}

func TestAFileThatTheTagsSkipRunsNoValidateCmd(t *testing.T) {
	ran := filepath.Join(t.TempDir(), "ran")
	request := validated("touch " + ran).request(t)
	request.Selection.SkipTags = []string{"concat_file"}
	if _, err := newPlanner(t, Options{}).prepare(t.Context(), request, pool("a=ok")); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(ran); err == nil {
		t.Error("the command ran")
	}
}

func TestAFirstRunUnderAPauseStillHoldsBackAPoolOfBadFragments(t *testing.T) {
	c := newCollector(t, validated(`! grep bad \$0`))
	request := c.code.request(t)
	request.IsPaused = func(string, graph.Ref) bool { return true }
	paused, err := c.planner.prepare(t.Context(), request, pool("a=bad"))
	if err != nil {
		t.Fatal(err)
	}
	c.planner.Commit(paused)
	if plan := c.reload(pool("a=bad"), false); plan.Compiled.Incomplete != noneUsable {
		t.Error("the pool would be emptied")
	}
}

func TestAFragmentWhoseWebSourceFailsHarmsOnlyItself(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(map[string]int{"/good": http.StatusOK, "/gone": http.StatusNotFound, "/broken": http.StatusBadGateway}[r.URL.Path])
	}))
	defer server.Close()
	c := newCollector(t, program{"site": fragments + "concat_file { '/pool': }"})
	c.reload(pool("m=ok"), false)
	good := []string{"m=changed", "n=" + server.URL + "/good"}
	result := c.reload(pool(append(good, "a="+server.URL+"/gone", "b="+server.URL+"/broken")...), false).Compiled
	wantPool(t, result, good, "a", "b")
}

func TestASourceThatIsMissingOnAFirstRunHarmsOnlyItsFragment(t *testing.T) {
	c := newCollector(t, program{"site": fragments + "concat_file { '/pool': }"})
	if plan := c.reload(pool("a=/no/such/file"), false); plan.Compiled.Incomplete != noneUsable {
		t.Error("the pool would be emptied")
	}
	result := c.reload(pool("a=/no/such/file", "b=ok"), false).Compiled
	wantPool(t, result, []string{"b=ok"}, "a")
	if result.Incomplete != "" {
		t.Errorf("the pool is held back: %s", result.Incomplete)
	}
}

func TestAFirstRunEmptiesNoneOfTheFilesThatOneQueryFeeds(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{"full": "what Puppet collected\n"})
	site := fmt.Sprintf("Concat_fragment <<| |>> concat_file { '/pool': ; 'old': path => '%[1]s/full'; 'new': path => '%[1]s/none' }", dir)
	fragment := func(node, target, rest string) string {
		return fmt.Sprintf("%s/production: @@concat_fragment { '%[1]s': target => '%s', %s }", node, target, rest)
	}
	const good, bad = "content => ok", "source => '/no/such/file'"
	for _, test := range []struct {
		offered    []string
		isHeldBack bool
	}{
		{[]string{fragment("b", "old", bad)}, true},
		{[]string{fragment("b", dir+"/full", bad)}, true},
		{[]string{fragment("b", "old", bad), fragment("c", dir+"/full", good)}, false},
		{[]string{fragment("b", "new", bad)}, false},
	} {
		c := newCollector(t, program{"site": site})
		result := c.reload(offers(t, append(test.offered, fragment("a", "/pool", good))...), false).Compiled
		if isHeldBack := result.Incomplete != ""; isHeldBack != test.isHeldBack {
			t.Errorf("%q: held back is %t", test.offered, isHeldBack)
		}
	}
}

func TestAFirstRunHoldsBackOnlyForAQueryThatCouldEmptySomething(t *testing.T) {
	const (
		member   = "define member($port, $weight = 1) {} "
		goodHost = "a/production: @@host { 'a': ip => '192.0.2.1' }"
		badFile  = "b/production: @@file { '/keys/b': mode => purple }"
	)
	for _, test := range []struct {
		bad, site  string
		isHeldBack bool
	}{
		{"b/production: " + member + "@@member { 'b': port => 80, weight => 5 }", "define member($port) {} Member <<| |>>", true},
		{badFile, "File <<| |>> file { '/keys': ensure => directory, recurse => true, purge => true }", true},
		{badFile, "File <<| |>>", false},
		{"b/production: @@cron { 'b': command => '/bin/true', hour => 99 }", "Cron <<| |>> resources { 'cron': purge => true }", true},
		{"b/production: @@cron { 'b': command => '/bin/true', hour => 99 }", "Cron <<| |>>", false},
	} {
		c := newCollector(t, program{"site": test.site + " Host <<| |>> concat_file { '/pool': }"})
		result := c.reload(offers(t, goodHost, test.bad), false).Compiled
		if isHeldBack := result.Incomplete == noneUsable; isHeldBack != test.isHeldBack || len(result.Collected) != 1 {
			t.Errorf("%s: held back is %t, with %d collected", test.site, isHeldBack, len(result.Collected))
		}
	}
}
