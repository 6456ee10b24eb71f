package harm

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestLostVolumeIsMountedBeforeAnythingIsMadeInIt(t *testing.T) {
	if !inOwnHost(t) {
		return
	}
	harness.Shell(t, "mkdir /srv/volume /srv/data")
	daemon := enforceSite(t, `mount { '/srv/data': ensure => mounted, device => '/srv/volume', fstype => 'none', options => 'bind' }
		-> file { '/srv/data/db': ensure => directory }
		-> exec { 'initdb': command => '/bin/echo empty >/srv/data/db/VERSION', creates => '/srv/data/db/VERSION' }`)
	daemon.Wait()
	harness.WriteFile(t, "/srv/volume/db/VERSION", "precious")
	harness.Shell(t, "umount --lazy /srv/data")
	harness.WaitForContent(t, "/srv/data/db/VERSION", "precious")
	daemon.Wait()

	harness.Shell(t, "mv /srv/volume /srv/unplugged; umount --lazy /srv/data")
	daemon.WaitUntilFault("Mount[/srv/data]")
	outlastGrace()
	if entries, err := os.ReadDir("/srv/data"); len(entries) > 0 || err != nil {
		t.Errorf("the bare mount point holds %v, %v", entries, err)
	}

	harness.Shell(t, "mv /srv/unplugged /srv/volume")
	daemon.Must("retry")
	daemon.WaitUntilHealthy()
	harness.WantContent(t, "/srv/data/db/VERSION", "precious")
}

func TestCommandThatWasCutShortIsNotTakenForDone(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			// Like tar, the command makes its guard's path first. It lasts until it is allowed to end or its daemon has gone.
			scratch := harness.NewScratch(t, `exec { 'unpack':
				command  => 'echo begun >app; until test -e go-on; do kill -0 $PPID || exit 1; sleep 0.05; done; echo whole >app',
				provider => shell,
				creates  => "${dir}/app",
			}
			-> file { "${dir}/after": content => 'made' }`)
			first := scratch.Run(scratch.Offline()...)
			harness.WaitForContent(t, scratch.Path("app"), "begun\n")
			first.Signal(signal)
			<-first.Exited

			second := scratch.Run(scratch.Offline()...)
			second.WaitForFault("Exec[unpack]")
			harness.WantContent(t, scratch.Path("app"), "begun\n")
			if _, err := os.Stat(scratch.Path("after")); err == nil {
				t.Error("what depends on the command was applied")
			}

			harness.WriteFile(t, scratch.Path("go-on"), "")
			second.Must("retry")
			second.WaitUntilHealthy()
			harness.WantContent(t, scratch.Path("app"), "whole\n")
			harness.WantContent(t, scratch.Path("after"), "made")
		})
	}
}

func TestCreatesPathThatIsBeingSwappedRunsNothing(t *testing.T) {
	t.Parallel()
	scratch := harness.NewScratch(t, `exec { 'echo fresh >app': creates => "${dir}/app", provider => shell }`)
	harness.WriteFile(t, scratch.Path("app"), "old")
	daemon := scratch.Run(append(scratch.Offline(), "--grace", "1h")...)
	daemon.Wait()
	harness.Must(t, "mv", scratch.Path("app"), scratch.Path("app.old"))
	daemon.WaitForLog("notrun")
	outlastGrace()
	if _, err := os.Stat(scratch.Path("app")); err == nil {
		t.Error("the command ran during the grace")
	}
}

func TestRubyResourceThatNeverConvergesIsLeftAlone(t *testing.T) {
	testenv.Programs(t, "puppet")
	testenv.MachineFacts(t)
	t.Parallel()
	scratch := harness.NewScratch(t, `appender { "${dir}/log": line => 'again' }`)
	harness.WriteFile(t, scratch.Path("modules/appender/lib/puppet/type/appender.rb"), `Puppet::Type.newtype(:appender) do
		newparam(:path, namevar: true)
		newproperty(:line) do
			def retrieve = :unknown
			def sync = File.write(resource[:path], "#{should}\n", mode: 'a')
		end
	end`)
	daemon := scratch.Run(append(scratch.Offline(), "--modulepath", scratch.Path("modules"), "--grace", briefGrace.String())...)
	daemon.Wait()
	outlastGrace()
	daemon.Wait()
	if lines := strings.Count(harness.ContentOf(scratch.Path("log")), "again"); lines < 1 || lines > 2 {
		t.Errorf("it was applied %d times, want once, or twice to learn that it never converges", lines)
	}
}
