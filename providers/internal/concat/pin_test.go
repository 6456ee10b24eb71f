package concat

import (
	"os"
	"testing"

	"github.com/tautcm/taut/internal/pinned"
	"github.com/tautcm/taut/providers/internal/providertest"
	"github.com/tautcm/taut/providers/resource"
)

func TestAFragmentComesFromItsRevision(t *testing.T) {
	dir := t.TempDir()
	if err := os.MkdirAll(dir+"/m/files", 0o700); err != nil {
		t.Fatal(err)
	}
	store := pinned.Open(t.TempDir())
	deploy := func(text string) resource.Unit {
		providertest.Write(t, dir+"/m/files/piece", text)
		site := providertest.Site(t, providertest.Declare(t, "concat_file", dir+"/out", `{"tag": "t"}`),
			providertest.Declare(t, "concat_fragment", "a", `{"tag": "t", "source": "puppet:///modules/m/piece"}`))
		site.Modulepath, site.Files = []string{dir}, store.NewSet()
		prepared := New(providertest.Settings(t)).Prepare(t.Context(), site, site.Catalog.Resources)[0]
		if prepared.Err != nil {
			t.Fatal(prepared.Err)
		}
		return prepared.Unit
	}
	first, same, next := deploy("one"), deploy("one"), deploy("two")
	if first.Context != same.Context || first.Context == next.Context {
		t.Errorf("the contexts are %q, %q and %q", first.Context, same.Context, next.Context)
	}
	if _, err := providertest.Sync(t, first.Resource); err != nil {
		t.Fatal(err)
	}
	providertest.WantFile(t, dir+"/out", "one")
}
