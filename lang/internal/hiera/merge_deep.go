package hiera

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/tautcm/taut/lang/internal/value"
)

type deepOptions struct {
	lowerWins     bool
	knockout      *regexp.Regexp
	knockoutAlone value.Value // as an item, it empties the array below
	sortArrays    bool
	pairUpHashes  bool // merge_hash_arrays
	replaceArrays bool // overwrite_arrays
}

func deepStrategy(options *value.Hash) (how strategy, err error) {
	how.kind = mergeDeep
	for key, v := range options.All() {
		switch name := value.ToString(key); name {
		case "merge_debug":
		case "sort_merged_arrays":
			how.sortArrays = value.Truthy(v)
		case "merge_hash_arrays":
			how.pairUpHashes = value.Truthy(v)
		case "overwrite_arrays":
			how.replaceArrays = value.Truthy(v)
		case "knockout_prefix":
			if v == nil {
				continue
			}
			// Puppet takes the prefix as a pattern, at the start of any line.
			prefix, _ := v.(value.String)
			if how.knockout, err = regexp.Compile("(?m)^" + string(prefix)); err != nil || prefix == "" {
				return how, fmt.Errorf("%s cannot be a knockout_prefix; use one such as '--'", value.Describe(v))
			}
			how.knockoutAlone = prefix
		default:
			if value.Truthy(v) {
				return how, fmt.Errorf("the deep merge option '%s' is not supported", name)
			}
		}
	}
	return how, nil
}

// overlay lays the winning value over the losing one.
func (o deepOptions) overlay(winner, loser value.Value) (value.Value, error) {
	if winner == nil {
		return loser, nil
	}
	if !value.Truthy(loser) {
		return winner, nil
	}
	switch over := winner.(type) {
	case *value.Hash:
		if base, ok := loser.(*value.Hash); ok {
			return o.overlayHash(over, base)
		}
		if over.Len() == 0 {
			return loser, nil
		}
		// In Puppet the first key replaces the loser, and the other keys are then merged with themselves.
		return o.overlayHash(over.Without(over.Entries()[0].Key), over)
	case value.Array:
		if o.replaceArrays {
			return over, nil
		}
		base, isArray := loser.(value.Array)
		if over, base = o.knockOut(over, base); !isArray {
			return over, nil
		}
		return o.overlayArray(over, base)
	case value.String:
		if o.knockout != nil && o.knockout.MatchString(string(over)) {
			return value.String(""), nil
		}
	}
	return winner, nil
}

func (o deepOptions) overlayHash(over, base *value.Hash) (value.Value, error) {
	merged := base.Clone()
	for key, v := range over.All() {
		below, _ := base.Get(key)
		if !value.Truthy(below) {
			// A value with nothing below it still loses its duplicates and knockouts, and is sorted.
			below = v
		}
		v, err := o.overlay(v, below)
		if err != nil {
			return nil, err
		}
		merged.Set(key, v)
	}
	return merged, nil
}

// knockOut removes the marked items from both arrays, and the items that they name from base.
func (o deepOptions) knockOut(over, base value.Array) (keptOver, keptBase value.Array) {
	if o.knockout == nil {
		return over, base
	}
	keptOver, gone := value.Array{}, value.NewHash(0)
	for _, item := range over {
		text, isText := item.(value.String)
		switch {
		case !isText || !o.knockout.MatchString(string(text)):
			keptOver = append(keptOver, item)
		case text == o.knockoutAlone:
			base = nil
		default:
			gone.Set(text, nil)
			gone.Set(value.String(o.knockout.ReplaceAllString(string(text), "")), nil)
		}
	}
	return keptOver, slices.DeleteFunc(slices.Clone(base), gone.Has)
}

func (o deepOptions) overlayArray(over, base value.Array) (value.Value, error) {
	merged := slices.Concat(base, over)
	if !o.pairUpHashes || slices.ContainsFunc(merged, func(v value.Value) bool { return value.KindOf(v) != "Hash" }) {
		merged = union(base, over)
	} else {
		paired := min(len(base), len(over))
		merged = slices.Delete(merged, len(base), len(base)+paired)
		for i := range paired {
			var err error
			if merged[i], err = o.overlay(over[i], base[i]); err != nil {
				return nil, err
			}
		}
	}
	var err error
	if o.sortArrays {
		slices.SortStableFunc(merged, func(a, b value.Value) int {
			order, ok := compare(a, b)
			if !ok {
				err = errors.New("sort_merged_arrays cannot order " + value.KindOf(a) + " and " + value.KindOf(b))
			}
			return order
		})
	}
	return merged, err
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
