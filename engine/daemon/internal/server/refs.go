package server

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/suggest"
)

var errNoCatalog = errors.New("the daemon has no catalog yet; see `taut status`")

// typedRef reads a reference as people type it: File[/etc/motd], file['/etc/motd'], or just the path.
func typedRef(text string) (graph.Ref, error) {
	if strings.HasPrefix(text, "/") {
		return graph.Ref{Type: "File", Title: text}, nil
	}
	ref, err := graph.ParseRef(strings.TrimSpace(text))
	for _, quote := range []string{"'", `"`} {
		if len(ref.Title) >= 2 && strings.HasPrefix(ref.Title, quote) && strings.HasSuffix(ref.Title, quote) {
			return graph.NewRef(ref.Type, ref.Title[1:len(ref.Title)-1]), nil
		}
	}
	return ref, err
}

// find returns the declaration that a typed reference means.
func find(index *graph.Index, text string) (*graph.Resource, error) {
	ref, err := typedRef(text)
	if err != nil {
		return nil, err
	}
	if index == nil {
		return nil, errNoCatalog
	}
	exact, _ := graph.ParseRef(text) // a title may itself be in quotes
	for _, candidate := range []graph.Ref{exact, ref} {
		if declaration := index.Find(candidate); declaration != nil {
			return declaration, nil
		}
	}
	var names []string
	for _, other := range index.Catalog.Resources {
		names = append(names, other.Ref.String())
	}
	return nil, fmt.Errorf("%s is not in the catalog%s", ref, suggest.Hint(ref.String(), names))
}
