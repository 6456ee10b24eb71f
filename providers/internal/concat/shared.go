package concat

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tautcm/taut/engine/resource"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/anchor"
	"github.com/tautcm/taut/providers/internal/kit"
)

// Where a file resource has a concat_file's path, Puppet gives it the joined text, and its attributes
// count instead of the concat_file's. Here the concat_file writes that file, and the other only passes
// the news on.

// SharedFiles maps each file resource that has a concat_file's path to that concat_file.
func SharedFiles(site *kit.Site) map[*graph.Resource]*graph.Resource {
	shared := map[*graph.Resource]*graph.Resource{}
	for _, joined := range site.OfType("Concat_file") {
		if file := sharedFile(site, joined); file != nil {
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
	if !sameNode || joined.Params.Text("ensure") == "absent" {
		return resource.Unit{}, fmt.Errorf("manages the same thing as %s", joined.Describe())
	}
	unit := anchor.Unit()
	unit.Identity = "the file of " + joined.Ref.String()
	unit.Automatic = []graph.Dependency{{Before: joined, After: file, Refresh: true}}
	for _, param := range file.Params {
		switch name := param.Name; {
		case name == "require" || name == "subscribe":
			for _, text := range file.Params.Texts(name) {
				ref, _ := graph.ParseRef(text) // the graph refuses one that names nothing
				if before := site.Find(ref); before != nil && before != joined {
					unit.Automatic = append(unit.Automatic, graph.Dependency{Before: before, After: joined})
				}
			}
		case name == "ensure" && slices.Contains([]string{"file", "present"}, file.Params.Text(name)):
		case slices.Contains([]string{"path", "content", "before", "notify", "tag", "alias", "loglevel"}, name):
		case !slices.Contains(fileAttributes, name):
			return unit, fmt.Errorf("its '%s' cannot apply to a file that %s joins", name, joined.Describe())
		}
	}
	return unit, nil
}
