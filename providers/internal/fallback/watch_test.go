package fallback

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/providers/internal/kit"
	. "github.com/tautcm/taut/providers/internal/providertest"
	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

// describeSights marks what is polled with ~, and what is left to the run interval with !.
func describeSights(watcher resource.Watcher) string {
	var parts []string
	for _, sight := range watcher.Watching() {
		parts = append(parts, [...]string{"", "~", "!"}[sight.Manner]+sight.What)
	}
	return strings.Join(parts, "; ")
}

// These are the cases that docs/watching-types.md has no installed module or no row for.
func TestWhatTheRulesWatch(t *testing.T) {
	dir := testenv.WriteFiles(t, t.TempDir(), map[string]string{"etc/app/one": "", "etc/two": ""})
	settings := kit.Settings{Files: watchers.NewFiles()}
	defer settings.Files.Close()
	const secret = `{"__ptype": "Sensitive", "__pvalue": "set /files/etc/secret 1"}`
	for _, c := range []struct{ typeName, title, attributes, provider, want string }{
		{"novel", "a", `{}`, "", "!its state, which only its Ruby provider can read"},
		{"novel", "/a", `{}`, "", "the file /a; !whatever else its Ruby provider reads"},
		{"sysctl", "vm.swappiness", `{"target": "/a"}`, "augeas", "the file /a; ~the kernel parameter vm.swappiness"},
		{"sysctl", "vm.swappiness", `{"apply": false}`, "augeas", "the file /etc/sysctl.conf"},
		{"sysctl_runtime", "a/../../b", `{}`, "", "!the kernel parameter a/../../b"},
		{"firewall", "1", `{"ensure": "absent"}`, "", "all of iptables' chains"},
		{"firewallchain", "A:B:nat:ethernet", `{}`, "", "the chain A:B of the table nat; !the tables of legacy ebtables"},
		{"firewalld_port", "web", `{}`, "", "the tree /etc/firewalld"},
		{"firewalld_zone", "public", `{"purge_ports": true}`, "", "the tree /etc/firewalld; the tables, chains and rules of nf_tables"},
		{"file", "/a", `{"recurse": true, "source": ["file:///b", "https://example.com/c"]}`, "", "the tree /a; the tree /b; !its source"},
		{"vcsrepo", "/a", `{}`, "git", "the file /a; !its revision and its remotes"},
		{"alternatives", "java", `{}`, "rpm", "the file /etc/alternatives/java; the file /var/lib/alternatives/java"},
		{"augeas", "a", `{"root": "DIR", "incl": "/etc/app/*.conf"}`, "", "the tree DIR/etc/app"},
		{"augeas", "a", `{"root": "DIR", "changes": "set /files/etc/later/file/key 1"}`, "", "the tree DIR/etc/later"},
		{"augeas", "a", `{"context": "/filesDIR/etc/two/section", "changes": "set key[. = 'a'] b"}`, "", "the file DIR/etc/two"},
		{
			"augeas", "a", `{"context": "/filesDIR/etc", "changes": ["ins key after app/one/other"], "onlyif": "get 'two/key' == 1"}`, "",
			"the file DIR/etc/app/one; the file DIR/etc/two",
		},
		{"augeas", "a", `{"changes": ` + secret + `}`, "", "!any other file that its commands reach"},
	} {
		declaration := Declare(t, c.typeName, c.title, strings.ReplaceAll(c.attributes, "DIR", dir))
		w := newWatch(managed{
			settings: settings, shared: newSharedWatches(settings), declaration: declaration,
			provider: c.provider, paths: namedPaths(declaration),
		})
		if got := strings.ReplaceAll(describeSights(w), dir, "DIR"); got != c.want {
			t.Errorf("%s %s watches %q, want %q", declaration.Ref, c.attributes, got, c.want)
		}
	}
}

// Each check of a drifted augeas resource writes such files, and removes them.
func TestAugeasIsNotWokenByItsOwnCheck(t *testing.T) {
	dir := testenv.WriteFiles(t, t.TempDir(), map[string]string{"etc/app/one": "", "etc/two": ""})
	settings := kit.Settings{Files: watchers.NewFiles()}
	defer settings.Files.Close()
	declaration := Declare(t, "augeas", "a", `{"root": "`+dir+`", "incl": "/etc/app/*"}`)
	var wakes atomic.Int32
	w := newWatch(managed{settings: settings, declaration: declaration})
	w.Watch(func() { wakes.Add(1) })
	defer w.Unwatch()

	// Events come in order, so the last write shows that the others have been dealt with.
	var isThrough atomic.Bool
	defer settings.Files.Subscribe(dir+"/etc/two", watchers.Itself, func(string) { isThrough.Store(true) }).Close()
	Write(t, dir+"/etc/app/one.augnew.Xy12ab", "new")
	Write(t, dir+"/etc/app/one.augnew", "new")
	Write(t, dir+"/etc/two", "new")
	testenv.Eventually(t, "the events", isThrough.Load)
	if wakes.Load() > 0 {
		t.Error("it was woken")
	}
	Write(t, dir+"/etc/app/one", "new")
	testenv.Eventually(t, "a wake for the file itself", func() bool { return wakes.Load() > 0 })
}

func TestAChildOfIniSettingWatchesItsProvidersFile(t *testing.T) {
	b := newBench(t, Settings(t), "inifile")
	testenv.WriteFiles(t, b.modulepath[0]+"/app/lib/puppet", map[string]string{
		"type/app_config.rb": "Puppet::Type.newtype(:app_config) { ensurable; newparam(:name); newproperty(:value) }",
		"provider/app_config/ini.rb": `Puppet::Type.type(:app_config).provide(:ini, parent: Puppet::Type.type(:ini_setting).provider(:ruby)) do
			def file_path = '/etc/app.ini'
		end`,
	})
	unit := b.unit(t, Declare(t, "app_config", "main/port", `{"value": "80"}`))
	if got := describeSights(unit.Resource.(resource.Watcher)); got != "the file /etc/app.ini" {
		t.Errorf("it watches %q", got)
	}
}

func TestAnOldProcessIsReplacedByOneThatIsReady(t *testing.T) {
	d := newDeployer(t)
	declarations := []*graph.Resource{d.probe("one")}
	old := d.wantProbe(d.deploy(declarations...)[0], "one old")
	crew := d.provider.(*embedded).crew
	crew.regular.born.Store(new(time.Now().Add(-longestLife)))

	d.deploy(declarations...)
	if crew.regular.born.Load() == nil {
		t.Error("the next repair would have to wait for Ruby to start")
	}
	d.awaitEnd(old)
}
