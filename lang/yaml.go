package lang

import (
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/datafile"
	"github.com/tautcm/taut/lang/internal/value"
)

// ParseYAML reads one YAML document with Ruby's scalars, as Puppet does, but leaves dates and symbols as text.
func ParseYAML(text []byte) (graph.Value, error) {
	parsed, err := datafile.ParseFactsYAML("YAML", text)
	if err != nil {
		return nil, err
	}
	return value.ToGraph(parsed), nil
}
