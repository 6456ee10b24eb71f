package fallback

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/pinned"
	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/providers/internal/kit"
	. "github.com/tautcm/taut/providers/internal/providertest"
	"github.com/tautcm/taut/providers/resource"
)

// A probe writes down its value, a word from a file that it loads late, and the sync process's id. While
// there is a file NAME.hold, it does not finish.
const probeType = `Puppet::Type.newtype(:probe) do
  newparam(:name)
  newproperty(:value) do
    def retrieve = :unknown
    def sync
      require_relative '../../word'
      raise "failed in #{__FILE__}" if should == 'fail'
      File.write(resource[:name], "#{should} #{WORD} #{Process.ppid}")
      sleep 0.01 while File.exist?("#{resource[:name]}.hold")
    end
  end
end`

// A deployer prepares catalogs as the daemon does.
type deployer struct {
	*testing.T
	provider          Provider
	store             *pinned.Store
	dir, module, copy string
}

func newDeployer(t *testing.T) *deployer {
	testenv.Programs(t, "puppet")
	dir := t.TempDir()
	d := &deployer{t, New(Settings(t)), pinned.Open(dir + "/store"), dir, dir + "/modules/m", dir + "/store"}
	t.Cleanup(func() { d.provider.Close() })
	for _, folder := range []string{"/lib/puppet/type", "/files/tree"} {
		if err := os.MkdirAll(d.module+folder, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	Write(t, d.module+"/lib/puppet/type/probe.rb", probeType)
	d.setWord("old")
	return d
}

func (d *deployer) setWord(word string) { Write(d, d.module+"/lib/word.rb", "WORD = '"+word+"'") }

func (d *deployer) probe(value string) *graph.Resource {
	return Declare(d, "probe", d.dir+"/probe", fmt.Sprintf(`{"value": %q}`, value))
}

func (d *deployer) prepare(declarations ...*graph.Resource) (units []resource.Unit, site *kit.Site) {
	d.Helper()
	site = Site(d, declarations...)
	site.Modulepath, site.Files, site.Commitment = []string{d.dir + "/modules"}, d.store.NewSet(), &kit.Commitment{}
	for _, prepared := range d.provider.Prepare(d.Context(), site, declarations) {
		if units = append(units, prepared.Unit); prepared.Err != nil {
			d.Fatal(prepared.Err)
		}
	}
	return units, site
}

func (d *deployer) deploy(declarations ...*graph.Resource) []resource.Unit {
	d.Helper()
	units, site := d.prepare(declarations...)
	site.Commitment.Commit()
	if err := d.store.Prune(site.Files.Manifest()); err != nil {
		d.Fatal(err)
	}
	return units
}

// wantProbe syncs a probe, and returns the id of the process that did so.
func (d *deployer) wantProbe(unit resource.Unit, want string) (pid int) {
	d.Helper()
	wantChanges(d.T, unit.Resource, 1)
	text, _ := os.ReadFile(d.dir + "/probe")
	number, ok := strings.CutPrefix(string(text), want+" ")
	if pid, _ = strconv.Atoi(number); !ok || pid <= 1 {
		d.Fatalf("the probe wrote %q, want %q", text, want)
	}
	return pid
}

func (d *deployer) awaitEnd(pid int) {
	d.Helper()
	testenv.Eventually(d, "the end of the sync process", func() bool { return syscall.Kill(pid, 0) != nil })
}

func TestOnlyACommitChangesTheCodeAndTheCatalog(t *testing.T) {
	d := newDeployer(t)
	inForce := d.deploy(d.probe("one"))[0]
	pid := d.wantProbe(inForce, "one old")
	d.prepare(d.probe("dropped"))
	d.setWord("new")
	d.prepare(d.probe("dropped"))
	if again := d.wantProbe(inForce, "one old"); again != pid {
		t.Error("a dropped plan replaced the process")
	}

	_ = syscall.Kill(pid, syscall.SIGKILL)
	d.awaitEnd(pid)
	_, _ = inForce.Resource.Check(t.Context(), resource.Everything) // this one may still meet the death, and fail
	pid = d.wantProbe(inForce, "one old")

	next := d.deploy(d.probe("one"))[0]
	if next.Context == inForce.Context {
		t.Error("new Ruby would not replace the unit")
	}
	d.awaitEnd(pid)
	pid = d.wantProbe(next, "one new")
	if again := d.wantProbe(d.deploy(d.probe("two"))[0], "two new"); again != pid {
		t.Error("a new catalog on the same code replaced the process")
	}

	_, err := Sync(t, d.deploy(d.probe("fail"))[0].Resource)
	wantError(t, err, "failed in "+d.module+"/lib/puppet/type/probe.rb")
	if _, site := d.prepare(); site.Files.Paths() != nil {
		t.Errorf("with nothing to sync, it pinned %v", site.Files.Paths())
	}
	d.deploy()
	d.awaitEnd(pid)
}

func TestASlowResourceHoldsUpNoDeploy(t *testing.T) {
	d := newDeployer(t)
	slow := d.deploy(d.probe("one"))[0]
	Write(t, d.dir+"/probe.hold", "")
	done := make(chan error)
	go func() {
		_, err := Sync(t, slow.Resource)
		done <- err
	}()
	testenv.Eventually(t, "the slow resource's start", func() bool { _, err := os.Stat(d.dir + "/probe"); return err == nil })
	d.deploy(d.probe("two"))
	next := d.deploy(d.probe("three"))[0]
	_ = os.Remove(d.dir + "/probe.hold")
	if err := <-done; err != nil {
		t.Errorf("the slow resource was cut short: %v", err)
	}
	d.wantProbe(next, "three old")
}

func TestPuppetReadsTheRevisionsSources(t *testing.T) {
	d := newDeployer(t)
	Write(t, d.module+"/files/f", "one")
	Write(t, d.module+"/files/tree/leaf", "leaf")
	catalog := []*graph.Resource{
		Declare(t, "file", d.dir+"/f", `{"source": ["puppet:///modules/m/better", "puppet:///modules/m/f"], "source_permissions": "use"}`),
		Declare(t, "file", d.dir+"/tree", `{"source": "puppet:///modules/m/tree", "recurse": true}`),
	}
	first := d.deploy(catalog...)
	Write(t, d.module+"/files/better", "two")
	Write(t, d.module+"/files/tree/leaf", "edited")
	wantChanges(t, first[0].Resource, 1)
	WantFile(t, d.dir+"/f", "one")
	if info, err := os.Stat(d.dir + "/f"); err != nil || info.Mode() != 0o600 {
		t.Errorf("the mode of the source was not used: %v", err)
	}

	// The tree's unit is unchanged, so the engine keeps its old resource.
	Write(t, d.module+"/files/tree/leaf", "leaf")
	d.setWord("new")
	second := d.deploy(catalog...)
	if first[0].Context == second[0].Context || first[1].Context != second[1].Context {
		t.Errorf("the contexts were %q and %q", []string{first[0].Context, first[1].Context}, []string{second[0].Context, second[1].Context})
	}
	_ = os.RemoveAll(d.dir + "/modules")
	wantChanges(t, first[1].Resource, 2)
	WantFile(t, d.dir+"/tree/leaf", "leaf")

	_ = os.RemoveAll(d.copy)
	_, err := Sync(t, second[0].Resource)
	wantError(t, err, "no longer what this revision was deployed with")
	WantFile(t, d.dir+"/f", "one")
}

func TestPuppetIsNotLetPastAMountThatHasGone(t *testing.T) {
	d := newDeployer(t)
	Write(t, d.dir+"/fileserver.conf", "[production]\npath "+d.dir+"/gone\n")
	site := Site(t, Declare(t, "file", d.dir+"/f", fmt.Sprintf(`{"source": ["puppet:///production/f", "%s/lib/word.rb"]}`, d.module)))
	site.FileserverConfig = d.dir + "/fileserver.conf"
	_, err := Sync(t, d.provider.Prepare(t.Context(), site, site.Catalog.Resources)[0].Unit.Resource)
	wantError(t, err, "mount [production] has no directory")
}

func TestWithNoRoomRubyRunsInPlaceUntilItChanges(t *testing.T) {
	d := newDeployer(t)
	Write(t, d.copy, "not a folder")
	unit := d.deploy(d.probe("one"))[0]
	d.wantProbe(unit, "one old")
	d.setWord("new")
	_, err := Sync(t, unit.Resource)
	wantError(t, err, "word.rb is no longer what this revision was deployed with")
	d.setWord("old")
	d.wantProbe(unit, "one old")
}
