package functions

import (
	"errors"
	"slices"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

var (
	treeContainers = value.Variant(array, hash, value.ObjectType)
	treeOptions    = value.Struct(nil, value.HashFrom(
		value.String("container_type"), value.Optional(value.TypeType),
		value.String("include_root"), value.Optional(boolean),
		value.String("include_containers"), value.Optional(boolean),
		value.String("include_values"), value.Optional(boolean),
		value.String("include_refs"), value.Optional(boolean),
		value.String("order"), value.Optional(value.Enum("depth_first", "breadth_first")),
	))
)

// A node is a place in a tree.
type node struct {
	path        value.Array
	value       value.Value
	isContainer bool
}

func treeEach(c *call.Call) (value.Value, error) {
	entries, err := treeEntries(c.Args[0], c.Hash(1))
	if err != nil {
		return nil, err
	}
	if c.Block == nil {
		items, _ := value.IteratorOf(entries)
		return items, nil
	}
	for _, entry := range entries {
		args := value.Splat(entry)
		if !c.BlockTakes(2) {
			args = args[1:]
		}
		if _, err := c.Block.Call(args...); err != nil {
			return c.Args[0], allowBreak(err)
		}
	}
	return c.Args[0], nil
}

// treeEntries lists the [path, value] pairs that the options ask for.
func treeEntries(root value.Value, options *value.Hash) (value.Array, error) {
	includes := func(what string) bool { return options.At("include_"+what) != value.Bool(false) }
	containers, isGiven := options.At("container_type").(value.Type)
	if !isGiven {
		containers = treeContainers
	}
	if !value.Assignable(treeContainers, containers) {
		return nil, errors.New("container_type may hold only Array, Hash and Object types")
	}
	if !includes("containers") && !includes("values") {
		return nil, errors.New("include_containers and include_values cannot both be false")
	}
	nodes := appendTree(nil, node{value.Array{}, root, true}, containers)
	if len(nodes) > value.MaxItems {
		return nil, value.ErrTooManyItems
	}
	if !includes("root") {
		nodes = nodes[1:]
	}
	breadthFirst := options.At("order") == value.String("breadth_first")
	if breadthFirst {
		slices.SortStableFunc(nodes, func(a, b node) int { return len(a.path) - len(b.path) })
	}
	entries := value.Array{}
	for _, n := range nodes {
		// Puppet 7 heeds include_values only when it goes depth first.
		if n.isContainer && includes("containers") || !n.isContainer && (includes("values") || breadthFirst) {
			entries = append(entries, value.Array{n.path, n.value})
		}
	}
	return entries, nil
}

func appendTree(nodes []node, parent node, containers value.Type) []node {
	if nodes = append(nodes, parent); !parent.isContainer || len(nodes) > value.MaxItems {
		return nodes
	}
	children, _ := parent.value.(*value.Hash)
	switch v := parent.value.(type) {
	case *value.Object:
		children = v.Attributes()
	case value.Array:
		children = value.NewHash(len(v))
		for i, item := range v {
			children.Set(value.Int(i), item)
		}
	}
	for key, child := range children.All() {
		nodes = appendTree(nodes, node{append(slices.Clip(parent.path), key), child, containers.IsInstance(child)}, containers)
	}
	return nodes
}
