package eval

import (
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/suggest"
	"github.com/tautcm/taut/lang/internal/factreads"
	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

func isFactsVariable(node syntax.Node) bool {
	variable, ok := node.(*syntax.Variable)
	return ok && strings.TrimPrefix(variable.Name, "::") == "facts"
}

// onlyFact stands in for $facts where just one key is read, so that no other custom fact is run.
func (s *scope) onlyFact(name value.String, pos syntax.Pos) *value.Hash {
	if v, found := s.fact(string(name), pos); found {
		return value.HashFrom(name, v)
	}
	return value.NewHash(0)
}

// evalMaybeFact is eval that also gives the record of the read, if the node is a fact or a part of one.
// A caller that uses only a part of the value narrows that record.
func (s *scope) evalMaybeFact(node syntax.Node) (value.Value, *factreads.Record) {
	v := s.eval(node)
	switch node.(type) {
	case *syntax.Variable, *syntax.Index:
		return v, s.takeFactRead()
	}
	return v, nil
}

// takeFactRead sees to it that no read is narrowed twice.
func (p *pass) takeFactRead() *factreads.Record {
	read := p.lastFactRead
	p.lastFactRead = nil
	return read
}

// UsesOnly implements call.FactNarrower.
func (at *site) UsesOnly(v value.Value, keys value.Array) { at.takeFactRead().Narrow(v, keys...) }

func (s *scope) index(node *syntax.Index) value.Value {
	var target value.Value
	readsOneFact := len(node.Keys) == 1 && isFactsVariable(node.Target)
	var read *factreads.Record
	if !readsOneFact {
		target, read = s.evalMaybeFact(node.Target)
	}
	keys := make(value.Array, len(node.Keys))
	for i, key := range node.Keys {
		keys[i] = s.eval(key)
	}
	switch {
	case readsOneFact:
		name, _ := keys[0].(value.String)
		target = s.onlyFact(name, node.Pos)
		read = s.lastFactRead
	case len(keys) == 1:
		read = read.Narrow(target, keys[0])
	default:
		read = nil
	}
	s.lastFactRead = read
	if _, isReference := value.AsRef(target); isReference {
		return s.readAttributes(target, keys, node.Pos)
	}
	result, err := value.Access(target, keys)
	switch target.(type) {
	case value.Array, value.String, value.Type:
		s.check(node.Keys[0].Position(), err)
	default:
		s.check(node.Pos, err)
	}
	if _, isArray := target.(value.Array); isArray {
		for i, key := range keys {
			s.reportCoercion(key, node.Keys[i])
		}
	}
	if _, makesReferences := target.(value.ResourceType); makesReferences {
		return signed(result, s.moduleAt(node.Pos))
	}
	return result
}

// signed notes on new references which module wrote them, since a title means that module's own.
func signed(v value.Value, module string) value.Value {
	switch v := v.(type) {
	case value.ResourceType:
		v.Module = module
		return v
	case value.Array:
		for i := range v {
			v[i] = signed(v[i], module)
		}
	}
	return v
}

func (s *scope) readAttributes(target value.Value, keys value.Array, pos syntax.Pos) value.Value {
	s.reads++
	wanted := s.reference(target, pos)
	r := s.find(wanted)
	if r == nil {
		s.fail(pos, "%s has not been declared yet, so its attributes cannot be read%s", wanted.Ref, s.titleHint(wanted.Ref))
	}
	values := value.Array{}
	for _, key := range value.Flatten(keys...) {
		name, _ := key.(value.String)
		if !r.accepts(string(name)) {
			s.fail(pos, "%s has no attribute %s%s", r.ref, value.Describe(key), suggest.Hint(string(name), r.attributeNames()))
		}
		v := r.get(string(name))
		if v == nil {
			v = r.scope.defaultFor(r.ref.Type, string(name))
		}
		values = append(values, passed(v))
	}
	if _, listed := keys[0].(value.Array); listed || len(keys) > 1 {
		return values
	}
	return values[0]
}

func hasReference(v value.Value) bool {
	return contains(v, 0, func(v value.Value) bool { _, ok := value.AsRef(v); return ok })
}

func contains(v value.Value, depth int, match func(value.Value) bool) bool {
	if depth > graph.MaxNesting {
		return false
	}
	switch v := v.(type) {
	case value.String:
		return false
	case value.Array:
		for _, item := range v {
			if contains(item, depth+1, match) {
				return true
			}
		}
		return false
	case *value.Hash:
		for _, entry := range v.Entries() {
			if contains(entry.Value, depth+1, match) {
				return true
			}
		}
		return false
	}
	return match(v)
}

// passed marks the references in an attribute's value, which Puppet prints differently from then on.
func passed(v value.Value) value.Value {
	if !hasReference(v) {
		return v
	}
	switch v := v.(type) {
	case value.ResourceType:
		v.Passed = true
		return v
	case value.ClassType:
		v.Passed = true
		return v
	case value.Array:
		items := make(value.Array, len(v))
		for i, item := range v {
			items[i] = passed(item)
		}
		return items
	case *value.Hash:
		hash := value.NewHash(v.Len())
		for key, item := range v.All() {
			hash.Set(key, passed(item))
		}
		return hash
	}
	return v
}
