package harm

import (
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/testenv"
)

func TestATagsGraceIsReportedAndNotWaitedFor(t *testing.T) {
	t.Parallel()
	s := harness.NewScratch(t, `
		file { "${dir}/schema": content => 'right', tag => 'database' }
		file { "${dir}/conf": content => 'right' }`)
	daemon := s.Run("--grace", "1s, Database=30m")
	daemon.Wait()
	harness.WriteFile(t, s.Path("schema"), "edited")
	harness.Must(t, "rm", s.Path("conf"))
	daemon.WaitForLog("schema]: drifted: content would change")
	daemon.WaitForLog("conf]: drifted: ensure would change")
	daemon.Wait()
	harness.WantContent(t, s.Path("conf"), "right")
	harness.WantContent(t, s.Path("schema"), "edited")
	harness.WantMatch(t, daemon.Ask("status").Stdout, `(?s)^drifted.*left alone for 30m`)
}

func TestABadGraceIsRefused(t *testing.T) {
	t.Parallel()
	for _, grace := range []string{"", "soon", "-1s", "service=", "=1m", "Service[db]=1m"} {
		s := harness.NewScratch(t, "")
		result := harness.Run(t, harness.Taut, "run", "--vardir", s.Vardir, "--grace="+grace, s.Manifest)
		if result.Status != 1 || !strings.Contains(result.Stderr, "--grace") {
			t.Errorf("--grace=%s: %v", grace, result)
		}
	}
}

func TestAnEditorsFileIsNotPurgedBesideAPausedOne(t *testing.T) {
	t.Parallel()
	s := harness.NewScratch(t, `
		file { "${dir}/conf.d": ensure => directory, recurse => true, purge => true }
		file { "${dir}/conf.d/site": content => 'right' }`)
	daemon := s.Run("--grace", "100ms")
	daemon.Wait()
	daemon.Must("pause", s.Path("conf.d/site"))
	swap := s.Path("conf.d/.site.swp")
	harness.WriteFile(t, swap, "unsaved")
	testenv.Eventually(t, "the purge to be held back", func() bool {
		return strings.Contains(daemon.Ask("status").Stdout, "nothing is purged beside")
	})
	harness.WantContent(t, swap, "unsaved")
	daemon.Must("resume")
	harness.WaitForContent(t, swap, "")
}

func TestAFileAndALineThatUndoEachOtherEndAsUnderPuppet(t *testing.T) {
	t.Parallel()
	s := harness.NewScratch(t, `
		file { "${dir}/conf": content => "a=1\n" }
		-> file_line { 'extra': path => "${dir}/conf", line => 'b=2' }`)
	daemon := s.Run("--grace", "200ms")
	daemon.WaitForLog("it and File_line[extra] undo each other")
	daemon.Wait()
	harness.WantContent(t, s.Path("conf"), "a=1\nb=2\n")

	harness.WriteFile(t, s.Path("conf"), "an outsider's\nb=2\n")
	harness.WaitForContent(t, s.Path("conf"), "a=1\nb=2\n")
	daemon.Wait()
	log := daemon.Log()
	time.Sleep(harness.QuietSpell)
	if daemon.Log() != log || strings.Count(log, "undo each other") != 1 {
		t.Errorf("want one warning, and then quiet")
	}
}

func TestTwoLinesThatUndoEachOtherEndAsUnderPuppet(t *testing.T) {
	t.Parallel()
	s := harness.NewScratch(t, `
		file_line { 'first': path => "${dir}/conf", line => 'a=1', match => '^a=' }
		file_line { 'second': path => "${dir}/conf", line => 'a=2', match => '^a=' }`)
	harness.WriteFile(t, s.Path("conf"), "a=0\n")
	daemon := s.Run("--grace", "200ms")
	daemon.WaitForLog("File_line[first]: it and File_line[second] undo each other")
	daemon.Wait()
	harness.WantContent(t, s.Path("conf"), "a=2\n")
	if warnings := strings.Count(daemon.Log(), "once each run interval"); warnings != 1 {
		t.Errorf("%d warnings", warnings)
	}
}

func TestADeployRunsTheCommandsAroundWhatItChanges(t *testing.T) {
	t.Parallel()
	site := func(version string) string {
		return `exec { 'echo stop >>calls': } -> file { "${dir}/app": content => '` + version + `' } -> exec { 'cat app >>calls': }`
	}
	s := harness.NewScratch(t, site("1"))
	daemon := s.Run()
	daemon.Wait()
	s.Edit(site("2"))
	harness.WaitForContent(t, s.Path("calls"), "stop\n1stop\n2")
	daemon.Must("reload")
	daemon.Wait()
	harness.WantContent(t, s.Path("calls"), "stop\n1stop\n2")
}
