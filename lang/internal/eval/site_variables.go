package eval

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

// VariableNames lists what code and classifiers have set. Facts are left to Variable and Fact.
func (at *site) VariableNames() []string {
	var names []string
	for name := range at.Node.Bound.All() {
		names = append(names, value.ToString(name))
	}
	var chain []*scope
	for s := at.scope; s != nil; s = s.outer {
		chain = append(chain, s)
	}
	for _, s := range slices.Backward(chain) {
		names = append(names, s.localNames()...)
	}
	return names
}

func (at *site) LocalNames() []string { return at.localNames() }

// localNames are in the order of their assignment.
func (s *scope) localNames() []string {
	var names []string
	for f := s.frame; f != nil; f = f.parent {
		inFrame := make([]string, len(f.bindings))
		for i, b := range f.bindings {
			inFrame[i] = b.name
		}
		names = append(inFrame, names...)
	}
	return names
}

func (at *site) NodeVariables() *value.Hash { return at.Node.Bound.Merge(at.Node.Variables) }

func (at *site) HasVariable(name string) (found bool) {
	at.quietly(func() { found = at.hasVariable(name) })
	return found
}

func (at *site) IsBound(name string) bool {
	_, found := at.frame.get(name)
	if !found && at.frame == &at.top.own {
		return at.HasVariable(name) && !isAutomatic(name)
	}
	return found
}

func (at *site) SetVariable(name string, v value.Value) error {
	return at.try(func() { at.assign(name, v, at.pos) })
}

func (at *site) WithVariables(variables *value.Hash, work func() error) (err error) {
	local := &frame{parent: at.frame}
	for name, v := range variables.All() {
		local.bind(value.ToString(name), v)
	}
	at.inFrame(local, func() { err = work() })
	return err
}

func (at *site) ApplyChange(change *call.Change) error {
	err := at.try(func() {
		follow := func(held *value.Value) (differs bool) {
			v, differs := change.Apply(*held)
			if differs {
				*held = at.bounded(v, at.pos)
			}
			return differs
		}
		followParams := func(params []param) {
			for i := range params {
				if follow(&params[i].value) {
					params[i].flat = false
				}
			}
		}
		for _, s := range at.scopes {
			for f := s.frame; f != nil; f = f.suspended {
				for i := range f.bindings {
					follow(&f.bindings[i].value)
				}
			}
			for _, defaults := range s.defaults {
				followParams(defaults)
			}
		}
		for _, r := range at.resources {
			followParams(r.params)
		}
	})
	if err = cmp.Or(err, change.Err()); err == nil {
		change.Shrink()
		at.changes = append(at.changes, change)
	}
	return err
}

func (at *site) ReplaceVariable(name string, v value.Value) error {
	holder, unqualified := at.scope, name
	if cut := strings.LastIndex(name, "::"); cut >= 0 {
		holder, unqualified = at.classScopes[normalName(name[:cut])], name[cut+2:]
	}
	for ; holder != nil; holder = holder.outer {
		for f := holder.frame; f != nil; f = f.parent {
			i := slices.IndexFunc(f.bindings, func(b binding) bool { return b.name == unqualified })
			if i < 0 {
				continue
			}
			f.bindings[i].value = v
			if given := findParam(holder.resource.params, unqualified); given != nil && f == &holder.own {
				given.value, given.flat = v, false
			}
			return nil
		}
	}
	return fmt.Errorf("Ruby code changed $%s in place, but a fact is frozen; change a copy, made with dup", name) //nolint:staticcheck // A name.
}
