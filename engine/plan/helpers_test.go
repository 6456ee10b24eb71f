package plan

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tautcm/taut/engine/origin"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/lang"
)

// A program maps "site" to the main manifest and each other name to that module's init.pp.
type program map[string]string

func (p program) options(tb testing.TB) lang.Options {
	tb.Helper()
	dir, files := tb.TempDir(), map[string]string{"facts.json": `{"kernel": "Linux"}`}
	for name, code := range p {
		if name == "site" {
			files["site.pp"] = code
		} else {
			files["modules/"+name+"/manifests/init.pp"] = code
		}
	}
	testenv.WriteFiles(tb, dir, files)
	return lang.Options{Manifest: filepath.Join(dir, "site.pp"), Certname: "me", FactsFile: filepath.Join(dir, "facts.json")}
}

// request gives the program as a new draft.
func (p program) request(tb testing.TB) Request {
	tb.Helper()
	return requestFor(tb, p.options(tb))
}

func requestFor(tb testing.TB, options lang.Options) Request {
	tb.Helper()
	compiler := lang.NewCompiler(options)
	tb.Cleanup(compiler.Close)
	from, err := origin.New(origin.Input{Code: options}, compiler)
	if err != nil {
		tb.Fatal(err)
	}
	return Request{Draft: from.Current(false), Compiler: compiler}
}

func newPlanner(tb testing.TB, options Options) *Planner {
	tb.Helper()
	options.Providers.Vardir = tb.TempDir()
	planner := New(options)
	tb.Cleanup(func() {
		if err := planner.Close(); err != nil {
			tb.Error(err)
		}
	})
	return planner
}

// given is what the other nodes offer, and the last good values.
type given struct {
	cluster  snapshot
	accepted []*graph.Resource
}

func (p program) try(tb testing.TB, request given) (*origin.Compiled, error) {
	tb.Helper()
	planner := newPlanner(tb, Options{})
	planner.accepted.replace(request.accepted)
	return planner.compile(tb.Context(), p.request(tb), request.cluster)
}

func (p program) compile(tb testing.TB, request given) *origin.Compiled {
	tb.Helper()
	result, err := p.try(tb, request)
	if err != nil {
		tb.Fatal(err)
	}
	return result
}

func (p program) fails(t *testing.T, wanted ...string) {
	t.Helper()
	_, err := p.try(t, given{})
	mentions(t, err, wanted...)
}

func mentions(t *testing.T, err error, wanted ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", wanted)
	}
	for _, text := range wanted {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("the error lacks %q:\n%v", text, err)
		}
	}
}

// describe writes the resources of some types, each as Type[title] name=value..., in sorted order.
func describe(catalog *graph.Catalog, types ...string) []string {
	var lines []string
	for _, r := range catalog.Resources {
		if slices.Contains(types, r.Ref.Type) {
			var params []string
			for _, param := range r.Params {
				params = append(params, " "+param.Name+"="+graph.Describe(param.Value))
			}
			slices.Sort(params)
			lines = append(lines, r.Ref.String()+strings.Join(params, ""))
		}
	}
	slices.Sort(lines)
	return lines
}

func wantResources(t *testing.T, result *origin.Compiled, typeName string, wanted ...string) {
	t.Helper()
	if got := describe(result.Catalog, typeName); !slices.Equal(got, wanted) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(wanted, "\n"))
	}
}
