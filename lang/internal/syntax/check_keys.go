package syntax

import (
	"fmt"
	"strings"
)

// A RepeatedKey is a literal key that stands twice in one hash. Whether that is an error depends on a setting.
type RepeatedKey struct {
	Pos, First Pos
	// SincePuppet8 marks a key that Puppet 7 does not see as a literal: a type, a reference or a negative number.
	SincePuppet8 bool
}

func (c *checker) hashKeys(hash *Hash) {
	if len(hash.Entries) < 2 {
		return
	}
	seen := make(map[string]Pos, len(hash.Entries))
	for _, entry := range hash.Entries {
		var key literalKey
		if !key.add(entry.Key) {
			continue
		}
		if first, repeated := seen[key.text.String()]; repeated {
			c.file.RepeatedKeys = append(c.file.RepeatedKeys, RepeatedKey{entry.Key.Position(), first, key.sincePuppet8})
		} else {
			seen[key.text.String()] = entry.Key.Position()
		}
	}
}

// A literalKey spells a literal so that two keys have the same text if they are the same key.
type literalKey struct {
	text         strings.Builder
	sincePuppet8 bool
}

// add reports false if the node is no literal.
func (k *literalKey) add(node Node) bool {
	switch node := node.(type) {
	case *String:
		k.addText('s', node.Value)
	case *Name:
		k.addText('s', node.Value)
	case *Regexp:
		k.addText('r', node.Source)
	case *Integer:
		k.addText('i', fmt.Sprint(node.Value))
	case *Float:
		k.addText('f', fmt.Sprint(node.Value))
	case *Boolean:
		k.addText('b', fmt.Sprint(node.Value))
	case *Undef:
		k.addText('u', "")
	case *Default:
		k.addText('d', "")
	case *Array:
		return k.addList('a', node.Items...)
	case *Hash:
		var items []Node
		for _, entry := range node.Entries {
			items = append(items, entry.Key, entry.Value)
		}
		return k.addList('h', items...)
	case *TypeName:
		k.sincePuppet8 = true
		k.addText('t', strings.ToLower(node.Value))
	case *Index:
		k.sincePuppet8 = true
		_, ofType := node.Target.(*TypeName)
		return ofType && k.add(node.Target) && k.addList('x', node.Keys...)
	case *Unary:
		k.sincePuppet8 = true
		return node.Op == Minus && k.addList('-', node.Operand)
	default:
		return false
	}
	return true
}

// addText ends with a byte that no UTF-8 text holds.
func (k *literalKey) addText(kind byte, text string) {
	k.text.WriteByte(kind)
	k.text.WriteString(text)
	k.text.WriteByte(0xff)
}

func (k *literalKey) addList(kind byte, items ...Node) bool {
	k.addText(kind, fmt.Sprint(len(items)))
	for _, item := range items {
		if !k.add(item) {
			return false
		}
	}
	return true
}
