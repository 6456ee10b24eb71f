package concat

import (
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/sources"
)

// Inputs maps each concat_file to the other declarations that shape it: its fragments, and any file
// resource that shares its path.
func Inputs(site *kit.Site) map[*graph.Resource][]*graph.Resource {
	pool := gather(site, sources.NewResolver(site, ""))
	declarationOf := make(map[*fragment]*graph.Resource, len(pool.byDeclaration))
	for declaration, piece := range pool.byDeclaration {
		declarationOf[piece] = declaration
	}
	inputs := map[*graph.Resource][]*graph.Resource{}
	for _, joined := range site.OfType("Concat_file") {
		for _, piece := range pool.of(joined) {
			inputs[joined] = append(inputs[joined], declarationOf[piece])
		}
		if file := sharedFile(site, joined); file != nil {
			inputs[joined] = append(inputs[joined], file)
		}
	}
	return inputs
}
