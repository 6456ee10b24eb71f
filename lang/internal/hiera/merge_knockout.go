package hiera

import (
	"fmt"
	"slices"

	"github.com/tautcm/taut/lang/internal/value"
)

// Each knockout that is done in place goes through its whole array.
const maxKnockoutSteps = 50_000_000

func (o deepOptions) isKnockout(v value.Value) bool {
	text, isText := v.(value.String)
	return isText && o.knockout != nil && o.knockout.MatchString(string(text))
}

// victimOf returns the item that a knockout names.
func (o deepOptions) victimOf(knockout value.Value) value.Value {
	return value.String(o.knockout.ReplaceAllString(value.ToString(knockout), ""))
}

// knockOut removes the marked items from both arrays, and the items that they name from base.
func (o deepOptions) knockOut(over, base value.Array) (keptOver, keptBase value.Array) {
	if o.knockout == nil {
		return over, base
	}
	keptOver, gone := value.Array{}, value.NewHash(0)
	for _, item := range over {
		switch {
		case !o.isKnockout(item):
			keptOver = append(keptOver, item)
		case value.Same(item, o.knockoutAlone):
			base = nil
		default:
			gone.Set(item, nil)
			gone.Set(o.victimOf(item), nil)
		}
	}
	return keptOver, slices.DeleteFunc(slices.Clone(base), gone.Has)
}

// knockOutInPlace gives Puppet's result for an array that is merged with itself. Puppet deletes from that
// array while it filters it, so the items after a knockout move past the filter: some are lost, and some
// knockouts stay. Sites have these results today, so they are kept.
func (o deepOptions) knockOutInPlace(items value.Array) (value.Array, error) {
	if o.knockout == nil {
		return items, nil
	}
	if slices.ContainsFunc(items, func(item value.Value) bool { return value.Same(item, o.knockoutAlone) }) {
		return value.Array{}, nil
	}
	items = slices.Clone(items)
	kept, steps := 0, 0
	for next := 0; next < len(items); next++ {
		item := items[next]
		if !o.isKnockout(item) {
			items[kept] = item
			kept++
			continue
		}
		if steps += len(items); steps > maxKnockoutSteps {
			return nil, fmt.Errorf("the knockouts of one array take more than %d steps", maxKnockoutSteps)
		}
		victim := o.victimOf(item)
		items = slices.DeleteFunc(items, func(other value.Value) bool { return value.Same(other, victim) || value.Same(other, item) })
	}
	return items[:min(kept, len(items))], nil
}
