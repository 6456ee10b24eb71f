package value

import (
	"strings"
	"unicode/utf8"
)

// A TextBuilder is a strings.Builder for text whose length depends on input. It panics with a
// *LimitError rather than grow past a limit.
type TextBuilder struct{ out strings.Builder }

// Add appends text.
func (b *TextBuilder) Add(text string) {
	if length := b.out.Len() + len(text); length > b.out.Cap() || length > MaxLength {
		ReserveText(length)
		reserve(2 * b.out.Cap())
		b.out.Grow(len(text))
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
	// set is the TypeSet whose types are being written.
	set *TypeSet
	// level, unless it is zero, lays collections out in lines, and is one more than their indentation.
	level int
}

func (w *writer) isFull() bool { return w.enough > 0 && w.Len() > w.enough }

// list writes items between brackets.
func (w *writer) list(items Array, write func(Value)) {
	w.sequence("[", "]", len(items), w.level > 0 && !w.fitsOneLine(items), func(i int) { write(items[i]) })
}

func (w *writer) fitsOneLine(items Array) bool {
	const lineWidth = 100
	width := 2 * (w.level - 1)
	for _, item := range items {
		switch item := item.(type) {
		case String:
			width += 2 + utf8.RuneCountInString(string(item))
		case nil, Bool, Int, Float, Default:
			width += len(Inspect(item))
		default:
			if isFilledCollection(item) || !CollectionType.IsInstance(item) {
				return false
			}
			width += 2
		}
	}
	return len(items) == 0 || width < lineWidth
}

func (w *writer) sequence(opening, closing string, length int, hasLines bool, write func(i int)) {
	separator := ", "
	w.Add(opening)
	if hasLines {
		separator = ","
		w.level++
	}
	for i := 0; i < length && !w.isFull(); i++ {
		if i > 0 {
			w.Add(separator)
		}
		if hasLines {
			w.newLine()
		}
		write(i)
	}
	if hasLines {
		w.level--
		w.newLine()
	}
	w.Add(closing)
}

func (w *writer) newLine() { w.Add("\n" + strings.Repeat("  ", w.level-1)) }

// entries writes a hash between braces.
func (w *writer) entries(h *Hash, arrow string, write func(Value)) {
	w.pairs(h, arrow, write, func(_, v Value) { write(v) })
}

func (w *writer) pairs(h *Hash, arrow string, writeKey func(Value), writeValue func(key, v Value)) {
	w.sequence("{", "}", h.Len(), w.level > 0, func(i int) {
		entry := h.entries[i]
		writeKey(entry.Key)
		w.Add(arrow)
		writeValue(entry.Key, entry.Value)
	})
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

// standalone writes a type that is no part of another. One that has a definition then shows it.
func (w *writer) standalone(t Type) {
	outer := w.expands
	switch t.(type) {
	case *Alias, *objectType, *TypeSet:
		w.expands = true
	default:
		w.expands = t == ObjectType
	}
	w.source(t)
	w.expands = outer
}

func standaloneText(t Type) string {
	var w writer
	w.standalone(t)
	return w.String()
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
	case SemVerRange:
		w.Add(v.Comparisons())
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
