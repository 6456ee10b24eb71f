package daemon

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"slices"

	"go.uber.org/zap"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/safefile"
)

// An acceptedFile holds the other nodes' exports that the catalog in force uses, as the exports of a
// catalog. When one of them goes bad, this is the last good value that it keeps.
type acceptedFile struct {
	// path is empty if nothing is to be written.
	path      string
	resources []*graph.Resource
	// known is false until the node has applied a catalog, as far as it can tell. Its files may then hold
	// collected content of which it has no last good value.
	known bool
	// unsaved is set while the disk is behind.
	unsaved bool
}

func (f *acceptedFile) open(path string, log *zap.Logger) {
	f.path = path
	switch catalog, err := readCatalog(path); {
	case err == nil:
		f.known = true
		f.resources = slices.DeleteFunc(catalog.Exports, func(r *graph.Resource) bool { return r.Origin == nil })
	case !errors.Is(err, fs.ErrNotExist):
		aside := path + ".unreadable"
		log.Error("the last good values of collected resources cannot be read, and are kept as "+aside,
			zap.Error(errors.Join(err, os.Rename(path, aside))))
	}
}

type exportID struct {
	node string
	ref  graph.Ref
}

func idOf(export *graph.Resource) exportID { return exportID{export.Origin.Node, export.Ref} }

func (f *acceptedFile) byID() map[exportID]*graph.Resource {
	lastGood := make(map[exportID]*graph.Resource, len(f.resources))
	for _, export := range f.resources {
		lastGood[idOf(export)] = export
	}
	return lastGood
}

// unproven returns those of the exports that are new or changed.
func (f *acceptedFile) unproven(exports []*graph.Resource) []*graph.Resource {
	lastGood := f.byID()
	return slices.DeleteFunc(slices.Clone(exports), func(export *graph.Resource) bool {
		good := lastGood[idOf(export)]
		return good == export || good != nil && bytes.Equal(graph.AppendResource(nil, good), graph.AppendResource(nil, export))
	})
}

// onTrial picks the exports that providers may turn away, which is safe only if that loses nothing.
func (f *acceptedFile) onTrial(exports []*graph.Resource) map[*graph.Origin]bool {
	origins := map[*graph.Origin]bool{}
	if f.known {
		for _, export := range f.unproven(exports) {
			origins[export.Origin] = true
		}
	}
	return origins
}

// doubt says why a catalog must not be taken to have all that is collected, if it must not. Where several
// exports fail and none has ever worked, the cause is likely to be on this node.
func (f *acceptedFile) doubt(accepted []*graph.Resource, faults int) string {
	if f.known || len(accepted) > 0 || faults < 2 {
		return ""
	}
	return "none of the exports that this node collects can be used, and it has no earlier values of them"
}

func (f *acceptedFile) save(resources []*graph.Resource) error {
	f.known = true
	unchanged := !f.unsaved && slices.Equal(f.resources, resources)
	if f.resources = resources; unchanged || f.path == "" {
		return nil
	}
	var data bytes.Buffer
	err := graph.WriteCatalog(&data, &graph.Catalog{Exports: resources})
	if err == nil {
		err = safefile.WriteState(f.path, data.Bytes())
	}
	f.unsaved = err != nil
	return err
}
