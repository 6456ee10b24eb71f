package integration

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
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
	writeFile(t, dir+"/modules/stamp/lib/puppet/type/stamp.rb", "Puppet::Type.newtype(:stamp) { ensurable; newparam(:path, namevar: true) }")
	writeFile(t, provider, strings.ReplaceAll(stampProvider, "EDITION", "first"))
	writeFile(t, dir+"/site.pp", fmt.Sprintf("stamp { '%s': ensure => present }", stamp))
	writeFile(t, stamp, "")
	stampedBy := func(edition string) (pid int) {
		eventually(t, "the stamp of the "+edition+" edition", func() bool {
			_, err := fmt.Sscanf(contentOf(stamp), edition+" %d\n", &pid)
			return err == nil
		})
		return pid
	}
	ends := func(pid int) {
		eventually(t, "the sync process to end", func() bool {
			status := contentOf("/proc/" + strconv.Itoa(pid) + "/status")
			return status == "" || strings.Contains(status, "zombie")
		})
	}
	daemon := startDaemon(t, dir+"/var", dir+"/site.pp")
	daemon.wait()

	killed := stampedBy("first")
	if err := syscall.Kill(killed, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	ends(killed)
	if err := os.Remove(stamp); err != nil {
		t.Fatal(err)
	}
	outdated := stampedBy("first")

	writeFile(t, provider, strings.ReplaceAll(stampProvider, "EDITION", "second"))
	daemon.wait()
	last := stampedBy("second")
	ends(outdated)

	daemon.kill()
	ends(last)
}
