// Package notify provides the notify type: a message in the log, which counts as a change.
package notify

import (
	"context"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
)

// New returns the provider.
func New(kit.Settings) kit.Provider { return kit.Each(prepare) }

func prepare(_ *kit.Site, declaration *graph.Resource) (resource.Unit, error) {
	// Every line of the log names its resource, so withpath has nothing to add.
	if _, err := kit.Flag(declaration.Params, "withpath", false); err != nil {
		return resource.Unit{}, err
	}
	text := declaration.Name()
	switch value := declaration.Params.Get("message"); {
	case graph.HasSensitive(value), value == nil && graph.HasSensitive(declaration.Params.Get("name")):
		text = graph.Redacted
	case value != nil:
		// Puppet takes a list as alternatives, and shows the first.
		if list, ok := value.(graph.Array); ok && len(list) > 0 {
			value = list[0]
		}
		text = graph.Text(value)
	}
	return resource.Unit{Resource: message(text), Traits: resource.Traits{Once: true}}, nil
}

type message string

func (m message) Check(context.Context, resource.Scope) ([]resource.Change, error) {
	return []resource.Change{{Property: "message", To: string(m), Message: string(m)}}, nil
}

func (message) Apply(_ context.Context, changes []resource.Change) ([]resource.Change, error) {
	return changes, nil
}
