package concat

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/providertest"
)

// prepare joins fragments, each given by its attributes less the target, into the file at path.
func prepare(t *testing.T, path, attributes string, fragments ...string) kit.Prepared {
	declarations := []*graph.Resource{providertest.Declare(t, "concat_file", path, attributes)}
	for i, fragment := range fragments {
		declarations = append(declarations, providertest.Declare(t, "concat_fragment", fmt.Sprint("part", i), `{"target": "`+path+`", `+fragment+`}`))
	}
	results := New(providertest.Settings(t)).Prepare(t.Context(), providertest.Site(t, declarations...), declarations)
	for _, result := range results[1:] {
		results[0].Err = errors.Join(results[0].Err, result.Err)
	}
	return results[0]
}

func TestAFileThatCannotBeJoinedIsLeftAlone(t *testing.T) {
	for _, c := range []struct{ format, second, want string }{
		{"plain", `"source": "/no/such/file"`, `"part1": no source exists`},
		{"json", `"content": "{\"a\": 2}"`, `gives the key "a" another value`},
		{"json", `"content": "{} x"`, "not valid JSON"},
		{"json", `"content": "[1]"`, "all be hashes"},
		{"yaml", `"content": "b: 2024-01-31"`, "put this value in quotes"},
		{"yaml", `"content": "b: :name"`, "Ruby symbol"},
		{"yaml", `"content": "b: &x 1\nc: *x"`, "may not use the alias"},
		{"yaml", `"content": {"__ptype": "Sensitive", "__pvalue": "b: *hunter2"}`, `Sensitive fragment "part1" cannot`},
	} {
		path := filepath.Join(t.TempDir(), "joined")
		providertest.Write(t, path, "old")
		prepared := prepare(t, path, `{"format": "`+c.format+`"}`, `"content": "{\"a\": 1}"`, c.second)
		if _, err := providertest.Sync(t, prepared.Unit.Resource); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.second, err, c.want)
		}
		providertest.WantFile(t, path, "old")
	}
}

func TestBadFragmentsAreRefused(t *testing.T) {
	for fragment, want := range map[string]string{
		`"order": "1"`:                     "either content or a source",
		`"content": "x", "source": "/x"`:   "either content or a source",
		`"content": ["x"]`:                 "must be a string",
		`"content": "x", "order": "a/b"`:   "no slash",
		`"source": "puppet://server/m/x" `: "not implemented natively",
	} {
		if err := prepare(t, "/joined", "{}", fragment).Err; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", fragment, err, want)
		}
	}
}

func TestAReloadReplacesTheFileOnlyIfItsTextCanDiffer(t *testing.T) {
	context := func(fragments ...string) string { return prepare(t, "/joined", "{}", fragments...).Unit.Context }
	a, b := `"content": "a"`, `"content": "b"`
	if context(a, b) != context(b+`, "order": 20`, a) {
		t.Error("the same text has another context")
	}
	for _, other := range [][]string{{a}, {b, a}, {a, b, b}, {a, `"source": "/b"`}} {
		if context(a, b) == context(other...) {
			t.Errorf("%v has the same context", other)
		}
	}
}

func TestCreateEmptyFile(t *testing.T) {
	for _, c := range []struct {
		attributes string
		fragments  []string
		exists     bool
	}{
		{`{"create_empty_file": true}`, nil, true},
		{`{"create_empty_file": false}`, nil, false},
		{`{"create_empty_file": false}`, []string{`"content": ""`}, false},
		{`{"create_empty_file": false}`, []string{`"content": ""`, `"content": "x"`}, true},
		{`{"create_empty_file": false, "ensure_newline": true}`, []string{`"content": ""`}, true},
		{`{"create_empty_file": false, "format": "json"}`, nil, true},
	} {
		path := filepath.Join(t.TempDir(), "joined")
		providertest.Write(t, path, "old")
		if _, err := providertest.Sync(t, prepare(t, path, c.attributes, c.fragments...).Unit.Resource); err != nil {
			t.Fatal(err)
		}
		if _, err := os.Stat(path); (err == nil) != c.exists {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestAListOfTagsJoinsFragmentsSinceConcat10(t *testing.T) {
	for release, want := range map[string]string{"9.0.2": "", "10.0.0": "text"} {
		path := filepath.Join(t.TempDir(), "joined")
		declarations := []*graph.Resource{
			providertest.Declare(t, "concat_file", path, `{"tag": ["one", "two"]}`),
			providertest.Declare(t, "concat_fragment", "part", `{"target": "elsewhere", "tag": "two", "content": "text"}`),
		}
		site := providertest.Site(t, declarations...)
		site.Catalog.Types = graph.Types{"Concat_file": {By: graph.ByNative, Release: release}}
		prepared := New(providertest.Settings(t)).Prepare(t.Context(), site, declarations)[0]
		if _, err := providertest.Sync(t, prepared.Unit.Resource); err != nil {
			t.Fatal(err)
		}
		providertest.WantFile(t, path, want)
	}
}
