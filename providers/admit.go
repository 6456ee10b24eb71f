package providers

import (
	"fmt"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/suggest"
	"github.com/tautcm/taut/providers/internal/kit"
)

// admit returns nil if the declaration is for a native provider, and has only attributes that exist.
func (r *Registry) admit(site *Site, declaration *graph.Resource) error {
	if err := checkLoglevel(declaration); err != nil {
		return err
	}
	schema, ok := site.Catalog.Types.Native(declaration.Ref.Type)
	if !ok || r.native[declaration.Ref.Type] == nil {
		return kit.Unsupported("the type %s", declaration.TypeName())
	}
	unsupported := needsRubyType(site, declaration)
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
		if param.Name == "checksum" && graph.Text(param.Value) == "etag" && site.Catalog.Types.AtLeast("File", "8") {
			unsupported = kit.Unsupported("checksum => etag")
		}
	}
	return unsupported
}

// needsRubyType refuses a resource of a native type that has to work with a module's own copy of another.
func needsRubyType(site *Site, declaration *graph.Resource) error {
	for _, typeName := range graph.TypesUsedBy(declaration) {
		if _, isBuiltin := graph.Builtin(typeName); isBuiltin && site.Catalog.Types[typeName].By == graph.ByRuby {
			return kit.Unsupported("purging the module's own type %s", strings.ToLower(typeName))
		}
	}
	return nil
}
