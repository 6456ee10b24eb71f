package kit

import (
	"sync"

	"go.uber.org/zap"

	"github.com/tautcm/taut/graph"
)

// A Warner logs each warning about a declaration once, however often a reload prepares it again.
type Warner struct {
	log  *zap.Logger
	said sync.Map
}

// NewWarner returns a Warner that has said nothing yet.
func NewWarner(log *zap.Logger) *Warner { return &Warner{log: log} }

// Warn logs a warning about a resource.
func (w *Warner) Warn(ref graph.Ref, text string) {
	text = ref.String() + ": " + text
	if _, said := w.said.LoadOrStore(text, true); !said {
		w.log.Warn(text)
	}
}

// NoEffect warns of each attribute that is set, and not false, but that Puppet too would pass over here.
func (w *Warner) NoEffect(declaration *graph.Resource, where string, attributes ...string) {
	for _, name := range attributes {
		if on, err := declaration.Params.Bool(name, false); on || err != nil && len(declaration.Params.Texts(name)) > 0 {
			w.Warn(declaration.Ref, name+" has no effect "+where+", as under Puppet")
		}
	}
}
