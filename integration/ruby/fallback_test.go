package ruby

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// stampProvider writes its edition and the pid of the sync process, which is the parent of each request.
const stampProvider = `Puppet::Type.type(:stamp).provide(:plain) do
  def exists? = File.exist?(resource[:path]) && File.read(resource[:path]).start_with?('EDITION ')
  def create = File.write(resource[:path], "EDITION #{Process.ppid}\n")
end`

func TestSyncProcessUnderTheDaemon(t *testing.T) {
	testenv.Programs(t, "puppet")
	dir := t.TempDir()
	provider, stamp := dir+"/modules/stamp/lib/puppet/provider/stamp/plain.rb", dir+"/out/stamp"
	harness.WriteFile(t, dir+"/modules/stamp/lib/puppet/type/stamp.rb", "Puppet::Type.newtype(:stamp) { ensurable; newparam(:path, namevar: true) }")
	harness.WriteFile(t, provider, strings.ReplaceAll(stampProvider, "EDITION", "first"))
	harness.WriteFile(t, dir+"/site.pp", fmt.Sprintf("stamp { '%s': ensure => present }", stamp))
	harness.WriteFile(t, stamp, "")
	stampedBy := func(edition string) (pid int) {
		testenv.Eventually(t, "the stamp of the "+edition+" edition", func() bool {
			_, err := fmt.Sscanf(harness.ContentOf(stamp), edition+" %d\n", &pid)
			return err == nil
		})
		return pid
	}
	ends := func(pid int) {
		testenv.Eventually(t, "the sync process to end", func() bool {
			status := harness.ContentOf("/proc/" + strconv.Itoa(pid) + "/status")
			return status == "" || strings.Contains(status, "zombie")
		})
	}
	daemon := harness.StartDaemon(t, dir+"/var", dir+"/site.pp")
	daemon.Wait()

	killed := stampedBy("first")
	if err := syscall.Kill(killed, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	ends(killed)
	if err := os.Remove(stamp); err != nil {
		t.Fatal(err)
	}
	outdated := stampedBy("first")

	harness.WriteFile(t, provider, strings.ReplaceAll(stampProvider, "EDITION", "second"))
	daemon.Wait()
	last := stampedBy("second")
	ends(outdated)

	daemon.Kill()
	ends(last)
}

func TestSyncProcessReadsPuppetConf(t *testing.T) {
	testenv.Programs(t, "puppet")
	dir := testenv.WriteFiles(t, t.TempDir(), map[string]string{
		"modules/probe/lib/puppet/type/probe.rb": "Puppet::Type.newtype(:probe) { ensurable; newparam(:path, namevar: true) }",
		"modules/probe/lib/puppet/provider/probe/plain.rb": `Puppet::Type.type(:probe).provide(:plain) do
			NAMES = %i[http_proxy_port http_read_timeout digest_algorithm ssldir hostcrl statefile libdir]
			def exists? = File.exist?(resource[:path])
			def create = File.write(resource[:path], NAMES.map { |name| "#{Puppet[name]}\n" }.join)
		end`,
	})
	harness.WriteFile(t, dir+"/puppet.conf", strings.ReplaceAll(`
[main]
vardir = DIR/agent
ssldir = $vardir/ssl
hostcrl = $vardir/crl.pem
statedir = DIR/agent-state
libdir = DIR/agent-plugins
http_proxy_port = 1111
http_read_timeout = 2m
log_level = err
[agent]
http_proxy_port = 2222
digest_algorithm = sha512
tags = overridden
`, "DIR", dir))
	harness.WriteFile(t, dir+"/site.pp", fmt.Sprintf("probe { '%s/seen': ensure => present, tag => chosen }", dir))
	harness.Must(t, harness.Taut, "apply", dir+"/site.pp", "--config", dir+"/puppet.conf", "--vardir", dir+"/taut", "--tags", "chosen")
	want := "2222\n120\nsha512\nDIR/agent/ssl\nDIR/agent/crl.pem\nDIR/taut/puppet/state/state.yaml\nDIR/taut/puppet/lib\n"
	harness.WantContent(t, dir+"/seen", strings.ReplaceAll(want, "DIR", dir))
	for _, untouched := range []string{"agent", "agent-state", "agent-plugins"} {
		if _, err := os.Stat(dir + "/" + untouched); err == nil {
			t.Errorf("%s was created", untouched)
		}
	}
}
