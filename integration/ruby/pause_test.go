package ruby

import (
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestAPauseOfARubyTypesTargetHoldsIt(t *testing.T) {
	testenv.Programs(t, "puppet")
	t.Parallel()
	s := harness.NewScratch(t, `note { 'first': ensure => present, target => "${dir}/note" }`)
	harness.WriteFile(t, s.Path("code/modules/note/lib/puppet/type/note.rb"),
		"Puppet::Type.newtype(:note) { ensurable; newparam(:name, namevar: true); newparam(:target) }")
	harness.WriteFile(t, s.Path("code/modules/note/lib/puppet/provider/note/plain.rb"), `Puppet::Type.type(:note).provide(:plain) do
  def exists? = File.exist?(resource[:target]) && File.read(resource[:target]) == 'managed'
  def create = File.write(resource[:target], 'managed')
end`)
	daemon := s.Run("--grace", "0")
	daemon.Wait()
	harness.WantMatch(t, daemon.Must("pause", s.Path("note")), "holds 1 resource")
	harness.WriteFile(t, s.Path("note"), "by hand")
	s.Edit(`note { 'second': ensure => present, target => "${dir}/note" }`)
	daemon.Wait()
	harness.WantContent(t, s.Path("note"), "by hand")
	harness.WantMatch(t, daemon.Must("why", s.Path("note")), `written by: Note\[second\]\n +state: paused`)
	daemon.Must("resume", s.Path("note"))
	harness.WaitForContent(t, s.Path("note"), "managed")
}
