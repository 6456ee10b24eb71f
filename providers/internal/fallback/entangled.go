package fallback

import (
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/kit"
)

// Entangled returns the resources that a Ruby type refers to in an attribute of its own, as
// datacat_collector does to the file whose content it sets. Such a type may rewrite the resource
// when it is applied, so the two must be synced in the same process.
func Entangled(site *kit.Site) map[*graph.Resource]bool {
	entangled := map[*graph.Resource]bool{}
	for edited := range editors(site) {
		entangled[edited] = true
	}
	return entangled
}

// editors maps each entangled resource to those that refer to it.
func editors(site *kit.Site) map[*graph.Resource][]graph.Ref {
	found := map[*graph.Resource][]graph.Ref{}
	for _, r := range site.Catalog.Resources {
		if _, native := site.Catalog.Types.Native(r.Ref.Type); native || site.IsContainer(r) {
			continue
		}
		for _, param := range r.Params {
			text, _ := param.Value.(graph.String)
			if !strings.HasSuffix(string(text), "]") || graph.IsMetaparameter(param.Name) {
				continue
			}
			ref, err := graph.ParseRef(string(text))
			if err != nil {
				continue
			}
			if edited := site.Find(ref); edited != nil && edited != r && !site.IsContainer(edited) {
				found[edited] = append(found[edited], r.Ref)
			}
		}
	}
	return found
}
