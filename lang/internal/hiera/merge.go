package hiera

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tautcm/taut/internal/suggest"
	"github.com/tautcm/taut/lang/internal/value"
)

type mergeKind int

const (
	mergeFirst mergeKind = iota
	mergeUnique
	mergeHash
	mergeDeep
)

var mergeNames = []string{"first", "unique", "hash", "deep"}

// A strategy says how the values that several places hold for a key become one.
type strategy struct {
	kind mergeKind
	deepOptions
}

// parseMerge takes undef, a strategy's name, or a hash of the name and options.
func parseMerge(merge value.Value) (strategy, error) {
	if merge == nil {
		return strategy{}, nil
	}
	var options *value.Hash
	if hash, ok := merge.(*value.Hash); ok {
		if merge, options = hash.At("strategy"), hash.Without(value.String("strategy")); merge == nil {
			return strategy{}, errors.New("a merge given as a hash needs the key 'strategy'")
		}
	}
	name := value.ToString(merge)
	known := []string{"knockout_prefix", "merge_debug", "merge_hash_arrays", "sort_merged_arrays"}
	switch name {
	case "default":
		name = "first"
	case "unconstrained_deep", "reverse_deep":
		how, err := deepStrategy(options)
		how.lowerWins = name == "reverse_deep"
		return how, err
	}
	kind := mergeKind(slices.Index(mergeNames, name))
	if kind < 0 {
		return strategy{}, fmt.Errorf("there is no merge strategy '%s', only first, unique, hash and deep%s", name, suggest.Hint(name, mergeNames))
	}
	for key := range options.All() {
		if option := value.ToString(key); kind != mergeDeep || !slices.Contains(known, option) {
			return strategy{}, fmt.Errorf("the %s merge has no option '%s'%s", name, option, suggest.Hint(option, known))
		}
	}
	if kind == mergeDeep {
		return deepStrategy(options)
	}
	return strategy{kind: kind}, nil
}

// combine asks count places, highest first. Puppet merges the paths of a level, then the levels, then
// the layers, and the grouping shows in the result, so each of those is one call.
func (how strategy) combine(key key, count int, ask func(i int) (value.Value, bool, error)) (result value.Value, found bool, err error) {
	for i := range count {
		v, ok, err := ask(i)
		switch {
		case err != nil:
			return nil, false, err
		case !ok:
			continue
		case how.kind == mergeFirst:
			return v, true, nil
		case found:
			if v, err = how.merge(result, v); err != nil {
				return nil, false, fmt.Errorf("cannot merge the values of '%s': %w", key.root, err)
			}
		case how.kind == mergeUnique && count > 1:
			v = value.Flatten(v)
		case how.kind == mergeUnique:
			if items, ok := v.(value.Array); ok {
				v = union(items, nil)
			}
		}
		result, found = v, true
	}
	return result, found, nil
}

func (how strategy) merge(higher, lower value.Value) (value.Value, error) {
	switch how.kind {
	case mergeUnique:
		if kind := value.KindOf(lower); kind == "Hash" || kind == "Undef" {
			return nil, fmt.Errorf("a unique merge takes arrays and scalars, but one value is %s", kind)
		}
		return union(value.Flatten(higher), value.Flatten(lower)), nil
	case mergeHash:
		over, isHash := higher.(*value.Hash)
		base, bothAre := lower.(*value.Hash)
		if !isHash || !bothAre {
			return nil, fmt.Errorf("a hash merge takes hashes, but has %s and %s", value.KindOf(higher), value.KindOf(lower))
		}
		return base.Merge(over), nil
	default:
		if how.lowerWins {
			higher, lower = lower, higher
		}
		return how.overlay(higher, lower)
	}
}

func union(first, second value.Array) value.Array {
	return value.SetOf(slices.Concat(first, second)).Keys()
}
