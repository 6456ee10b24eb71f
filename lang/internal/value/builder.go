package value

import "strings"

// A TextBuilder is a strings.Builder for text whose length depends on input. It panics with a
// *LimitError rather than grow past a limit.
type TextBuilder struct{ out strings.Builder }

// Add appends text.
func (b *TextBuilder) Add(text string) {
	if length := b.out.Len() + len(text); length > b.out.Cap() || length > MaxLength {
		ReserveText(length)
	}
	b.out.WriteString(text)
}

// Len is the number of bytes so far.
func (b *TextBuilder) Len() int { return b.out.Len() }

func (b *TextBuilder) String() string { return b.out.String() }

// A writer puts values and types into text.
type writer struct {
	TextBuilder
	checker
	// enough, unless it is zero, is the length past which the rest is left out.
	enough int
	// expands says that aliases and Object types are followed by their definitions.
	expands bool
	// expanding lists the aliases whose definitions are being written.
	expanding []*Alias
}

func (w *writer) isFull() bool { return w.enough > 0 && w.Len() > w.enough }

// list writes items between brackets.
func (w *writer) list(items Array, write func(Value)) {
	w.Add("[")
	for i, item := range items {
		if w.isFull() {
			break
		}
		if i > 0 {
			w.Add(", ")
		}
		write(item)
	}
	w.Add("]")
}

// entries writes a hash between braces.
func (w *writer) entries(h *Hash, arrow string, write func(Value)) {
	w.Add("{")
	for i, entry := range h.Entries() {
		if w.isFull() {
			break
		}
		if i > 0 {
			w.Add(", ")
		}
		write(entry.Key)
		w.Add(arrow)
		write(entry.Value)
	}
	w.Add("}")
}

// plain writes v as interpolation does.
func (w *writer) plain(v Value) {
	switch v := v.(type) {
	case Array:
		w.list(v, w.plain)
	case *Hash:
		w.entries(v, " => ", w.plain)
	case Type:
		w.standalone(v)
	case *Object, Deferred:
		w.source(v)
	default:
		w.Add(ToString(v))
	}
}

// standalone writes a type that is no part of another. An alias then shows its definition.
func (w *writer) standalone(t Type) {
	outer := w.expands
	_, w.expands = t.(*Alias)
	w.source(t)
	w.expands = outer
}

// source writes v as it would stand in code.
func (w *writer) source(v Value) {
	switch v := v.(type) {
	case nil:
		w.Add("undef")
	case String:
		w.Add(quote(string(v)))
	case Array:
		w.list(v, w.source)
	case *Hash:
		w.entries(v, " => ", w.source)
	case URI:
		w.Add("URI(" + quote(v.String()) + ")")
	case SemVer, SemVerRange, Timespan, Timestamp:
		w.Add(quote(ToString(v)))
	case Deferred:
		w.instance("Deferred", v.fields())
	case *Object:
		w.instance(v.Kind(), v.Given())
	case Type:
		w.typeSource(v)
	default:
		w.Add(ToString(v))
	}
}

func (w *writer) instance(typeName string, attributes *Hash) {
	w.Add(typeName + "(")
	w.source(attributes)
	w.Add(")")
}

// ruby writes v as Ruby's inspect does.
func (w *writer) ruby(v Value) {
	switch v := v.(type) {
	case nil:
		w.Add("nil")
	case Default:
		w.Add(":default")
	case String:
		w.Add(inspectString(string(v), true))
	case Array:
		w.list(v, w.ruby)
	case *Hash:
		w.entries(v, "=>", w.ruby)
	case Sensitive:
		w.Add("#<" + redacted + ">")
	default:
		w.plain(v)
	}
}

// shortened is the start of what Describe gives, for a message.
func shortened(v Value, length int) string {
	w := writer{enough: length}
	w.source(v)
	if !w.isFull() {
		return w.String()
	}
	return strings.ToValidUTF8(w.String()[:length], "") + "..."
}
