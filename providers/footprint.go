package providers

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/concat"
	"github.com/tautcm/taut/providers/internal/mount"
	"github.com/tautcm/taut/providers/internal/service"
	"github.com/tautcm/taut/providers/resource"
)

// accountFiles are what the tools for each type of account write.
var accountFiles = map[string][]string{
	"User":  {"/etc/passwd", "/etc/shadow", "/etc/group", "/etc/gshadow"},
	"Group": {"/etc/group", "/etc/gshadow"},
}

// Footprints says what each of a catalog's units changes, whether it is native, left to Puppet or still an
// outline. It reads nothing of a unit that the engine changes, so they may be running.
func Footprints(ctx context.Context, index *graph.Index, units []*resource.Unit) []resource.Footprint {
	feeds := map[*graph.Resource][]string{}
	for joined, inputs := range concat.Inputs(&Site{Index: index}) {
		for _, input := range inputs {
			feeds[input] = append(feeds[input], filepath.Clean(joined.Name()))
		}
	}
	footprints := make([]resource.Footprint, len(units))
	for i, unit := range units {
		footprints[i] = footprintOf(ctx, unit)
		footprints[i].Feeds = feeds[unit.Declaration]
	}
	return footprints
}

func footprintOf(ctx context.Context, unit *resource.Unit) resource.Footprint {
	declaration := unit.Declaration
	typeName, params := declaration.Ref.Type, declaration.Params
	footprint := resource.Footprint{Declaration: declaration, Name: unit.Identity}
	switch typeName {
	case "File", "Concat_file":
		footprint.Path, footprint.Reach = filepath.Clean(declaration.Name()), reachOfFile(params)
		footprint.Name = "File[" + footprint.Path + "]"
		if params.Text("links") == "follow" && footprint.Reach == resource.Itself {
			footprint.Edits = []string{footprint.Path}
		}
	case "Tidy":
		footprint.Path, footprint.Reach = filepath.Clean(declaration.Name()), resource.Tidying
		footprint.Likeness = "a tidy of " + footprint.Path
	case "Mount":
		footprint.Path, footprint.Reach = mount.Point(declaration), resource.Mounting
		footprint.Edits = editsOf(ctx, unit)
		footprint.MayEditAnything = graph.HasDeferred(params.Get("target"))
	case "Exec":
		// A command line may hold a secret, and pauses are stored.
		footprint.Likeness = fmt.Sprintf("the command %x", sha256.Sum256([]byte(declaration.Name())))
	case "Service":
		footprint.Name = "Service[" + service.UnitName(declaration.Name()) + "]"
	case "Package":
		// Puppet's own key has the provider in it, and taut's has not.
		footprint.Likeness = "the package " + declaration.Name()
	case "Resources":
		purged := graph.Capitalize(declaration.Name())
		footprint.Name, footprint.Edits = purgerOf(purged), editsOf(ctx, unit)
		footprint.Accounts = accountFiles[purged]
	default:
		footprint.Edits, footprint.Accounts = editsOf(ctx, unit), accountFiles[typeName]
		footprint.MayEditAnything = slices.ContainsFunc(params, func(param graph.Param) bool {
			return isDeferred(param) && slices.Contains([]string{"path", "target", "incl", "user", "purge_ssh_keys"}, param.Name)
		})
	}
	footprint.Purger = purgerOf(typeName)
	return footprint
}

func purgerOf(typeName string) string { return "Resources[" + strings.ToLower(typeName) + "]" }

func reachOfFile(params graph.Params) resource.Reach {
	// A value that is Deferred, or "remote", counts as true.
	isOn := func(attribute string) bool {
		on, err := params.Bool(attribute, false)
		return on || err != nil
	}
	ensure := cmp.Or(params.Text("ensure"), "directory")
	mayStayFolder := ensure == "directory" && !params.Has("content") && !params.Has("target") || ensure == "present"
	switch {
	case isOn("force") && !mayStayFolder:
		return resource.Removal
	case isOn("recurse"):
		return resource.Tree
	}
	return resource.Itself
}

func editsOf(ctx context.Context, unit *resource.Unit) []string {
	var paths []string
	switch {
	case unit.Edits != nil:
		for _, path := range unit.Edits(ctx) {
			paths = append(paths, filepath.Clean(path))
		}
	case unit.Complete == nil && unit.Traits.Path != "":
		paths = []string{unit.Traits.Path}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == string(placeholder) })
}
