package entries

import (
	"cmp"
	"slices"
	"strings"
)

// A Layout says how a line holds a record.
type Layout struct {
	// Columns names a record's fields.
	Columns []string
	// Required are the columns that no line can be without.
	Required []string
	// Parse returns no fields for a line that is not a record.
	Parse  func(line string) (key string, fields []string)
	Render func(fields []string) string
}

// A Table is a document with a record on each line that its layout understands. As in Puppet, writing it
// gives every record the usual spacing, and drops empty lines from the end. Other lines stay as they are.
type Table struct {
	layout *Layout
	rows   []*row
	byKey  map[string][]*row
}

type row struct {
	text    string
	key     string
	fields  []string
	removed bool
}

// ParseTable is the Parse of a Kind of Table.
func (l *Layout) ParseTable(text string) *Table {
	t := &Table{layout: l, byKey: map[string][]*row{}}
	for line := range strings.Lines(strings.TrimRight(text, "\n")) {
		r := &row{text: strings.TrimSuffix(line, "\n")}
		r.key, r.fields = l.Parse(Chomp(line))
		t.add(r)
	}
	return t
}

func (t *Table) add(r *row) {
	t.rows = append(t.rows, r)
	if r.fields != nil {
		t.byKey[r.key] = append(t.byKey[r.key], r)
	}
}

// find returns the last record with the key, which is the one that Puppet manages.
func (t *Table) find(key string) *row {
	if rows := t.byKey[key]; len(rows) > 0 {
		return rows[len(rows)-1]
	}
	return nil
}

// Keys lists the key of each record, in order.
func (t *Table) Keys() []string {
	var keys []string
	for _, r := range t.rows {
		if r.fields != nil && !r.removed {
			keys = append(keys, r.key)
		}
	}
	return keys
}

func (t *Table) remove(r *row) {
	r.removed = true
	t.byKey[r.key] = slices.DeleteFunc(t.byKey[r.key], func(other *row) bool { return other == r })
}

// readsBack reports whether the text of a record is one line that is parsed into the same fields.
func (l *Layout) readsBack(fields []string) bool {
	text := l.Render(fields)
	_, parsed := l.Parse(Chomp(text))
	return !strings.Contains(text, "\n") && slices.Equal(parsed, fields)
}

// hasText reports whether the lines that a record is written as are all there, in order.
func (t *Table) hasText(fields []string) bool {
	return strings.Contains("\n"+t.String(), "\n"+t.layout.ParseTable(t.layout.Render(fields)).String())
}

// replace gives a row new fields. If those take several lines, it drops the copies that follow the row.
func (t *Table) replace(r *row, fields []string) {
	r.fields = fields
	_, further, hasMore := strings.Cut(t.layout.Render(fields), "\n")
	if !hasMore {
		return
	}
	following := t.rows[slices.Index(t.rows, r)+1:]
	for i, line := range t.layout.ParseTable(further).rows {
		if i == len(following) || t.render(following[i]) != t.render(line) {
			return
		}
		t.remove(following[i])
	}
}

func (t *Table) render(r *row) string {
	if r.fields == nil {
		return r.text
	}
	return t.layout.Render(r.fields)
}

func (t *Table) String() string {
	var text strings.Builder
	for _, r := range t.rows {
		if !r.removed {
			text.WriteString(t.render(r))
			text.WriteByte('\n')
		}
	}
	return cmp.Or(text.String(), "\n")
}
