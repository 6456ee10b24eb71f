package daemon

import (
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestAFullVardirIsAFaultThatLosesNothing(t *testing.T) {
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	code := func(content string) string {
		return `file { ["${dir}/conf", "${dir}/alone"]: content => '` + content + `' }
			exec { 'cp conf copy': refreshonly => true, subscribe => File["${dir}/conf"] }`
	}
	s := harness.NewScratch(t, code("one"))
	harness.Shell(t, "mkdir "+s.Vardir+"; mount -t tmpfs -o size=1m,mode=700 none "+s.Vardir)
	defer harness.Must(t, "umount", "-l", s.Vardir)
	daemon := s.Run()
	daemon.Wait()
	daemon.Stop()
	// With no history yet, there is no room left in its last block either.
	harness.Shell(t, "cd "+s.Vardir+"; rm history.jsonl; cat /dev/zero >filler || true")

	daemon = s.Run()
	s.Edit(code("two"))
	harness.WaitForContent(t, s.Path("alone"), "two")
	daemon.WaitUntilFault("cannot write the history", "cannot write the journal", "cannot keep the catalog", "no space left on device")
	harness.WantContent(t, s.Path("conf"), "one") // its refresh could not be recorded

	harness.Must(t, "rm", s.Vardir+"/filler")
	harness.WaitForContent(t, s.Path("copy"), "two")
	daemon.WaitUntilHealthy()
	daemon.Kill()

	s.Edit("broken {")
	harness.WriteFile(t, s.Path("conf"), "edited")
	s.Run()
	harness.WaitForContent(t, s.Path("conf"), "two")
	if history := harness.ContentOf(s.Vardir + "/history.jsonl"); !strings.Contains(history, "/alone]") {
		t.Fatalf("the history lacks the change made while the disk was full:\n%s", history)
	}
}
