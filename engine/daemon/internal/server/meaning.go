package server

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tautcm/taut/engine/daemon/internal/admit"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/suggest"
)

// A meaning is what a typed reference or path stands for in the plan in force.
type meaning struct {
	layout *admit.Layout
	ref    graph.Ref
	// declaration is what a reference names, or what declares the file at a path. It may be nil.
	declaration *graph.Resource
	// path is set if a path was meant, and writers are then all that would write or purge it or anything in it.
	path    string
	writers []*graph.Resource
}

// interpret reads a reference or an absolute path. If that is well formed but matches nothing, the meaning
// comes with the error.
func (s *Server) interpret(text string) (meaning, error) {
	ref, err := typedRef(text)
	if err != nil {
		return meaning{}, err
	}
	layout, hasPlan := s.Gate.Layout()
	meant := meaning{layout: layout, ref: ref}
	declaration, notFound := find(layout.Index, text)
	isPath := strings.HasPrefix(text, "/")
	switch {
	case isPath || notFound != nil && ref.Type == "File" && filepath.IsAbs(ref.Title):
		meant.path = filepath.Clean(ref.Title)
		meant.ref.Title = meant.path
		meant.declaration, meant.writers = layout.Owner(meant.path), layout.Writers(meant.path, true)
		if len(meant.writers) > 0 {
			return meant, nil
		}
		if notFound == nil { // a file has it as its title, and another path
			return meaning{layout: layout, ref: declaration.Ref, declaration: declaration}, nil
		}
		notFound = fmt.Errorf("%s is not in the catalog, and nothing there writes it%s", meant.ref, pathHint(layout, meant.path))
	case notFound == nil:
		meant.ref, meant.declaration = declaration.Ref, declaration
	}
	if !hasPlan {
		return meant, errNoCatalog
	}
	return meant, notFound
}

// pathHint also serves a bare title, such as nginx, which has been taken for a relative path.
func pathHint(layout *admit.Layout, path string) string {
	for _, other := range layout.Index.Catalog.Resources {
		if strings.EqualFold(other.Ref.Title, filepath.Base(path)) {
			return "; did you mean '" + other.Ref.String() + "'?"
		}
	}
	return suggest.Hint(path, layout.Paths())
}

func (m meaning) pause() admit.Pause {
	if m.path != "" {
		return m.layout.PauseOfPath(m.path)
	}
	return m.layout.PauseOf(m.ref)
}
