package plan

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/statefile"
)

// An exportID stays the same while an export changes.
type exportID struct {
	node string
	ref  graph.Ref
}

func idOf(export *graph.Resource) exportID { return exportID{export.Origin.Node, export.Ref} }

// lastGood holds the other nodes' exports that the plan in force uses. It is only read.
type lastGood struct {
	exports []*graph.Resource
	byID    func() map[exportID]*graph.Resource
	// known is false until the node has applied a catalog, as far as it can tell. Its files may then hold
	// collected content of which it has no last good value.
	known bool
}

func newLastGood(exports []*graph.Resource, known bool) *lastGood {
	return &lastGood{exports: exports, known: known, byID: sync.OnceValue(func() map[exportID]*graph.Resource {
		byID := make(map[exportID]*graph.Resource, len(exports))
		for _, export := range exports {
			byID[idOf(export)] = export
		}
		return byID
	})}
}

// of returns the last good value of an export, or nil.
func (l *lastGood) of(export *graph.Resource) *graph.Resource { return l.byID()[idOf(export)] }

// isNewcomer reports whether an export is new or changed. A change of tags counts, since it can bring
// the export under other collectors.
func (l *lastGood) isNewcomer(export *graph.Resource) bool {
	good := l.of(export)
	return good == nil || !graph.SameExport(good, export)
}

// after gives the last good values once some exports are in use. Those that were not tried stay newcomers.
func (l *lastGood) after(inUse []*graph.Resource, untried map[*graph.Origin]bool) []*graph.Resource {
	if len(untried) == 0 {
		return inUse
	}
	var good []*graph.Resource
	for _, export := range inUse {
		if untried[export.Origin] {
			export = l.of(export)
		}
		if export != nil {
			good = append(good, export)
		}
	}
	return good
}

// An acceptedFile keeps the last good values over a restart, as the exports of a catalog that follows its header.
type acceptedFile struct {
	// saving is held over a write, which Commit must not wait for.
	saving sync.Mutex
	open   func()

	mu sync.Mutex
	// path is empty if nothing is to be written.
	path     string
	lastGood *lastGood
	// onDisk is nil if the disk has nothing of use.
	onDisk *lastGood
}

type acceptedHeader struct {
	Version int `json:"version"`
}

const acceptedVersion = 1

func newAcceptedFile(path string, log *zap.Logger) *acceptedFile {
	f := &acceptedFile{path: path, lastGood: newLastGood(nil, false)}
	f.open = sync.OnceFunc(func() {
		if err := f.load(); err != nil && !errors.Is(err, fs.ErrNotExist) {
			log.Error("the last good values of collected resources cannot be used", zap.Error(err))
		}
	})
	return f
}

func (f *acceptedFile) load() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.path == "" {
		return nil
	}
	exports, err := readAccepted(f.path)
	if err == nil {
		f.lastGood = newLastGood(exports, true)
		f.onDisk = f.lastGood
	} else if _, isNewer := errors.AsType[*statefile.NewerError](err); isNewer {
		f.path = ""
	}
	return err
}

func readAccepted(path string) ([]*graph.Resource, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	// The first release wrote the catalog with no header.
	if !bytes.HasPrefix(data, []byte(`{"name":`)) {
		data, err = statefile.Decode(path, data, acceptedVersion, &acceptedHeader{})
	}
	if damaged, is := errors.AsType[*statefile.DamagedError](err); is {
		return nil, statefile.SetAside(path, damaged.Cause)
	} else if err != nil {
		return nil, err
	}
	catalog, err := graph.ReadCatalog(bytes.NewReader(data))
	if err != nil {
		return nil, statefile.SetAside(path, err)
	}
	return slices.DeleteFunc(catalog.Exports, func(r *graph.Resource) bool { return r.Origin == nil }), nil
}

func (f *acceptedFile) current() *lastGood {
	f.open()
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.lastGood
}

func (f *acceptedFile) replace(exports []*graph.Resource) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lastGood = newLastGood(exports, true)
}

// save writes the file if it is behind.
func (f *acceptedFile) save() error {
	f.saving.Lock()
	defer f.saving.Unlock()
	f.mu.Lock()
	path, latest, onDisk := f.path, f.lastGood, f.onDisk
	f.mu.Unlock()
	if path == "" || onDisk != nil && slices.EqualFunc(onDisk.exports, latest.exports, graph.SameExport) {
		return nil
	}
	var body bytes.Buffer
	err := graph.WriteCatalog(&body, &graph.Catalog{Exports: latest.exports})
	if err == nil {
		err = statefile.Write(path, acceptedHeader{acceptedVersion}, body.Bytes())
	}
	if err != nil {
		return fmt.Errorf("cannot keep the collected resources on disk: %w", err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.onDisk = latest
	return nil
}
