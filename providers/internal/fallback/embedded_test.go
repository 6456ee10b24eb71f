package fallback

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/rubyproc"
	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/providers/internal/kit"
	. "github.com/tautcm/taut/providers/internal/providertest"
	"github.com/tautcm/taut/providers/resource"
)

type bench struct {
	provider   Provider
	modulepath []string
}

func newBench(t *testing.T, settings kit.Settings, debianModules ...string) *bench {
	t.Helper()
	modules := t.TempDir()
	if err := os.CopyFS(modules, os.DirFS("testdata/modules")); err != nil {
		t.Fatal(err)
	}
	testenv.Modules(t, debianModules...)
	for _, name := range debianModules {
		if err := os.Symlink(filepath.Join(testenv.SystemModules, name), filepath.Join(modules, name)); err != nil {
			t.Fatal(err)
		}
	}
	b := &bench{New(settings), []string{modules}}
	t.Cleanup(func() { b.provider.Close() })
	return b
}

// prepare hands the first count resources to the provider.
func (b *bench) prepare(t *testing.T, count int, resources ...*graph.Resource) []kit.Prepared {
	t.Helper()
	site := Site(t, resources...)
	site.Modulepath = b.modulepath
	return b.provider.Prepare(t.Context(), site, resources[:count])
}

func (b *bench) unit(t *testing.T, resources ...*graph.Resource) resource.Unit {
	t.Helper()
	prepared := b.prepare(t, 1, resources...)[0]
	if prepared.Err != nil {
		t.Fatal(prepared.Err)
	}
	return prepared.Unit
}

func wantChanges(t *testing.T, r resource.Resource, count int) []resource.Change {
	t.Helper()
	changes, err := Sync(t, r)
	if err != nil || len(changes) != count {
		t.Fatalf("got %+v, %v; want %d changes", changes, err, count)
	}
	return changes
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}

const secret = `{"__ptype": "Sensitive", "__pvalue": %q}`

func TestEmbedded(t *testing.T) {
	testenv.Programs(t, "puppet")
	b := newBench(t, Settings(t), "datacat", "concat", "mailalias")
	for name, test := range map[string]func(*testing.T, *bench, string){
		"life cycle": lifeCycle, "refusals": refusals, "secrets": secretsStayHidden, "generated": generated,
		"purge": purgeSparesTheCatalog, "neighbours": neighbours, "refused catalog": refusedCatalog, "parsed file": parsedFile,
		"batch": batch, "kinds and spared": kindsAndSpared, "rerun": rerun,
	} {
		t.Run(name, func(t *testing.T) { test(t, b, t.TempDir()) })
	}
}

func lifeCycle(t *testing.T, b *bench, dir string) {
	path, folder := dir+"/g", Declare(t, "file", dir, `{"ensure": "directory"}`)
	unit := b.unit(t, Declare(t, "gadget", path, `{"ensure": "present", "value": "one", "require": "Exec[elsewhere]"}`), folder)
	if len(unit.Automatic) != 1 || unit.Automatic[0].Before != folder {
		t.Errorf("automatic relationships: %+v", unit.Automatic)
	}
	if what := unit.Resource.(resource.Watcher).Watching()[0].What; !strings.Contains(what, path) {
		t.Errorf("watches %q", what)
	}
	if changes, err := unit.Resource.Check(t.Context(), resource.Everything); err != nil || len(changes) != 1 {
		t.Fatalf("check: %v, %v", changes, err)
	}
	if _, err := os.Stat(path); err == nil {
		t.Error("the check made the file")
	}
	wantChanges(t, unit.Resource, 1)
	wantChanges(t, unit.Resource, 0)
	Write(t, path, "edited")
	if change := wantChanges(t, unit.Resource, 1)[0]; change.Property != "value" || !strings.Contains(change.Message, "edited") {
		t.Errorf("the repair was %+v", change)
	}
	WantFile(t, path, "one")
	if _, err := unit.Resource.(resource.Refresher).Refresh(t.Context()); err != nil {
		t.Error(err)
	}
	WantFile(t, path+".refreshes", "refresh\n")
}

