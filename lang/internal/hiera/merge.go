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
	// For a Hiera 3 class, which merges by itself: the options as given, and whether hiera.yaml gave them.
	options    *value.Hash
	fromConfig bool
}

// parseMerge takes undef, a strategy's name, or a hash of the name and options.
func parseMerge(merge value.Value) (strategy, error) {
	if !value.Truthy(merge) {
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
	for key, v := range options.All() {
		option := value.ToString(key)
		if kind != mergeDeep || !slices.Contains(known, option) {
			return strategy{}, fmt.Errorf("the %s merge has no option '%s'%s", name, option, suggest.Hint(option, known))
		}
		expected := "Boolean"
		if option == "knockout_prefix" {
			expected = "String"
		}
		if v != nil && v.Kind() != expected {
			return strategy{}, fmt.Errorf("the merge option '%s' must be a %s, but is %s", option, expected, v.Kind())
		}
	}
	if kind == mergeDeep {
		return deepStrategy(options)
	}
	return strategy{kind: kind}, nil
}

// combine asks count places, highest first. Puppet merges the paths of a level, then the levels, then
// the layers, and the grouping shows in the result, so each of those is one call.
func (s search) combine(how strategy, key key, count int, ask func(i int) (value.Value, bool, error)) (result value.Value, found bool, err error) {
	merged := 0
	for i := range count {
		if err := s.ctx.Ctx().Err(); err != nil {
			return nil, false, err
		}
		v, ok, err := ask(i)
		switch {
		case err != nil:
			return nil, false, err
		case !ok:
			continue
		case how.kind == mergeFirst:
			return v, true, nil
		case found:
			size := s.ruler.Measure(result).Items + s.ruler.Measure(v).Items
			merged += size
			if err = checkMerge(size, merged); err == nil {
				v, err = how.merge(result, v)
			}
			if err == nil {
				err = s.checkSize(v)
			}
			if err != nil {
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
		if !value.DataType.IsInstance(higher) || !value.DataType.IsInstance(lower) && !value.ScalarType.IsInstance(lower) {
			return nil, errors.New("a unique merge takes only plain data, with nothing Sensitive and only strings as keys")
		}
		return union(value.Flatten(higher), value.Flatten(lower)), nil
	case mergeHash:
		over, isHash := higher.(*value.Hash)
		base, bothAre := lower.(*value.Hash)
		if !isHash || !bothAre {
			return nil, fmt.Errorf("a hash merge takes hashes, but has %s and %s", value.KindOf(higher), value.KindOf(lower))
		}
		if !value.DataType.IsInstance(over) || !value.DataType.IsInstance(base) {
			return nil, errors.New("a hash merge takes only plain data, with nothing Sensitive and only strings as keys; a deep merge takes any")
		}
		return base.Merge(over), nil
	default:
		if how.lowerWins {
			higher, lower = lower, higher
		}
		return how.overlay(higher, lower, distinct)
	}
}

func union(first, second value.Array) value.Array {
	return value.SetOf(slices.Concat(first, second)).Keys()
}
