package hiera

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/lang/internal/value"
)

// deepOptions are those of the deep_merge gem, which Puppet merges with.
type deepOptions struct {
	lowerWins     bool
	knockout      *regexp.Regexp
	knockoutAlone value.Value // as an item, it empties the array below
	sortArrays    bool
	pairUpHashes  bool        // merge_hash_arrays
	replaceArrays bool        // overwrite_arrays
	extendArrays  bool        // extend_existing_arrays
	keepLoser     bool        // preserve_unmergeables
	separator     value.Value // unpack_arrays
}

// deepStrategy passes over an option that the gem does not have, as the gem does.
func deepStrategy(options *value.Hash) (how strategy, err error) {
	how.kind, how.options = mergeDeep, options
	for key, v := range options.All() {
		if !value.Truthy(v) {
			continue
		}
		switch name := value.ToString(key); name {
		case "sort_merged_arrays":
			how.sortArrays = true
		case "merge_hash_arrays":
			how.pairUpHashes = true
		case "overwrite_arrays":
			how.replaceArrays = true
		case "extend_existing_arrays":
			how.extendArrays = true
		case "preserve_unmergeables":
			how.keepLoser = true
		case "unpack_arrays":
			if value.KindOf(v) != "String" {
				return how, errors.New("unpack_arrays takes the text at which to split, such as ','")
			}
			how.separator = v
		case "knockout_prefix":
			// Puppet takes the prefix as a pattern, at the start of any line.
			prefix, _ := v.(value.String)
			if how.knockout, err = regexp.Compile("(?m)^" + string(prefix)); err != nil || prefix == "" {
				return how, fmt.Errorf("%s cannot be a knockout_prefix; use one such as '--'", value.Describe(v))
			}
			how.knockoutAlone = prefix
		case "keep_array_duplicates", "merge_nil_values":
			return how, fmt.Errorf("the deep merge option '%s' is not supported: some packagings of Puppet honour it, and others ignore it", name)
		}
	}
	if how.keepLoser && how.knockout != nil {
		return how, errors.New("a deep merge cannot have both knockout_prefix and preserve_unmergeables")
	}
	return how, nil
}

// An overlap says how far the two sides of a merge are one object in Puppet. A value with nothing below it
// is merged with a shallow copy of itself, and that shows when a knockout edits an array in place.
type overlap int

const (
	distinct    overlap = iota
	shallowCopy         // the items are the same objects
	identical
)

func (o overlap) ofItems() overlap {
	if o == distinct {
		return distinct
	}
	return identical
}

// overlay lays the winning value over the losing one.
func (o deepOptions) overlay(winner, loser value.Value, shared overlap) (value.Value, error) {
	if winner == nil {
		return loser, nil
	}
	if !value.Truthy(loser) && !o.keepLoser {
		return winner, nil
	}
	switch over := winner.(type) {
	case *value.Hash:
		return o.overlayHash(over, loser, shared)
	case value.Array:
		return o.overlayArray(over, loser, shared)
	}
	base, isArray := loser.(value.Array)
	switch {
	case isArray && o.extendArrays:
		return append(slices.Clone(base), winner), nil
	case o.keepLoser:
		return loser, nil
	case o.isKnockout(winner):
		return value.String(""), nil
	}
	return winner, nil
}

func (o deepOptions) overlayHash(over *value.Hash, loser value.Value, shared overlap) (value.Value, error) {
	if base, ok := loser.(*value.Hash); ok {
		return o.mergeEntries(over, base, shared)
	}
	if base, ok := loser.(value.Array); ok && o.extendArrays {
		// Puppet appends the whole hash once for each of its keys.
		return slices.Concat(base, slices.Repeat(value.Array{over}, over.Len())), nil
	}
	if over.Len() == 0 || o.keepLoser {
		return loser, nil
	}
	// In Puppet the first key replaces the loser, and the other keys are then merged with themselves.
	return o.mergeEntries(over.Without(over.Entries()[0].Key), over, identical)
}

