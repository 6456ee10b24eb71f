package origin

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tautcm/taut/engine/revision"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/pinned"
	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/lang"
)

type files = map[string]string

// production is the environment's folder in a site.
const production = "envs/production/"

// A site is a folder with an environment, a facts file and a vardir, and the parts of a daemon that use them.
type site struct {
	*testing.T
	dir, vardir string
	input       Input
	compiler    *lang.Compiler
	origin      Origin
	pins        *pinned.Store
	store       *revision.Store
	newest      *revision.Revision
}

func newSite(t *testing.T, code files, adjust ...func(*site)) *site {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	s := &site{T: t, dir: dir, vardir: dir + "/var"}
	s.input.Code = lang.Options{EnvironmentPath: []string{dir + "/envs"}, Certname: "node", FactsFile: dir + "/facts.json", Vardir: s.vardir}
	s.write(files{"facts.json": `{"role": "web"}`})
	s.edit(code)
	for _, change := range adjust {
		change(s)
	}
	s.restart()
	return s
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func mentions(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

// restart forgets all that is not on disk.
func (s *site) restart() {
	s.Helper()
	s.compiler = lang.NewCompiler(s.input.Code)
	s.Cleanup(s.compiler.Close)
	var err error
	s.origin, err = New(s.input, s.compiler)
	must(s, err)
	s.pins = pinned.Open(s.vardir + "/files")
	s.store, err = revision.OpenStore(s.vardir, "node", s.origin.Key(), s.pins, nil)
	must(s, err)
	if listed := s.store.List(); len(listed) > 0 {
		s.newest = s.load(listed[0].Serial)
	}
}

func (s *site) load(serial int) *revision.Revision {
	s.Helper()
	r, err := s.store.Load(serial)
	must(s, err)
	return r
}

func (s *site) write(content files) { testenv.WriteFiles(s, s.dir, content) }

// edit writes files of the environment.
func (s *site) edit(code files) { testenv.WriteFiles(s, filepath.Join(s.dir, production), code) }

func (s *site) sh(script string) string {
	s.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = s.dir
	command.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.com")
	output, err := command.CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

// commit commits all that is in a folder, and returns the commit.
func (s *site) commit(dir string) string {
	s.Helper()
	testenv.Programs(s, "git")
	return s.sh("cd " + dir + "; [ -e .git ] || git init -q -b main; git add -A; git commit -q --allow-empty -m change; git rev-parse HEAD")
}

// deploy compiles what is on disk, pins some files of the environment, and keeps the revision.
func (s *site) deploy(sources ...string) (*revision.Revision, Inputs) {
	s.Helper()
	draft := s.origin.Current(false)
	compiled, err := draft.Compile(s.Context(), nil)
	must(s, err)
	set := s.pins.NewSet()
	for _, source := range sources {
		_, err := set.Pin(s.Context(), filepath.Join(s.dir, production, source), pinned.Follow|pinned.Content)
		must(s, err)
	}
	s.newest = draft.Revision(compiled, set.Manifest(), s.newest, s.store.NextSerial())
	must(s, s.store.Keep(s.newest))
	return s.newest, Join(draft.Inputs(), set)
}

// read compiles what is on disk, well or badly, and returns what that read.
func (s *site) read() Inputs {
	draft := s.origin.Current(false)
	_, _ = draft.Compile(s.Context(), nil)
	return Join(draft.Inputs(), File(""))
}

func (s *site) compileKept(r *revision.Revision) (string, error) {
	compiled, err := s.origin.Kept(r, false).Compile(s.Context(), nil)
	if err != nil {
		return "", err
	}
	return notices(compiled.Catalog), nil
}

func (s *site) wantKept(r *revision.Revision, want string) {
	s.Helper()
	if got, err := s.compileKept(r); got != want || err != nil {
		s.Fatalf("revision %d gives %q, %v; want %q", r.Serial, got, err, want)
	}
}

// notices joins the titles of a catalog's notify resources.
func notices(catalog *graph.Catalog) string {
	var titles []string
	for _, r := range catalog.Resources {
		if r.Ref.Type == "Notify" {
			titles = append(titles, r.Ref.Title)
		}
	}
	slices.Sort(titles)
	return strings.Join(titles, " ")
}

func hasChanged(inputs Inputs) bool {
	_, changed := inputs.Changed()
	return changed
}
