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
	// unsaved is set while the disk is behind.
	unsaved bool
}

func (f *acceptedFile) open(path string, log *zap.Logger) {
	f.path = path
	switch catalog, err := readCatalog(path); {
	case err == nil:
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

func (f *acceptedFile) save(resources []*graph.Resource) error {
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
