package integration

import (
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
)

func TestAFullVardirIsAFaultThatLosesNothing(t *testing.T) {
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	code := func(content string) string {
		return `file { ["${dir}/conf", "${dir}/alone"]: content => '` + content + `' }
			exec { 'cp conf copy': refreshonly => true, subscribe => File["${dir}/conf"] }`
	}
	s := newScratch(t, code("one"))
	shell(t, "mkdir "+s.vardir+"; mount -t tmpfs -o size=1m,mode=700 none "+s.vardir)
	defer must(t, "umount", "-l", s.vardir)
	daemon := s.run()
	daemon.wait()
	daemon.stop()
	// With no history yet, there is no room left in its last block either.
	shell(t, "cd "+s.vardir+"; rm history.jsonl; cat /dev/zero >filler || true")

	daemon = s.run()
	s.edit(code("two"))
	waitForContent(t, s.path("alone"), "two")
	daemon.waitUntilFault("cannot write the history", "cannot write the journal", "cannot keep the catalog", "no space left on device")
	wantContent(t, s.path("conf"), "one") // its refresh could not be recorded

	must(t, "rm", s.vardir+"/filler")
	waitForContent(t, s.path("copy"), "two")
	daemon.waitUntilHealthy()
	daemon.kill()

	s.edit("broken {")
	writeFile(t, s.path("conf"), "edited")
	s.run()
	waitForContent(t, s.path("conf"), "two")
	if history := contentOf(s.vardir + "/history.jsonl"); !strings.Contains(history, "/alone]") {
		t.Fatalf("the history lacks the change made while the disk was full:\n%s", history)
	}
}