func refusals(t *testing.T, b *bench, dir string) {
	results := b.prepare(t, 3, Declare(t, "starship", "x", `{}`), Declare(t, "gadget", dir, `{"colour": "red"}`),
		Declare(t, "gadget", dir+"/no/folder", `{"ensure": "present", "value": "x"}`))
	wantError(t, results[0].Err, "no module on the module path has this resource type")
	wantError(t, results[1].Err, "colour")
	_, err := Sync(t, results[2].Unit.Resource)
	wantError(t, err, "No such file or directory")
}

func secretsStayHidden(t *testing.T, b *bench, dir string) {
	gadget := func(value, more string) *graph.Resource {
		return Declare(t, "gadget", dir+"/g", `{"ensure": "present", "value": `+fmt.Sprintf(secret, value)+more+`}`)
	}
	Write(t, dir+"/g", "hunter1")
	_, failure := Sync(t, b.unit(t, gadget("hunter2", `, "mishap": "refuse"`)).Resource)
	invalid := b.prepare(t, 1, gadget("a \"hunter\" that is far too long", ""))[0].Err
	changes := wantChanges(t, b.unit(t, gadget("hunter2", "")).Resource, 1)
	WantFile(t, dir+"/g", "hunter2")
	wantError(t, failure, "could not store "+graph.Redacted)
	wantError(t, invalid, "too long")
	if all := fmt.Sprint(failure, invalid, changes); strings.Contains(strings.ToLower(all), "hunter") {
		t.Errorf("a secret shows in %s", all)
	}
}

func generated(t *testing.T, b *bench, dir string) {
	unit := b.unit(t, Declare(t, "gadget", dir+"/g", fmt.Sprintf(`{"siblings": ["%s/made", "%[1]s/declared"]}`, dir)),
		Declare(t, "gadget", dir+"/declared", `{"ensure": "present", "value": "own"}`))
	if change := wantChanges(t, unit.Resource, 1)[0]; change.Subject != "Gadget["+dir+"/made]" {
		t.Errorf("the change was %+v", change)
	}
	WantFile(t, dir+"/made", "sibling")
}

func purgeSparesTheCatalog(t *testing.T, b *bench, dir string) {
	for _, name := range []string{"managed", "joined", "stray"} {
		Write(t, dir+"/"+name, name)
	}
	joined, fragment := Declare(t, "concat_file", dir+"/joined", `{}`),
		Declare(t, "concat_fragment", "f", fmt.Sprintf(`{"target": "%s/joined", "content": "piece"}`, dir))
	unit := b.unit(t, Declare(t, "file", dir, `{"ensure": "directory", "recurse": true, "purge": true}`),
		Declare(t, "file", dir+"/managed", `{"content": "the engine's to write", "checksum": "new"}`), joined, fragment)
	wantChanges(t, unit.Resource, 1)
	WantFile(t, dir+"/managed", "managed")
	WantFile(t, dir+"/joined", "joined")
	wantChanges(t, b.unit(t, joined, fragment).Resource, 1)
	WantFile(t, dir+"/joined", "piece")
}

func neighbours(t *testing.T, b *bench, dir string) {
	file := Declare(t, "file", dir+"/f", `{"content": "placeholder"}`)
	catalog := []*graph.Resource{
		file, Declare(t, "datacat_fragment", "a", `{"target": "c", "data": {"k": "v"}}`),
		Declare(t, "datacat_collector", "c", fmt.Sprintf(
			`{"template": "t", "template_body": "<%%= @data['k'] %%>", "target_resource": %q, "target_field": "content"}`, file.Ref)),
	}
	if entangled := Entangled(Site(t, catalog...)); len(entangled) != 1 || !entangled[file] {
		t.Errorf("entangled: %v", entangled)
	}
	unit := b.unit(t, catalog...)
	wantChanges(t, unit.Resource, 1)
	WantFile(t, dir+"/f", "v")
	catalog[1] = Declare(t, "datacat_fragment", "a", `{"target": "c", "data": {"k": "w"}}`)
	if b.unit(t, catalog...).Context == unit.Context {
		t.Error("a changed fragment would not replace the file's unit")
	}
}

func refusedCatalog(t *testing.T, b *bench, dir string) {
	inForce := b.unit(t, Declare(t, "gadget", dir+"/g", `{"ensure": "present", "value": "good"}`))
	b.unit(t, Declare(t, "gadget", dir+"/g", `{"ensure": "present", "value": "refused"}`))
	wantChanges(t, inForce.Resource, 1)
	WantFile(t, dir+"/g", "good")
}

