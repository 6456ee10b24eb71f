package lang

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/testenv"
)

// A program maps "site" to the main manifest and each other name to that module's init.pp.
type program map[string]string

func (p program) options(tb testing.TB) Options {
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
	return Options{Manifest: filepath.Join(dir, "site.pp"), Certname: "me", FactsFile: filepath.Join(dir, "facts.json")}
}

func (p program) try(tb testing.TB, request Request) (*Result, error) {
	tb.Helper()
	compiler := NewCompiler(p.options(tb))
	defer compiler.Close()
	return compiler.Compile(tb.Context(), request)
}

func (p program) compile(tb testing.TB, request Request) *Result {
	tb.Helper()
	result, err := p.try(tb, request)
	if err != nil {
		tb.Fatal(err)
	}
	return result
}

func (p program) fails(t *testing.T, wanted ...string) {
	t.Helper()
	_, err := p.try(t, Request{})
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

func wantResources(t *testing.T, result *Result, typeName string, wanted ...string) {
	t.Helper()
	if got := describe(result.Catalog, typeName); !slices.Equal(got, wanted) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(wanted, "\n"))
	}
}
