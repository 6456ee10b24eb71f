package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tautcm/taut/bus"
	"github.com/tautcm/taut/internal/suggest"
)

// unknownEnvironment is how users name the environment of an import that has none.
const unknownEnvironment = "unknown"

// matchNodes picks the nodes of a name, of an environment, or of both; an empty one picks any. Case is
// ignored. If none is picked, the error says why, and suggests the near miss.
func matchNodes(nodes []bus.Node, name, environment string) ([]bus.Node, error) {
	var names, environments []string
	var matching []bus.Node
	for _, node := range nodes {
		place := cmp.Or(node.Environment, unknownEnvironment)
		names, environments = append(names, node.Name), append(environments, place)
		if (name == "" || strings.EqualFold(node.Name, name)) && (environment == "" || strings.EqualFold(place, environment)) {
			matching = append(matching, node)
		}
	}
	if len(matching) > 0 {
		return matching, nil
	}
	if err := errors.Join(checkKnown("node named", name, names), checkKnown("node in environment", environment, environments)); err != nil {
		return nil, err
	}
	if name == "" {
		return nil, errors.New("the bus knows no node")
	}
	return nil, fmt.Errorf("node '%s' is not in environment '%s'", printable(name), printable(environment))
}

// checkKnown returns an error with the near miss unless the name is empty, or is known in some case.
func checkKnown(what, name string, known []string) error {
	if name == "" || containsFold(known, name) {
		return nil
	}
	return errors.New(printable("the bus knows no " + what + " '" + name + "'" + suggest.Hint(name, known)))
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}
