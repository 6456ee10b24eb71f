package plan

import (
	"os"
	"slices"

	"github.com/tautcm/taut/engine/origin"
	"github.com/tautcm/taut/graph"
)

// emptiesAPool reports whether a catalog that was compiled with this view could empty a joined file or have
// a purge remove what was collected, because every export that some query matches is held.
func (v *view) emptiesAPool(compiled *origin.Compiled) bool {
	if len(v.met) == 0 {
		return false
	}
	if len(compiled.Collected) == 0 || v.emptiesATarget(compiled.Catalog) {
		return true
	}
	inUse := map[exportID]bool{}
	for _, export := range compiled.Collected {
		inUse[idOf(export)] = true
	}
	isInUse := func(export *graph.Resource) bool { return inUse[idOf(export)] }
	return slices.ContainsFunc(v.pools, func(pool []*graph.Resource) bool {
		return len(pool) > 0 && !slices.ContainsFunc(pool, isInUse) && mayBeJoinedOrPurged(pool[0].Ref.Type, compiled.Catalog)
	})
}

// emptiesATarget is for a query that feeds several joined files. It reports whether one that has content is
// the target of a held export, and gets no fragment from any other node.
func (v *view) emptiesATarget(catalog *graph.Catalog) bool {
	held, fed := map[string]bool{}, map[string]bool{}
	for x := range v.met {
		held[x.export.Params.Text("target")] = true
	}
	for _, r := range catalog.Resources {
		if r.Ref.Type == "Concat_fragment" && r.Origin != nil {
			fed[r.Params.Text("target")] = true
		}
	}
	return slices.ContainsFunc(catalog.Resources, func(r *graph.Resource) bool {
		if r.Ref.Type != "Concat_file" {
			return false
		}
		title, path := r.Ref.Title, r.Name()
		return (held[title] || held[path]) && !fed[title] && !fed[path] && hasContent(path)
	})
}

func hasContent(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() > 0
}

// mayBeJoinedOrPurged is true of any type that is not built in, since its instances may make fragments or files.
func mayBeJoinedOrPurged(typeName string, catalog *graph.Catalog) bool {
	if _, isBuiltin := graph.Builtin(typeName); !isBuiltin || typeName == "Concat_fragment" {
		return true
	}
	return slices.ContainsFunc(catalog.Resources, func(r *graph.Resource) bool {
		switch r.Ref.Type {
		case "Resources":
			return graph.Capitalize(r.Name()) == typeName
		case "File":
			return typeName == "File" && r.Params.Has("purge")
		case "User":
			return typeName == "Ssh_authorized_key" && r.Params.Has("purge_ssh_keys")
		}
		return false
	})
}
