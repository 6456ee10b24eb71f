package plan

import (
	"bytes"

	"github.com/tautcm/taut/graph"
)

// MarkRevisedSince marks what the plan adds or changes, compared with the catalog that an earlier process left
// in force. The scheduler works that out for itself in any plan but its first.
func (p *Plan) MarkRevisedSince(earlier *graph.Catalog) {
	declared := make(map[graph.Ref]graph.Params, len(earlier.Resources))
	for _, declaration := range earlier.Resources {
		declared[declaration.Ref] = declaration.Params
	}
	isRevised := map[graph.Ref]bool{}
	for _, declaration := range p.Compiled.Catalog.Resources {
		was, wasDeclared := declared[declaration.Ref]
		isRevised[declaration.Ref] = !wasDeclared || !bytes.Equal(encodeAttributes(was), encodeAttributes(declaration.Params))
	}
	for i := range p.Schedule.Steps {
		if step := &p.Schedule.Steps[i]; step.Unit != nil {
			step.Revised = isRevised[step.Unit.Declaration.Ref]
		}
	}
}

// encodeAttributes leaves out the metaparameters, since a new relationship repeats no command.
func encodeAttributes(params graph.Params) []byte {
	var encoded []byte
	for _, param := range params {
		if !graph.IsMetaparameter(param.Name) {
			encoded = graph.AppendValue(append(encoded, param.Name...), param.Value)
		}
	}
	return encoded
}
