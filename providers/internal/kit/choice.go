package kit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
)

// Choice reads an attribute that must be one of a few words, or returns fallback if it is not set.
func Choice(params graph.Params, name, fallback string, allowed ...string) (string, error) {
	values := graph.Flatten(params.Get(name))
	if len(values) == 0 {
		return fallback, nil
	}
	if text := graph.Text(values[0]); slices.Contains(allowed, text) {
		return text, nil
	}
	return "", fmt.Errorf("%s must be one of %s, not %s", name, strings.Join(allowed, ", "), graph.Describe(params.Get(name)))
}
