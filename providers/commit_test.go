package providers

import (
	"slices"
	"testing"

	"github.com/tautcm/taut/providers/internal/providertest"
)

func TestOnlyTheCatalogInForceChangesWhatProvidersShare(t *testing.T) {
	var made []string
	change := func(site *Site, name string) { site.OnCommit(func() { made = append(made, name) }) }
	newSite := func(name string) *Site {
		site := &Site{Commitment: &Commitment{}}
		change(site, name)
		return site
	}
	registry := NewRegistry(providertest.Settings(t))
	first, dropped, second := newSite("first"), newSite("dropped"), newSite("second")
	registry.Commit(first.Commitment)
	change(first, "late for first")
	change(dropped, "late for dropped")
	registry.Commit(second.Commitment)
	change(first, "too late for first")
	if want := []string{"first", "late for first", "second"}; !slices.Equal(made, want) {
		t.Errorf("made %q, want %q", made, want)
	}
}
