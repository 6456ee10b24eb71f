package eval

import (
	"context"
	"slices"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

// A site is the place that a function is called from. It is the call.Context, and what Ruby sees as its scope.
type site struct {
	*scope
	pos syntax.Pos
}

// inside adapts a function that needs the evaluator, and fails as the evaluator does.
func inside(function func(at *site, c *call.Call) value.Value) call.Function {
	return func(c *call.Call) (result value.Value, err error) {
		at := c.Context.(*site)
		err = at.try(func() { result = function(at, c) })
		return result, err
	}
}

func (at *site) Ctx() context.Context                 { return at.ctx }
func (at *site) Position() graph.Position             { return at.pos.Locate() }
func (at *site) Log(level call.Level, message string) { at.log(level, message) }
func (at *site) Container() graph.Ref                 { return at.resource.ref }
func (at *site) Once(key string) bool                 { return at.once(key) }

func (at *site) ReadFile(path string) ([]byte, error) {
	return at.Environment.FilesFor(path).Read(path)
}

func (at *site) Exists(path string) bool {
	return at.Environment.FilesFor(path).Stat(path) != source.Missing
}

func (at *site) WillRun(program string) error {
	// The machine's own programs may be large, and are not worth reading for each compile.
	if files := at.Environment.FilesFor(program); files == at.Files {
		return files.Lend(program)
	}
	return nil
}

func (at *site) DeclaringClass() string {
	for s := at.scope; s != nil; s = s.declarer {
		if s.resource.ref.Type == "Class" {
			return s.resource.ref.Title
		}
	}
	return ""
}

func (at *site) Invoke(name string, args []value.Value, block call.Lambda) (result value.Value, err error) {
	err = at.try(func() {
		at.descend(at.pos)
		result = at.invoke(name, args, block, at.pos)
		at.depth--
	})
	return result, err
}

// quietly is for the methods that have no error to return: the pass fails later instead.
func (at *site) quietly(work func()) {
	if err := at.try(work); err != nil {
		at.failures = append(at.failures, err)
	}
}

func (at *site) Variable(name string) (v value.Value, found bool) {
	at.quietly(func() { v, found = at.lookup(name, at.pos) })
	return v, found
}

// Fact reads one fact without running every custom one.
func (at *site) Fact(name string) (v value.Value, found bool) {
	at.quietly(func() { v, found = at.fact(name, at.pos) })
	return v, found
}

func (at *site) ResolveType(source string) (t value.Type, err error) {
	err = at.try(func() { t = at.parseType(source, at.pos) })
	return t, err
}

func (at *site) ModuleDir(name string) (string, bool) {
	if module := at.Environment.Module(name); module != nil {
		return module.Dir, true
	}
	return "", false
}

func (at *site) declared(ref graph.Ref) (r *resource) {
	at.quietly(func() {
		if candidates := at.candidates(ref, at.pos); len(candidates) > 0 {
			r = candidates[max(0, slices.IndexFunc(candidates, declaredIn(at.moduleAt(at.pos))))]
		}
	})
	return r
}

func (at *site) Parameters(ref graph.Ref) (*value.Hash, bool) {
	r := at.declared(ref)
	if r == nil {
		return nil, false
	}
	parameters := value.NewHash(len(r.params))
	for _, p := range r.params {
		parameters.Set(value.String(p.name), p.value)
	}
	return parameters, true
}

func (at *site) Resources() []graph.Ref {
	refs := make([]graph.Ref, len(at.resources))
	for i, r := range at.resources {
		refs[i] = r.ref
	}
	return refs
}