func parsedFile(t *testing.T, b *bench, dir string) {
	unit := b.unit(t, Declare(t, "mailalias", "ops", fmt.Sprintf(`{"recipient": "root", "target": "%s/aliases"}`, dir)))
	for range 3 {
		Write(t, dir+"/aliases", "")
		wantChanges(t, unit.Resource, 1)
		wantChanges(t, unit.Resource, 0)
	}
}

func batch(t *testing.T, b *bench, dir string) {
	Write(t, dir+"/aliases", "a: root\nc: root\n")
	var catalog []*graph.Resource
	for _, name := range []string{"a", "b", "c"} {
		catalog = append(catalog, Declare(t, "mailalias", name, fmt.Sprintf(`{"recipient": "root", "target": "%s/aliases"}`, dir)))
	}
	catalog = append(catalog, Declare(t, "mailalias", "d", fmt.Sprintf(`{"recipient": "root", "target": "%s/no/folder"}`, dir)))
	var members []resource.Resource
	for _, prepared := range b.prepare(t, len(catalog), catalog...) {
		if members = append(members, prepared.Unit.Resource); prepared.Unit.Traits.Group == "" {
			t.Error("a provider that prefetches has no group")
		}
	}
	batcher := members[0].(resource.Batcher)
	if checked := batcher.CheckBatch(t.Context(), members, resource.Everything); checked[0].Changes != nil || checked[1].Changes == nil || checked[2].Changes == nil {
		t.Errorf("checked: %+v", checked)
	}
	applied := batcher.ApplyBatch(t.Context(), members[1:], nil)
	if len(applied[0].Changes) != 1 || applied[0].Err != nil || applied[1].Changes != nil || applied[1].Err != nil {
		t.Errorf("applied: %+v", applied)
	}
	wantError(t, applied[2].Err, "No such file or directory")
	wantChanges(t, members[1], 0)
}

func TestMishapCostsOneRequest(t *testing.T) {
	testenv.Programs(t, "puppet")
	b, dir := newBench(t, Settings(t)), t.TempDir()
	causes := map[string]string{"crash": "SIGKILL", "crash the server": "killed", "hang": "no answer came", "flood": "printed more than"}
	catalog := []*graph.Resource{Declare(t, "gadget", dir+"/g", `{"ensure": "present", "value": "x", "mishap": "noise"}`)}
	for mishap := range causes {
		catalog = append(catalog, Declare(t, "gadget", dir+"/"+mishap, fmt.Sprintf(`{"ensure": "present", "mishap": %q}`, mishap)))
	}
	results := b.prepare(t, len(catalog), catalog...)
	for i, result := range results[1:] {
		mishap := catalog[i+1].Params.Text("mishap")
		if mishap == "hang" {
			result.Unit.Resource.(refreshing).timeout = 300 * time.Millisecond
		}
		_, err := Sync(t, result.Unit.Resource)
		wantError(t, err, causes[mishap])
		Write(t, dir+"/g", "edited")
		wantChanges(t, results[0].Unit.Resource, 1)
	}
}

func TestChangedCodeIsLoaded(t *testing.T) {
	testenv.Programs(t, "puppet")
	b, path := newBench(t, Settings(t)), t.TempDir()+"/g"
	gadget := Declare(t, "gadget", path, `{"ensure": "present", "value": "x"}`)
	wantChanges(t, b.unit(t, gadget).Resource, 1)
	Write(t, b.modulepath[0]+"/gadget/lib/puppet/provider/gadget/plain.rb",
		"Puppet::Type.type(:gadget).provide(:plain) { def exists? = raise('the new code') }")
	_, err := Sync(t, b.unit(t, gadget).Resource)
	wantError(t, err, "the new code")
}

func TestWithoutRuby(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := rubyproc.FindRuby(""); err == nil {
		t.Setenv("TAUT_RUBY", "/no/ruby")
	}
	b := newBench(t, Settings(t))
	if results := b.prepare(t, 0, Declare(t, "file", "/a", `{}`)); len(results) != 0 {
		t.Errorf("with nothing to sync: %v", results)
	}
	err := b.prepare(t, 1, Declare(t, "gadget", "/g", `{}`))[0].Err
	wantError(t, err, "Gadget[/g] needs Ruby")
}
