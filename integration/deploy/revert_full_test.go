package deploy

import (
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestARevertThatEndsOnAFullDiskStaysEnded(t *testing.T) {
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	code := func(content string) string { return `file { "${dir}/conf": content => '` + content + `' }` }
	s := harness.NewScratch(t, code("one"))
	harness.Shell(t, "mkdir "+s.Vardir+"; mount -t tmpfs -o size=1m,mode=700 none "+s.Vardir)
	defer harness.Must(t, "umount", "-l", s.Vardir)
	daemon := s.Run()
	daemon.Wait()
	s.Edit(code("two"))
	daemon.Wait()
	daemon.Must("revert")
	harness.WaitForContent(t, s.Path("conf"), "one")

	harness.Shell(t, "cat /dev/zero >"+s.Vardir+"/filler || true")
	daemon.Must("reload", "--now")
	daemon.WaitForFault("cannot keep the catalog")
	daemon.Must("reload")

	harness.Must(t, "rm", s.Vardir+"/filler")
	daemon.Must("reload")
	daemon.Kill()
	s.Run().Wait()
	harness.WantContent(t, s.Path("conf"), "two")
}
