package value

import (
	"fmt"
	"reflect"
	"weak"

	"github.com/tautcm/taut/graph"
)

// A Size is how large a value is when written out. `[$b, $b]` takes little memory, but whatever reads
// it goes through $b twice.
type Size struct {
	// Items counts elements and entries at every level, and Bytes all text.
	Items, Bytes, Depth int
}

var errTooDeep = fmt.Errorf("the result nests deeper than the limit of %d levels", graph.MaxNesting)

// Check fails for a size that is past a limit.
func (s Size) Check() error {
	switch {
	case s.Items > MaxItems:
		return ErrTooManyItems
	case s.Bytes > MaxLength:
		return ErrTooLong
	case s.Depth > graph.MaxNesting:
		return errTooDeep
	}
	return nil
}

// A Ruler measures values. It remembers large ones, without keeping them alive, so that a value which
// is built from others costs only what is new in it. The zero value is ready for use.
type Ruler struct{ known map[place]measured }

// A place is where the elements of an array or the entries of a hash are.
type place struct {
	address uintptr
	length  int
}

type measured struct {
	size Size
	// first lapses before another value can take the place.
	first weak.Pointer[Value]
}

const (
	worthRemembering = 200 // items
	mostRemembered   = 1 << 16
)

// Measure returns the size of a value.
func (r *Ruler) Measure(v Value) Size {
	switch typed := v.(type) {
	case String:
		return Size{Bytes: len(typed)}
	case Binary:
		return Size{Bytes: len(typed)}
	case Array, *Hash:
		return r.measureCollection(v)
	case Sensitive:
		return r.holding(Size{Items: 1}, typed.Value)
	case Deferred:
		return r.holding(Size{Items: len(typed.Arguments)}, typed.Arguments...)
	case *Iterator:
		size := r.Measure(typed.source)
		size.Items = max(size.Items, int(typed.length))
		size.Depth += typed.depth + 1
		return size
	case *Object:
		return r.Measure(typed.attributes)
	case ResourceType:
		return Size{Bytes: len(typed.Title)}
	case ClassType:
		return Size{Bytes: len(typed.Name)}
	case *Regexp:
		return Size{Bytes: len(typed.Source())}
	case URI:
		return Size{Bytes: r.Measure(typed.parts).Bytes}
	case SemVer:
		return Size{Bytes: len(typed.Prerelease) + len(typed.Build)}
	case SemVerRange:
		return Size{Bytes: len(typed.String())}
	case *objectType:
		return typed.size
	case *TypeSet:
		return typed.size
	case *narrowedObjectType:
		return r.Measure(typed.parameters)
	case foreign:
		return r.Measure(typed.fields)
	case *dataType:
		size := r.holding(Size{Items: len(typed.parts) + len(typed.members) + len(typed.literals)}, typed.literals...)
		for _, part := range typed.parts {
			size = r.holding(size, part)
		}
		for _, m := range typed.members {
			size = r.holding(size, m.name, m.value)
		}
		return size
	}
	return Size{}
}

// Joined notes the result of + or <<, which spares a loop that grows a collection from measuring all of
// it each time.
func (r *Ruler) Joined(result, left, right Value) {
	switch result := result.(type) {
	case Array:
		if len(result) >= worthRemembering {
			added, size := result[len(left.(Array)):], r.Measure(left)
			size.Items += len(added)
			r.remember(result, r.holding(size, added...))
		}
	case *Hash:
		if added, ok := right.(*Hash); ok && result.Len() >= worthRemembering && result.Len() == left.(*Hash).Len()+added.Len() {
			a, b := r.Measure(left), r.Measure(right)
			r.remember(result, Size{a.Items + b.Items, a.Bytes + b.Bytes, max(a.Depth, b.Depth)})
		}
	}
}

func (r *Ruler) holding(size Size, values ...Value) Size {
	for _, v := range values {
		if size.Items > MaxItems { // it is refused whatever else it holds
			break
		}
		inner := r.Measure(v)
		size = Size{size.Items + inner.Items, size.Bytes + inner.Bytes, max(size.Depth, inner.Depth+1)}
	}
	return size
}

func (r *Ruler) measureCollection(v Value) Size {
	first, at := addressOf(v)
	if known, ok := r.known[at]; ok && known.first.Value() == first {
		return known.size
	}
	size := Size{Items: at.length}
	if items, ok := v.(Array); ok {
		size = r.holding(size, items...)
	} else {
		for _, entry := range v.(*Hash).Entries() {
			size = r.holding(size, entry.Key, entry.Value)
		}
	}
	if size.Items >= worthRemembering {
		r.remember(v, size)
	}
	return size
}

func (r *Ruler) remember(v Value, size Size) {
	if r.known == nil || len(r.known) >= mostRemembered {
		r.known = map[place]measured{}
	}
	first, at := addressOf(v)
	r.known[at] = measured{size, weak.Make(first)}
}

// placeOf tells one collection in memory from all others. first is nil for an empty one, or another value.
func placeOf(v Value) (first *Value, length int) {
	if items, _ := v.(Array); len(items) > 0 {
		return &items[0], len(items)
	}
	if h, _ := v.(*Hash); h.Len() > 0 {
		return &h.entries[0].Key, h.Len()
	}
	return nil, 0
}

func addressOf(v Value) (*Value, place) {
	first, length := placeOf(v)
	return first, place{reflect.ValueOf(first).Pointer(), length}
}
