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
	walk := treeWalk{containers: containers, includesReferences: options.At("include_refs") == value.Bool(true)}
	walk.visit(node{value.Array{}, root, true})
	nodes := walk.nodes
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

// A treeWalk lists the nodes of a tree, depth first.
type treeWalk struct {
	containers         value.Type
	includesReferences bool
	nodes              []node
	items              int // that the nodes and their paths make up
}

func (w *treeWalk) visit(parent node) {
	const itemsPerNode = 3
	w.nodes = append(w.nodes, parent)
	w.items += itemsPerNode + len(parent.path)
	if len(w.nodes)%1024 == 0 {
		value.ReserveItems(w.items)
	}
	if !parent.isContainer {
		return
	}
	visitChild := func(key, child value.Value) {
		w.visit(node{slices.Concat(parent.path, value.Array{key}), child, w.containers.IsInstance(child)})
	}
	children, _ := parent.value.(*value.Hash)
	switch v := parent.value.(type) {
	case *value.Object:
		children = v.Children(w.includesReferences)
	case value.Array:
		for i, item := range v {
			visitChild(value.Int(i), item)
		}
	}
	for key, child := range children.All() {
		visitChild(key, child)
	}
}