func (o deepOptions) mergeEntries(over, base *value.Hash, shared overlap) (value.Value, error) {
	merged := base.Clone()
	for key, v := range over.All() {
		below, _ := base.Get(key)
		inner := shared.ofItems()
		if !value.Truthy(below) {
			// A value with nothing below it still loses its duplicates and knockouts, and is sorted.
			below, inner = v, shallowCopy
		}
		v, err := o.overlay(v, below, inner)
		if err != nil {
			return nil, err
		}
		merged.Set(key, v)
	}
	return merged, nil
}

func (o deepOptions) overlayArray(over value.Array, loser value.Value, shared overlap) (value.Value, error) {
	if o.replaceArrays {
		return over, nil
	}
	base, isArray := loser.(value.Array)
	if !isArray && o.keepLoser {
		return loser, nil
	}
	if separator, unpacks := o.separator.(value.String); unpacks {
		over, base, shared = unpack(over, string(separator)), unpack(base, string(separator)), distinct
	}
	if shared == identical {
		var err error
		if over, err = o.knockOutInPlace(over); err != nil {
			return nil, err
		}
		base = over
	} else {
		over, base = o.knockOut(over, base)
	}
	if !isArray {
		return over, nil
	}
	merged, err := o.joinArrays(over, base, shared)
	if err != nil || !o.sortArrays {
		return merged, err
	}
	slices.SortStableFunc(merged, func(a, b value.Value) int {
		order, ok := compare(a, b)
		if !ok {
			err = errors.New("sort_merged_arrays cannot order " + value.KindOf(a) + " and " + value.KindOf(b))
		}
		return order
	})
	return merged, err
}

func (o deepOptions) joinArrays(over, base value.Array, shared overlap) (value.Array, error) {
	merged := slices.Concat(base, over)
	if !o.pairUpHashes || slices.ContainsFunc(merged, func(v value.Value) bool { return value.KindOf(v) != "Hash" }) {
		return union(base, over), nil
	}
	paired := min(len(base), len(over))
	merged = slices.Delete(merged, len(base), len(base)+paired)
	for i := range paired {
		var err error
		if merged[i], err = o.overlay(over[i], base[i], shared.ofItems()); err != nil {
			return nil, err
		}
	}
	return merged, nil
}

// unpack joins the items with a separator and splits the text again, as Ruby's join and split do.
func unpack(items value.Array, separator string) value.Array {
	text := join(items, separator)
	if separator == " " {
		return value.Strings(strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\n\v\f\r\x00", r) }))
	}
	parts := strings.Split(text, separator)
	for len(parts) > 0 && parts[len(parts)-1] == "" {
		parts = parts[:len(parts)-1]
	}
	return value.Strings(parts)
}

func join(items value.Array, separator string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		if inner, ok := item.(value.Array); ok {
			texts[i] = join(inner, separator)
		} else {
			texts[i] = value.RubyString(item)
		}
	}
	return strings.Join(texts, separator)
}

// compare orders as Ruby does: strings by their bytes, and only like with like.
func compare(a, b value.Value) (order int, ok bool) {
	switch a := a.(type) {
	case value.String:
		b, ok := b.(value.String)
		return cmp.Compare(a, b), ok
	case value.Int:
		if b, ok := b.(value.Int); ok {
			return cmp.Compare(a, b), true
		}
		return compare(value.Float(a), b)
	case value.Float:
		if n, ok := b.(value.Int); ok {
			b = value.Float(n)
		}
		b, ok := b.(value.Float)
		return cmp.Compare(a, b), ok
	case value.Array:
		b, ok := b.(value.Array)
		return slices.CompareFunc(a, b, func(x, y value.Value) int {
			order, comparable := compare(x, y)
			ok = ok && comparable
			return order
		}), ok
	}
	return 0, value.Same(a, b)
}
