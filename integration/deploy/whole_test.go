package deploy

import (
	"os"
	"strings"
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/testenv"
)

func TestACommitThatDoesNotCompileShipsNoneOfItsFiles(t *testing.T) {
	s := newSite(t)
	withTree := func(files map[string]string, entry string) map[string]string {
		files["manifests/tree.pp"] = "file { '" + s.path("out/tree") + "': source => 'puppet:///modules/app/tree', recurse => true, purge => true }"
		files["modules/app/files/tree/"+entry] = entry
		return files
	}
	good := s.commit("origin", withTree(s.release(1), "old"))
	s.clone()
	daemon := s.start()
	daemon.Wait()

	s.shell("rm origin/modules/app/files/tree/old")
	s.push(withTree(s.brokenRelease(2), "new"))
	for range 2 {
		daemon.WaitForFault("a broken release")
		s.wantInForce(1)
		harness.WriteFile(t, s.path("out/tree/old"), "drifted")
		harness.WaitForContent(t, s.path("out/tree/old"), "old")
		harness.WantContent(t, s.path("out/tree/new"), "")
		if status := daemon.Status(); status.State != "stale" || status.Catalog.Revision != good {
			t.Fatalf("want a stale node on %s, got %+v", good, status)
		}
		daemon.Kill()
		daemon = s.start()
	}
	s.wantNeverWritten(2)

	s.push(s.release(3))
	s.waitFor(3)
	daemon.Wait()
	harness.WantContent(t, s.path("out/tree/new"), "new")
	harness.WantContent(t, s.path("out/tree/old"), "")
}

func TestRepairsNeedNothingOfTheCode(t *testing.T) {
	s := newSite(t)
	s.place(s.release(1))
	daemon := s.start()
	daemon.Wait()
	s.shell("rm -r release* " + s.code)
	s.wantInForce(1)
	daemon.Kill()
	s.start()
	s.wantInForce(1)
}

func TestAnEditOfAModulesFileIsANewRevision(t *testing.T) {
	s := newSite(t)
	s.place(map[string]string{
		"manifests/site.pp":      "file { '" + s.path("out/motd") + "': source => 'puppet:///modules/app/motd' }",
		"modules/app/files/motd": "first",
	})
	daemon := s.start()
	daemon.Wait()
	s.edit("modules/app/files/motd", "second")
	harness.WaitForContent(t, s.path("out/motd"), "second")
	daemon.Wait()
	if revisions := daemon.Revisions(); len(revisions) != 2 || revisions[0].ID == revisions[1].ID {
		t.Fatalf("got %+v", revisions)
	}
	daemon.Must("revert")
	harness.WaitForContent(t, s.path("out/motd"), "first")
}

func TestALargeFileOfABrokenCommitIsNotShippedEither(t *testing.T) {
	s := newSite(t)
	files := map[string]string{
		"manifests/site.pp":       "file { '" + s.path("out/image") + "': source => 'puppet:///modules/app/image' }",
		"modules/app/files/image": "first",
	}
	s.place(files)
	image := s.code + "/modules/app/files/image"
	s.shell("truncate --size 65M " + image)
	daemon := s.start()
	daemon.Wait()

	s.edit("manifests/broken.pp", "fail('a broken release')")
	daemon.WaitForFault("a broken release")
	s.shell("printf other | dd of=" + image + " conv=notrunc status=none")
	// taut has no copy of so large a file, so it cannot repair this, and must say so.
	harness.WriteFile(t, s.path("out/image"), "drifted")
	daemon.WaitUntilFault("File[" + s.path("out/image") + "]")
	harness.WantContent(t, s.path("out/image"), "drifted")

	s.shell("rm " + s.code + "/manifests/broken.pp")
	daemon.WaitUntilHealthy()
	s.shell("cmp out/image " + image)
}

func TestAnAbsoluteSourceStaysLive(t *testing.T) {
	s := newSite(t)
	harness.WriteFile(t, s.path("source"), "first")
	s.place(map[string]string{"manifests/site.pp": "file { '" + s.path("out/copy") + "': source => '" + s.path("source") + "' }"})
	daemon := s.start()
	daemon.Wait()
	s.edit("manifests/broken.pp", "fail('a broken release')")
	daemon.WaitForFault("a broken release")

	writer, err := os.Create(s.path("source"))
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	if _, err := writer.WriteString("sec"); err != nil {
		t.Fatal(err)
	}
	daemon.Ask("wait", "--timeout", "1s")
	harness.WantContent(t, s.path("out/copy"), "first")
	if _, err := writer.WriteString("ond"); err != nil || writer.Close() != nil {
		t.Fatal("cannot finish the source: ", err)
	}
	harness.WaitForContent(t, s.path("out/copy"), "second")
}

// stampType is a type in Ruby that writes EDITION to its path.
const stampType = `Puppet::Type.newtype(:stamp) do
  newparam(:path, namevar: true)
  newproperty(:ensure) do
    def retrieve = File.exist?(resource[:path]) && File.read(resource[:path]) == 'EDITION' ? 'present' : 'absent'
    def sync = File.write(resource[:path], 'EDITION')
  end
end`

func TestTheRubyOfABrokenCommitAppliesNothing(t *testing.T) {
	testenv.Programs(t, "puppet")
	s := newSite(t)
	stamp := s.path("out/stamp")
	release := func(edition, more string) map[string]string {
		return map[string]string{
			"manifests/site.pp":                      "stamp { '" + stamp + "': ensure => present }\n" + more,
			"modules/stamp/lib/puppet/type/stamp.rb": strings.ReplaceAll(stampType, "EDITION", edition),
		}
	}
	s.commit("origin", release("first", ""))
	s.clone()
	daemon := s.start()
	daemon.Wait()
	s.push(release("second", "fail('a broken release')"))
	daemon.WaitForFault("a broken release")

	// A new daemon has to start Ruby afresh.
	daemon.Kill()
	harness.WriteFile(t, stamp, "drifted")
	s.start()
	harness.WaitForContent(t, stamp, "first")
}
