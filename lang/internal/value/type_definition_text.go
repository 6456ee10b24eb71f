package value

import "cmp"

// objectType writes the name of an Object type, or its definition if w.expands.
func (w *writer) objectType(t *objectType) {
	if !w.expands {
		w.Add(cmp.Or(w.nameInSet(t), t.label()))
		return
	}
	definition := t.definition()
	if w.isInSet(t) {
		definition = definition.Without(String("name"))
	}
	w.objectDefinition(definition)
}

func (w *writer) objectDefinition(definition *Hash) {
	outer := w.expands
	w.expands = false
	w.Add("Object[")
	w.fields(definition, func(key, v Value) {
		if members, ok := v.(*Hash); ok && (key == String("attributes") || key == String("functions")) {
			w.pairs(members, " => ", w.source, w.memberSpec)
		} else {
			w.source(v)
		}
	})
	w.Add("]")
	w.expands = outer
}

func (w *writer) memberSpec(_, spec Value) {
	fields, ok := spec.(*Hash)
	if !ok {
		w.source(spec)
		return
	}
	w.fields(fields, func(key, v Value) {
		if key == String("kind") {
			w.plain(v)
		} else {
			w.source(v)
		}
	})
}

// fields writes a hash whose keys are bare words.
func (w *writer) fields(h *Hash, writeValue func(key, v Value)) {
	w.pairs(h, " => ", w.plain, writeValue)
}

func (w *writer) typeSet(t *TypeSet) {
	outer := w.set
	w.Add("TypeSet[")
	w.fields(t.definition, func(key, v Value) {
		switch key {
		case String("types"):
			w.set = t
			w.fields(t.types(), w.typeOfSet)
			w.set = outer
		case String("references"):
			w.fields(v.(*Hash), func(_, reference Value) { w.source(reference) })
		default:
			w.source(v)
		}
	})
	w.Add("]")
}

func (w *writer) typeOfSet(_, t Value) {
	if definition, ok := t.(*Hash); ok {
		w.objectDefinition(definition)
	} else {
		w.source(t)
	}
}

// nameInSet is what the set that is being written calls t. It is empty if there is no such name, or no set.
func (w *writer) nameInSet(t Type) string {
	if w.set == nil {
		return ""
	}
	w.spend(w.set.types().Len())
	return w.set.localName(t)
}

// isInSet reports whether the set that is being written defines t.
func (w *writer) isInSet(t Type) bool { return simpleTypeName.MatchString(w.nameInSet(t)) }
