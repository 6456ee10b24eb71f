package functions

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

var iteration = call.Registry{
	"each":      call.Takes(iterable).Block(1, 2).Does(each),
	"map":       call.Takes(iterable).Block(1, 2).Does(mapItems),
	"filter":    call.Takes(iterable).Block(1, 2).Does(filter),
	"any":       call.Takes(iterable).Block(1, 2).Does(seek(true)),
	"all":       call.Takes(iterable).Block(1, 2).Does(seek(false)),
	"group_by":  call.Takes(collection).Block(1, 2).Does(groupBy),
	"partition": call.Takes(collection).Block(1, 2).Does(partition),
	"reduce":    call.Takes(iterable).Maybe(anything).Block(2, 2).Does(reduce),
	"slice":     call.Takes(iterable, positive).MaybeBlock(1, call.Unlimited).Does(slice),
	"reverse_each": call.Takes(iterable).MaybeBlock(1, 1).Does(func(c *call.Call) (value.Value, error) {
		return eachOrIterator(c, sequence(c).Reversed())
	}),
	"step": call.Takes(iterable, positive).MaybeBlock(1, 1).Does(func(c *call.Call) (value.Value, error) {
		return eachOrIterator(c, sequence(c).Stepped(c.Int(1)))
	}),
	"tree_each": call.Takes(value.Variant(value.IteratorType, array, hash, value.ObjectType)).
		Maybe(treeOptions).MaybeBlock(1, 2).Does(treeEach),
}

// sequence is the first argument, which the signature has shown to be iterable.
func sequence(c *call.Call) *value.Iterator {
	items, _ := value.IteratorOf(c.Args[0])
	return items
}

// visit gives the block each element of the first argument, then use the element and the block's result,
// until use returns false. A block of two parameters gets an index and an element, or a key and a value.
func visit(c *call.Call, use func(item, result value.Value) bool) error {
	items := sequence(c)
	takesTwo, isHash := c.BlockTakes(2), items.YieldsEntries()
	args := make([]value.Value, 2)
	var index value.Int
	for item := range items.All() {
		switch {
		case takesTwo && isHash:
			copy(args, value.Splat(item))
		case takesTwo:
			args[0], args[1] = index, item
			index++
		default:
			args = append(args[:0], item)
		}
		result, err := c.Block.Call(args...)
		if err != nil || !use(item, result) {
			return err
		}
	}
	return nil
}

func allowBreak(err error) error {
	if errors.Is(err, call.ErrBreak) {
		return nil
	}
	return err
}

func each(c *call.Call) (value.Value, error) {
	return c.Args[0], allowBreak(visit(c, func(_, _ value.Value) bool { return true }))
}

// collect gathers what pick makes of each element and its result.
func collect(c *call.Call, pick func(item, result value.Value) (value.Value, bool)) (value.Array, error) {
	picked := value.Array{}
	err := visit(c, func(item, result value.Value) bool {
		if v, keep := pick(item, result); keep {
			picked = append(picked, v)
		}
		return len(picked) <= value.MaxItems
	})
	if len(picked) > value.MaxItems {
		return nil, value.ErrTooManyItems
	}
	return picked, err
}

func mapItems(c *call.Call) (value.Value, error) {
	results, err := collect(c, func(_, result value.Value) (value.Value, bool) { return result, true })
	return results, allowBreak(err)
}

func filter(c *call.Call) (value.Value, error) {
	kept, err := collect(c, func(item, result value.Value) (value.Value, bool) { return item, value.Truthy(result) })
	if _, isHash := c.Args[0].(*value.Hash); !isHash {
		return kept, allowBreak(err)
	}
	if err != nil {
		return nil, err
	}
	return value.New(hash, value.Array{kept})
}

// seek stops at the first result of the wanted truth: any looks for a true one, all for a false one.
func seek(wanted bool) call.Function {
	return func(c *call.Call) (value.Value, error) {
		found := false
		err := visit(c, func(_, result value.Value) bool {
			found = value.Truthy(result) == wanted
			return !found
		})
		return value.Bool(found == wanted), err
	}
}

func groupBy(c *call.Call) (value.Value, error) {
	groups := value.NewHash(0)
	return groups, visit(c, func(item, key value.Value) bool {
		group, _ := groups.Get(key)
		groups.Set(key, append(value.Splat(group), item))
		return true
	})
}

func partition(c *call.Call) (value.Value, error) {
	parts := map[bool]value.Array{}
	err := visit(c, func(item, result value.Value) bool {
		parts[value.Truthy(result)] = append(parts[value.Truthy(result)], item)
		return true
	})
	return value.Array{parts[true], parts[false]}, err
}

func reduce(c *call.Call) (value.Value, error) {
	memo, hasMemo := c.Arg(1), len(c.Args) > 1
	for item := range sequence(c).All() {
		if hasMemo {
			var err error
			if item, err = c.Block.Call(memo, item); err != nil {
				return memo, allowBreak(err)
			}
		}
		memo, hasMemo = item, true
	}
	return memo, nil
}

func slice(c *call.Call) (value.Value, error) {
	items, err := sequence(c).ToArray()
	if err != nil {
		return nil, err
	}
	size, parts := int(min(c.Int(1), value.MaxItems)), value.Array{}
	chunk := max(min(size, int(sequence(c).ClaimedLength())), 1)
	value.ReserveItems(len(items) + len(items)/chunk)
	for part := range slices.Chunk(items, chunk) {
		parts = append(parts, part)
	}
	if c.Block == nil {
		return parts, nil
	}
	least, most := c.Block.Arity()
	spreads := size > 1 && (least != 1 || most != 1)
	if !c.BlockTakes(size) && (least != 1 || most != 1) {
		return nil, fmt.Errorf("needs a block that takes one argument, or as many as a slice has (%d)", size)
	}
	var filler value.Value
	if hash.IsInstance(c.Args[0]) {
		filler = value.Array{}
	}
	for _, part := range parts {
		args := value.Array{part}
		if spreads {
			args = value.Splat(part)
			args = append(args, slices.Repeat(value.Array{filler}, size-len(args))...)
		}
		if _, err := c.Block.Call(args...); err != nil {
			return c.Args[0], allowBreak(err)
		}
	}
	return c.Args[0], nil
}

func eachOrIterator(c *call.Call, items *value.Iterator) (value.Value, error) {
	if c.Block == nil {
		return items, items.CheckLength()
	}
	for item := range items.All() {
		if _, err := c.Block.Call(item); err != nil {
			return nil, allowBreak(err)
		}
	}
	return nil, nil
}
