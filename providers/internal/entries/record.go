package entries

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/resource"
)

// A Record is how one line of a Table should be.
type Record struct {
	Key    string
	Ensure string
	// Want holds the fields that are managed, by column. The others stay as they are.
	Want   map[string]string
	Params graph.Params
	Target Store
	// Elsewhere lists the stores from which the record is moved if the target lacks it.
	Elsewhere []Store
}

// Edit is the record's Entry.
func (r *Record) Edit(ctx context.Context, session *Session[*Table]) ([]resource.Change, error) {
	target, err := session.Open(ctx, r.Target)
	if err != nil {
		return nil, err
	}
	holder, found := r.locate(ctx, session, target)
	switch {
	case found == nil && r.Ensure != Present:
		return nil, nil
	case r.Ensure == Absent:
		holder.Edit().remove(found)
		return Removed(), nil
	}
	layout := target.Document.layout
	fields := make([]string, len(layout.Columns))
	if found != nil {
		copy(fields, found.fields)
	}
	changes, err := r.merge(layout, fields)
	switch {
	case err != nil:
		return session.cannotWrite(err)
	case changes != nil && r.isWrittenAsDeclared(target.Document, fields):
		return nil, nil
	case found == nil:
		target.Edit().add(&row{key: r.Key, fields: fields})
		return Created(), nil
	case holder != target:
		target.Edit().add(&row{key: r.Key, fields: fields})
		holder.Edit().remove(found)
		return append(changes, resource.Change{Property: "target", From: holder.store.String(), To: r.Target.String()}), nil
	case changes != nil:
		target.Edit().replace(found, fields)
	}
	return changes, nil
}

// Find returns the fields that the record has now, or nil if there is no such record.
func (r *Record) Find(ctx context.Context, session *Session[*Table]) ([]string, error) {
	target, err := session.Open(ctx, r.Target)
	if err != nil {
		return nil, err
	}
	if _, found := r.locate(ctx, session, target); found != nil {
		return found.fields, nil
	}
	return nil, nil
}

// isWrittenAsDeclared finds a record that does not read back as itself, as one with a line break in a
// value does not. Puppet writes such a record again on every run, and the file grows.
func (r *Record) isWrittenAsDeclared(table *Table, merged []string) bool {
	if table.layout.readsBack(merged) {
		return false
	}
	declared := make([]string, len(merged))
	for i, column := range table.layout.Columns {
		declared[i] = r.Want[column]
	}
	return table.hasText(merged) || table.hasText(declared)
}

func (r *Record) locate(ctx context.Context, session *Session[*Table], target *Opened[*Table]) (*Opened[*Table], *row) {
	if found := target.Document.find(r.Key); found != nil {
		return target, found
	}
	for _, store := range r.Elsewhere {
		// Trouble with another file is for its own entries to report.
		if other, err := session.Open(ctx, store); err == nil {
			if found := other.Document.find(r.Key); found != nil {
				return other, found
			}
		}
	}
	return nil, nil
}

func (r *Record) merge(layout *Layout, fields []string) (changes []resource.Change, err error) {
	for i, column := range layout.Columns {
		if want, managed := r.Want[column]; managed && want != fields[i] {
			secret := graph.HasSensitive(r.Params.Get(column))
			changes = append(changes, resource.Change{Property: column, From: Shown(fields[i], secret), To: Shown(want, secret)})
			fields[i] = want
		}
		if fields[i] == "" && slices.Contains(layout.Required, column) && !r.Params.Has(column) {
			return nil, fmt.Errorf("%s is required, since no line can be written without it", column)
		}
	}
	return changes, nil
}

// Purge removes from a store the records whose keys are not spared. Of several with one key it takes
// the last, as a declaration would, unless they have no key at all.
func Purge(ctx context.Context, session *Session[*Table], store Store, typeName string, spared map[string]bool) ([]resource.Change, error) {
	opened, err := session.Open(ctx, store)
	if err != nil {
		return nil, err
	}
	var changes []resource.Change
	for _, r := range opened.Document.rows {
		switch {
		case r.fields == nil || r.removed:
		case r.key == "":
			opened.Edit().remove(r)
			changes = append(changes, Purged(typeName, "unnamed in "+store.String()))
		case !spared[r.key] && opened.Document.find(r.key) == r:
			opened.Edit().remove(r)
			changes = append(changes, Purged(typeName, r.key))
		}
	}
	return changes, nil
}

// PurgeBut removes every record but, for each key, the one that choose picks by its index among those
// with that key. It picks none with -1.
func PurgeBut(opened *Opened[*Table], typeName string, choose func(key string, records [][]string) int) (changes []resource.Change) {
	table := opened.Document
	kept := map[*row]bool{}
	for key, rows := range table.byKey {
		records := make([][]string, len(rows))
		for i, r := range rows {
			records[i] = r.fields
		}
		if i := choose(key, records); i >= 0 {
			kept[rows[i]] = true
		}
	}
	for _, r := range table.rows {
		if r.fields != nil && !r.removed && !kept[r] {
			opened.Edit().remove(r)
			changes = append(changes, Purged(typeName, cmp.Or(r.key, "unnamed in "+opened.store.String())))
		}
	}
	return changes
}
