package concat

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/anchor"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
)

// Where a file resource has a concat_file's path, Puppet gives it the joined text, and its attributes
// count instead of the concat_file's. Here the concat_file writes that file, natively or in the fallback,
// and the other only passes the news on.

// SharedFiles maps each file resource that has a concat_file's path to that concat_file.
func SharedFiles(site *kit.Site) map[*graph.Resource]*graph.Resource {
	shared := map[*graph.Resource]*graph.Resource{}
	for _, joined := range site.OfType("Concat_file") {
		if file := sharedFile(site, joined); file != nil && !site.IsContainer(joined) {
			shared[file] = joined
		}
	}
	return shared
}

func sharedFile(site *kit.Site, joined *graph.Resource) *graph.Resource {
	path := filepath.Clean(joined.Name())
	if file := site.Find(graph.Ref{Type: "File", Title: path}); file != nil && filepath.Clean(file.Name()) == path {
		return file
	}
	return nil
}

func prepareShared(site *kit.Site, file, joined *graph.Resource) (resource.Unit, error) {
	sameNode := file.Origin == joined.Origin || file.Origin != nil && joined.Origin != nil && *file.Origin == *joined.Origin
	if !sameNode || (joined.Params.Text("ensure") == "absent") != (file.Params.Text("ensure") == "absent") {
		return resource.Unit{}, fmt.Errorf("manages the same thing as %s", joined.Describe())
	}
	if i := slices.IndexFunc(file.Params, cannotBeShared); i >= 0 {
		return resource.Unit{}, fmt.Errorf("its '%s' cannot apply to a file that %s joins", file.Params[i].Name, joined.Describe())
	}
	unit := anchor.Unit()
	unit.Identity = "the file of " + joined.Ref.String()
	unit.Automatic = []graph.Dependency{{Before: joined, After: file, Refresh: true}}
	for _, text := range slices.Concat(file.Params.Texts("require"), file.Params.Texts("subscribe")) {
		ref, _ := graph.ParseRef(text) // the graph refuses one that names nothing
		if before := site.Find(ref); before != nil && before != joined {
			unit.Automatic = append(unit.Automatic, graph.Dependency{Before: before, After: joined})
		}
	}
	return unit, nil
}

func cannotBeShared(param graph.Param) bool {
	if param.Name == "ensure" {
		return !slices.Contains([]string{"file", "present", "absent"}, graph.Text(param.Value))
	}
	schema, _ := graph.Builtin("File")
	attribute, _ := schema.Attribute(param.Name)
	return attribute.Fallback || slices.Contains([]string{"source", "target", "checksum_value", "audit", "noop", "schedule"}, param.Name)
}

// fileParams are those that the joined file takes from its declaration, or from the file that shares its path.
func fileParams(joined, shared *graph.Resource) graph.Params {
	if shared == nil {
		return slices.DeleteFunc(slices.Clone(joined.Params), func(p graph.Param) bool { return !slices.Contains(fileAttributes, p.Name) })
	}
	return slices.DeleteFunc(slices.Clone(shared.Params), func(p graph.Param) bool {
		// With no source or folder, recursion has nothing to do.
		return graph.IsMetaparameter(p.Name) || cannotBeShared(p) || slices.Contains([]string{"path", "ensure", "content", "recurse"}, p.Name)
	})
}
