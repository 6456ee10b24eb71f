// Package providertest builds the catalogs that tests give to a provider.
package providertest

import (
	"os"
	"testing"

	"go.uber.org/zap/zaptest"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/puppethttp"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
)

// Declare makes a resource from its attributes as a JSON object.
func Declare(tb testing.TB, typeName, title, attributes string) *graph.Resource {
	tb.Helper()
	value, err := graph.ParseValue([]byte(attributes))
	if err != nil {
		tb.Fatal(err)
	}
	r := &graph.Resource{Ref: graph.NewRef(typeName, title)}
	hash, _ := value.(graph.Hash)
	for _, entry := range hash {
		r.Params = append(r.Params, graph.Param{Name: graph.Text(entry.Key), Value: entry.Value})
	}
	return r
}

// Site makes a catalog of the resources.
func Site(tb testing.TB, resources ...*graph.Resource) *kit.Site {
	tb.Helper()
	index, err := graph.NewIndex(&graph.Catalog{Resources: resources})
	if err != nil {
		tb.Fatal(err)
	}
	return &kit.Site{Index: index}
}

// Settings has a private vardir, and logs to the test.
func Settings(tb testing.TB) kit.Settings {
	tb.Helper()
	return kit.Settings{Vardir: tb.TempDir(), Log: zaptest.NewLogger(tb), Web: puppethttp.New(puppethttp.Options{})}
}

// Sync checks a resource, and applies it if it differs.
func Sync(tb testing.TB, r resource.Resource) ([]resource.Change, error) {
	tb.Helper()
	changes, err := r.Check(tb.Context(), resource.Everything)
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	return r.Apply(tb.Context(), changes)
}

// Write makes or replaces a file.
func Write(tb testing.TB, path, text string) {
	tb.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		tb.Fatal(err)
	}
}

// WantFile fails the test unless the file holds exactly the text.
func WantFile(tb testing.TB, path, want string) {
	tb.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		tb.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}
