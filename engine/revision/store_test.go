package revision

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/pinned"
	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/lang"
)

// A node is a vardir, and a folder with one manifest and one source file.
type node struct {
	*testing.T
	vardir, code string
	files        *pinned.Store
	store        *Store
}

func newNode(t *testing.T) *node {
	n := &node{T: t, vardir: t.TempDir(), code: t.TempDir()}
	n.open("web", "input")
	return n
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func (n *node) open(certname, input string) {
	n.Helper()
	var err error
	n.files = pinned.Open(n.vardir + "/files")
	n.store, err = OpenStore(n.vardir, certname, input, n.files, nil)
	must(n, err)
}

func (n *node) path(name string) string { return filepath.Join(n.vardir, "revisions", name) }

// build makes the next revision, whose manifest and source file both hold its serial.
func (n *node) build() *Revision {
	n.Helper()
	serial := n.store.NextSerial()
	text := fmt.Sprint("revision ", serial)
	testenv.WriteFiles(n, n.code, map[string]string{"site.pp": "notify { '" + text + "': }", "source": text, "facts.json": "{}"})
	compiler := lang.NewCompiler(lang.Options{Manifest: n.code + "/site.pp", FactsFile: n.code + "/facts.json", Certname: "web"})
	defer compiler.Close()
	read := compiler.NewFiles()
	result, err := compiler.Compile(n.Context(), lang.Request{Files: read})
	must(n, err)
	set := n.files.NewSet()
	_, err = set.Pin(n.Context(), n.code+"/source", pinned.Content)
	must(n, err)
	now := time.Now().UTC().Round(0)
	return &Revision{
		Serial: serial, ID: text, IsNamed: true, CreatedAt: now, CompiledAt: now, Environment: "production", Modulepath: result.Modulepath,
		Catalog: result.Catalog, Incomplete: "no broker", Collects: true, Files: set.Manifest(), Code: read.Snapshot(), Layout: result.Layout,
	}
}

func (n *node) deploy(count int) (last *Revision) {
	n.Helper()
	for range count {
		last = n.build()
		must(n, n.store.Keep(last))
		must(n, n.store.Prune(last))
	}
	return last
}

func (n *node) wantSerials(want ...int) {
	n.Helper()
	var got []int
	for _, summary := range n.store.List() {
		got = append(got, summary.Serial)
	}
	if !slices.Equal(got, want) {
		n.Fatalf("the store lists %v, want %v", got, want)
	}
}

func (n *node) wantWhole(serial int) *Revision {
	n.Helper()
	r, err := n.store.Load(serial)
	must(n, err)
	entry, err := n.files.Restore(r.Files).Pin(n.Context(), n.code+"/source", pinned.Content)
	must(n, err)
	stream, err := n.files.Content(n.Context(), entry)
	must(n, err)
	defer stream.Close()
	source, err := io.ReadAll(stream)
	must(n, err)
	code, err := r.Code.Encode()
	must(n, err)
	text := fmt.Sprint("revision ", serial)
	isDeclared := slices.ContainsFunc(r.Catalog.Resources, func(r *graph.Resource) bool { return r.Ref.Title == text })
	if string(source) != text || !strings.Contains(string(code), text) || !isDeclared {
		n.Fatalf("revision %d has the source %q, or another's code or catalog", serial, source)
	}
	return r
}

func (n *node) count(pattern string) int {
	matches, _ := filepath.Glob(filepath.Join(n.vardir, pattern))
	return len(matches)
}

func TestARevisionComesBackAsItWasKept(t *testing.T) {
	n := newNode(t)
	kept := *n.deploy(1)
	n.open("web", "input")
	loaded := *n.wantWhole(1)
	if !kept.Code.IsStored() || !loaded.Files.Equal(kept.Files) || !reflect.DeepEqual(loaded.Catalog.Types, kept.Catalog.Types) {
		t.Error("the code is still in memory, or the files or types differ")
	}
	kept.Catalog, kept.Code, kept.Files = loaded.Catalog, loaded.Code, loaded.Files
	if !reflect.DeepEqual(kept, loaded) {
		t.Errorf("got %+v\nwant %+v", loaded, kept)
	}
}

func TestTheLastFiveAreKeptAndTheOneInForce(t *testing.T) {
	n := newNode(t)
	n.deploy(2)
	must(t, n.store.SetReverted(Revert{To: 1, From: "revision 2"}))
	n.deploy(6)
	n.open("web", "input")
	n.wantSerials(8, 7, 6, 5, 4, 1)
	if revert, isReverted := n.store.Reverted(); !isReverted || revert != (Revert{To: 1, From: "revision 2"}) {
		t.Errorf("got %+v, %v", revert, isReverted)
	}
	must(t, n.store.Keep(n.wantWhole(1)))
	n.store.EndRevert()
	must(t, n.store.Keep(n.wantWhole(8)))
	n.open("web", "input")
	if _, isReverted := n.store.Reverted(); isReverted {
		t.Error("the revert outlasted its end")
	}
	n.deploy(1)
	n.wantSerials(9, 8, 7, 6, 5)
	for serial := 5; serial <= 9; serial++ {
		n.wantWhole(serial)
	}
	if files, copies := n.count("revisions/[0-9]*"), n.count("files/*/content/*"); files != 15 || copies != 5 {
		t.Errorf("the vardir has %d files of revisions and %d copies", files, copies)
	}
}

func TestANewCatalogRewritesNothingElse(t *testing.T) {
	n := newNode(t)
	again := *n.deploy(1)
	others, _ := filepath.Glob(n.path("1.*[^g]"))
	var before []os.FileInfo
	for _, path := range others {
		info, err := os.Stat(path)
		must(t, err)
		before = append(before, info)
	}
	again.Incomplete = ""
	must(t, n.store.Keep(&again))
	for i, path := range others {
		if info, err := os.Stat(path); err != nil || !os.SameFile(info, before[i]) {
			t.Errorf("%s was written again (%v)", path, err)
		}
	}
	if len(others) != 2 || n.wantWhole(1).Incomplete != "" {
		t.Errorf("the catalog was not replaced, or its other files are %q", others)
	}
}

func TestRevisionsBelongToOneNodeAndInput(t *testing.T) {
	for _, other := range []owner{{Certname: "clone", Input: "input"}, {Certname: "web", Input: "another input"}} {
		n := newNode(t)
		n.deploy(2)
		must(t, n.store.SetReverted(Revert{To: 1}))
		n.open(other.Certname, other.Input)
		n.wantSerials()
		if _, isReverted := n.store.Reverted(); isReverted {
			t.Errorf("%v is reverted", other)
		}
		if _, err := n.store.Load(2); err == nil {
			t.Errorf("%v loaded another's revision", other)
		}
		n.deploy(1)
		n.wantSerials(3)
		n.open("web", "input")
		n.wantSerials(2, 1)
		n.wantWhole(2)
	}
}

func TestADamagedRevisionCostsOnlyItself(t *testing.T) {
	damages := map[string]func(string) string{
		"emptied":   func(string) string { return "" },
		"cut short": func(text string) string { return text[:len(text)-9] },
		"altered":   strings.NewReplacer("Notify", "Notifz", "source", "sourcf").Replace,
	}
	for _, pattern := range []string{"2.catalog", "2.*.files"} {
		for name, damage := range damages {
			t.Run(pattern+" "+name, func(t *testing.T) {
				n := newNode(t)
				n.deploy(2)
				paths, _ := filepath.Glob(n.path(pattern))
				data, err := os.ReadFile(paths[0])
				must(t, err)
				must(t, os.WriteFile(paths[0], []byte(damage(string(data))), 0o600))
				n.open("web", "input")
				if _, err := n.store.Load(2); err == nil || n.count("revisions/2.catalog.damaged") != 1 {
					t.Errorf("got %v, or the file was not set aside", err)
				}
				n.wantSerials(1)
				n.deploy(1)
				n.wantSerials(3, 1)
				n.wantWhole(1)
				if n.deploy(4); n.count("revisions/2.*") > 0 {
					t.Error("the damaged files stay for ever")
				}
			})
		}
	}
}

func TestACrashBeforeTheCatalogLeavesNoRevision(t *testing.T) {
	n := newNode(t)
	n.deploy(2)
	must(t, os.Remove(n.path("2.catalog")))
	n.open("web", "input")
	n.wantSerials(1)
	n.deploy(1)
	n.wantSerials(3, 1)
}

func TestAFailedKeepCanBeRepeated(t *testing.T) {
	n := newNode(t)
	r := n.build()
	must(t, os.MkdirAll(n.path("1.catalog/in the way"), 0o700))
	if err := n.store.Keep(r); err == nil || n.store.NextSerial() != 2 {
		t.Errorf("got %v, and the next serial is %d", err, n.store.NextSerial())
	}
	n.wantSerials()
	must(t, os.RemoveAll(n.path("1.catalog")))
	must(t, n.store.Keep(r))
	n.wantWhole(1)
}

func TestALaterReleasesRevisionIsLeftAlone(t *testing.T) {
	n := newNode(t)
	testenv.WriteFiles(t, n.vardir, map[string]string{"revisions/1.catalog": `{"version": 2}`})
	n.open("web", "input")
	n.deploy(6)
	n.wantSerials(7, 6, 5, 4, 3)
	if n.count("revisions/1.catalog") != 1 {
		t.Error("it is gone")
	}
}

const lastGoodCatalog = `{"version":1,"input":"input","compiled_at":"2030-01-31T12:00:00Z","environment":"live","modulepath":["/modules"],` +
	`"incomplete":"no broker","types":{"Thing":{"by":"ruby"}}}
{"name":"web","version":1,"catalog_format":2,"environment":"live","tags":[],"classes":[],
"resources":[
{"type":"Thing","title":"old","exported":false}],
"edges":[],
"exports":[
{"type":"Thing","title":"offered","exported":true}]}
`

func TestTheLastGoodCatalogOfVersion1(t *testing.T) {
	n := newNode(t)
	restore := func() { testenv.WriteFiles(t, n.vardir, map[string]string{"last-good-catalog": lastGoodCatalog}) }
	restore()
	for _, other := range []owner{{Certname: "clone", Input: "input"}, {Certname: "web", Input: "another input"}} {
		n.open(other.Certname, other.Input)
		n.wantSerials()
	}
	wantOld := func() {
		t.Helper()
		r, err := n.store.Load(1)
		must(t, err)
		got := fmt.Sprintln(r.Environment, r.Modulepath, r.CompiledAt.Year(), r.Incomplete, r.Catalog.Resources[0].Ref, r.Catalog.Exports[0].Ref,
			r.Catalog.Types["Thing"].By, r.PinsFiles(), r.Code == nil)
		if got != "live [/modules] 2030 no broker Thing[old] Thing[offered] ruby false true\n" || r.ID == "" {
			t.Errorf("got %s with the id %q", got, r.ID)
		}
	}
	n.open("web", "input")
	n.wantSerials(1)
	wantOld()
	if n.count("revisions") > 0 {
		t.Error("opening wrote to the vardir")
	}
	n.deploy(1)
	if n.count("last-good-catalog") > 0 {
		t.Error("the old file is still there")
	}
	restore() // as after a crash just before it was removed
	n.open("web", "input")
	n.wantSerials(2, 1)
	wantOld()
}
