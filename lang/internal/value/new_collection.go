package value

import (
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
)

func newArray(args Array) (Value, error) {
	if _, err := bindInOrder(args, 1, parameter{"from", Any}, parameter{"wrap", BooleanType}); err != nil {
		return nil, err
	}
	if _, isArray := args[0].(Array); !isArray && Truthy(args.at(1)) {
		return Array{args[0]}, nil
	}
	if data, ok := args[0].(Binary); ok {
		ReserveItems(len(data))
		numbers := make(Array, len(data))
		for i := range len(data) {
			numbers[i] = Int(data[i])
		}
		return numbers, nil
	}
	if items, ok := IteratorOf(args[0]); ok {
		return items.ToArray()
	}
	return nil, fmt.Errorf("%s cannot be iterated; Array(value, true) wraps it", describeFound(args[0]))
}

func newHash(args Array) (Value, error) {
	if _, err := bindInOrder(args, 1, parameter{"from", IterableType}, parameter{"option", Enum("tree", "hash_tree")}); err != nil {
		return nil, err
	}
	if len(args) == 2 {
		return hashFromPaths(args[0], args[1] == String("hash_tree"))
	}
	iterator, _ := IteratorOf(args[0])
	items, err := iterator.ToArray()
	if err != nil {
		return nil, err
	}
	if _, isIterator := args[0].(*Iterator); isIterator && len(items)%2 == 0 {
		return HashFrom(items...), nil
	}
	return hashFromList(items)
}

// hashFromList reads [key, value] pairs, or keys and values in turn.
func hashFromList(items Array) (*Hash, error) {
	if ArrayOf(compose(tupleFamily, Any, Any)).IsInstance(items) {
		pairs, _ := allOfKind[Array](items)
		return HashFrom(slices.Concat(pairs...)...), nil
	}
	if len(items)%2 != 0 {
		return nil, errors.New("an array needs an even number of elements, or [key, value] pairs, to become a hash")
	}
	return HashFrom(items...), nil
}

var treeEntries = sizedFrom(1, arrayFamily, compose(tupleFamily, ArrayType, Any))

// hashFromPaths rebuilds a tree from the [path, value] pairs that tree_each gives.
func hashFromPaths(from Value, arraysAsHashes bool) (Value, error) {
	if problem := Mismatch(treeEntries, from); problem != "" {
		return nil, fmt.Errorf("a tree %s", problem)
	}
	builder := treeBuilder{own: map[*Hash]bool{}}
	var tree Value = NewHash(0)
	entries, _ := allOfKind[Array](Splat(from))
	for _, entry := range entries {
		path, leaf := Splat(entry[0]), entry[1]
		if len(path) > graph.MaxNesting {
			return nil, errTooDeep
		}
		if arraysAsHashes || len(path) == 0 {
			leaf = indexed(leaf, arraysAsHashes && len(path) > 0)
		}
		var err error
		if len(path) == 0 {
			builder.spend(tree.(*Hash).Len())
			tree, err = Arithmetic("+", tree, leaf)
		} else {
			tree, err = builder.withLeaf(tree, path, leaf)
		}
		if err != nil {
			return nil, err
		}
	}
	return tree, nil
}

// indexed turns an array into a hash keyed by position.
func indexed(v Value, deeply bool) Value {
	items, ok := v.(Array)
	if !ok {
		return v
	}
	h := NewHash(len(items))
	for i, item := range items {
		if deeply {
			item = indexed(item, true)
		}
		h.Set(Int(i), item)
	}
	return h
}

// A treeBuilder changes in place only the hashes that it made itself.
type treeBuilder struct {
	budget
	own map[*Hash]bool
}

func (b *treeBuilder) withLeaf(tree Value, path Array, leaf Value) (Value, error) {
	if len(path) == 0 {
		return leaf, nil
	}
	switch tree := tree.(type) {
	case *Hash:
		if !b.own[tree] {
			b.spend(entryBytes + tree.Len())
			tree = tree.Clone()
			b.own[tree] = true
		}
		branch, found := tree.Get(path[0])
		if !found {
			branch = NewHash(0)
		}
		branch, err := b.withLeaf(branch, path[1:], leaf)
		tree.Set(path[0], branch)
		return tree, err
	case Array:
		if i, ok := path[0].(Int); ok && i >= 0 && i < MaxItems {
			length := max(len(tree), int(i)+1)
			b.spend(length)
			ReserveItems(length)
			grown := make(Array, length)
			copy(grown, tree)
			var err error
			grown[i], err = b.withLeaf(grown[i], path[1:], leaf)
			return grown, err
		}
	}
	return nil, fmt.Errorf("the path step %s leads into %s", shortened(path[0], 80), describeFound(tree))
}

var notBase64 = regexp.MustCompile(`[^A-Za-z0-9+/]`)

// DecodeBase64 skips whatever is not base64, as Ruby's lenient decoder does.
func DecodeBase64(text string) string {
	text, _, _ = strings.Cut(text, "=")
	if text = notBase64.ReplaceAllString(text, ""); len(text)%4 == 1 {
		text = text[:len(text)-1]
	}
	data, _ := base64.RawStdEncoding.DecodeString(text)
	return string(data)
}

// EncodeBase64Lines ends a line after each 60 characters and at the end, as Ruby's usual encoder does.
func EncodeBase64Lines(data string) string {
	var out TextBuilder
	for line := range slices.Chunk([]byte(data), 45) {
		out.Add(base64.StdEncoding.EncodeToString(line) + "\n")
	}
	return out.String()
}

var (
	octets        = ArrayOf(&dataType{family: integerFamily, limits: limits{Int(0), Int(255)}})
	binaryFormats = Enum("%b", "%u", "%B", "%s", "%r")
)

func newBinary(args Array) (Value, error) {
	args, err := bind(args, 1, parameter{"value", Variant(StringType, octets)}, parameter{"format", Optional(binaryFormats)})
	if err != nil {
		return nil, err
	}
	var data []byte
	if items, ok := args[0].(Array); ok {
		numbers, _ := allOfKind[Int](items)
		for _, n := range numbers {
			data = append(data, byte(n))
		}
		return Binary(data), nil
	}
	switch text := ToString(args[0]); ToString(args[1]) {
	case "%s", "%r":
		return Binary(text), nil
	case "%b":
		return Binary(DecodeBase64(text)), nil
	case "%u":
		data, err = base64.RawStdEncoding.Strict().DecodeString(strings.NewReplacer("-", "+", "_", "/").Replace(strings.TrimRight(text, "=")))
	default:
		if data, err = base64.StdEncoding.Strict().DecodeString(text); strings.ContainsAny(text, "\r\n") {
			return nil, errors.New("strict base64 has no line breaks; the format '%b' allows them")
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%w; the format '%%s' takes the text as it is", err)
	}
	return Binary(data), nil
}
