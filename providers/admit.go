package providers

import (
	"fmt"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/suggest"
	"github.com/tautcm/taut/providers/internal/kit"
)

// admit returns nil if the declaration is for a native provider, and has only attributes that exist.
func (r *Registry) admit(declaration *graph.Resource) error {
	if err := checkLoglevel(declaration); err != nil {
		return err
	}
	schema, ok := graph.Builtin(declaration.Ref.Type)
	if !ok || r.native[declaration.Ref.Type] == nil {
		return kit.Unsupported("the type %s", declaration.TypeName())
	}
	var unsupported error
	for _, param := range declaration.Params {
		attribute, own := schema.Attribute(param.Name)
		if !own && !schema.Accepts(param.Name) {
			names := graph.Metaparameters()
			for _, known := range schema.Attributes {
				names = append(names, known.Name)
			}
			return fmt.Errorf("%s has no attribute '%s'%s", schema.Name, param.Name, suggest.Hint(param.Name, names))
		}
		if attribute.Fallback || param.Name == "audit" {
			unsupported = kit.Unsupported("the attribute %s", param.Name)
		}
	}
	return unsupported
}
