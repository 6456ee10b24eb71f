package inisetting

import (
	"path/filepath"
	"testing"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/providertest"
)

func TestEachReleaseHasItsOwnRuleForEmptySections(t *testing.T) {
	const before = "[spaced]\nkey = 1\n\n[tight]\nkey = 2\n"
	for release, want := range map[string]string{
		"5.4.0": "[spaced]\n\n",
		"6.1.1": "\n",
		"6.3.0": "[spaced]\n\n[tight]\n",
	} {
		path := filepath.Join(t.TempDir(), "app.ini")
		providertest.Write(t, path, before)
		for _, section := range []string{"spaced", "tight"} {
			declaration := providertest.Declare(t, "ini_setting", section,
				`{"ensure": "absent", "path": "`+path+`", "section": "`+section+`", "setting": "key"}`)
			site := providertest.Site(t, declaration)
			site.Catalog.Types = graph.Types{"Ini_setting": {By: graph.ByNative, Release: release}}
			prepared := New(providertest.Settings(t)).Prepare(t.Context(), site, []*graph.Resource{declaration})[0]
			if _, err := providertest.Sync(t, prepared.Unit.Resource); err != nil {
				t.Fatal(err)
			}
		}
		providertest.WantFile(t, path, want)
	}
}
