package concat

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tautcm/taut/internal/rubydata"
)

// mergeAll reads each piece as data in the join's format, and writes them as one document.
func (j *join) mergeAll(pieces []string) (string, error) {
	var merged rubydata.Value = &rubydata.Hash{}
	list := &rubydata.Array{}
	isListed := strings.HasPrefix(j.format, "json-array")
	if isListed {
		merged = list
	}
	for i, piece := range pieces {
		data, err := j.parse(piece)
		if err == nil && isListed {
			list.Items = append(list.Items, data)
		} else if err == nil {
			merged, err = merge(merged, data, j.force)
		}
		if err != nil {
			return "", j.blame(j.fragments[i], err)
		}
	}
	switch {
	case j.format == "yaml":
		return rubydata.FormatYAML(merged), nil
	case strings.HasSuffix(j.format, "pretty"):
		return rubydata.FormatPrettyJSON(merged)
	}
	return rubydata.FormatJSON(merged)
}

func (j *join) parse(piece string) (rubydata.Value, error) {
	text := []byte(strings.TrimPrefix(piece, "\ufeff"))
	switch {
	case !utf8.Valid(text):
		return nil, errors.New("the text is not valid UTF-8")
	case j.format == "yaml":
		return rubydata.ParseYAML(text, rubydata.Plain)
	}
	return rubydata.ParseJSON(text)
}

func isEmpty(v rubydata.Value) bool { return v == nil || rubydata.IsEmptyCollection(v) }

// merge joins lists without repeats, and hashes key by key. With force, the earlier of two values stands.
func merge(into, from rubydata.Value, force bool) (rubydata.Value, error) {
	switch {
	case isEmpty(from):
		return into, nil
	case isEmpty(into):
		return from, nil
	}
	switch into := into.(type) {
	case *rubydata.Array:
		if from, ok := from.(*rubydata.Array); ok {
			return union(into, from), nil
		}
	case *rubydata.Hash:
		if from, ok := from.(*rubydata.Hash); ok {
			return into, mergeHashes(into, from, force)
		}
	}
	return nil, errors.New("the fragments must all be hashes, or all be lists")
}

func union(first, second *rubydata.Array) *rubydata.Array {
	joined, seen := &rubydata.Array{}, map[string]bool{}
	for _, item := range slices.Concat(first.Items, second.Items) {
		if key := identity(item); !seen[key] {
			seen[key] = true
			joined.Items = append(joined.Items, item)
		}
	}
	return joined
}

func mergeHashes(into, from *rubydata.Hash, force bool) error {
	for _, entry := range from.Entries() {
		earlier, exists := into.Get(entry.Key)
		switch {
		case !exists:
			into.Set(entry.Key, entry.Value)
		case areBoth[*rubydata.Hash](earlier, entry.Value), areBoth[*rubydata.Array](earlier, entry.Value):
			merged, err := merge(earlier, entry.Value, force)
			if err != nil {
				return err
			}
			into.Set(entry.Key, merged)
		case !force && asNumber(earlier) != asNumber(entry.Value):
			key, _ := rubydata.Text(entry.Key)
			return fmt.Errorf("an earlier fragment gives the key %q another value; force => true lets that one stand", key)
		}
	}
	return nil
}

func areBoth[T rubydata.Value](a, b rubydata.Value) bool {
	_, isFirst := a.(T)
	_, isSecond := b.(T)
	return isFirst && isSecond
}

// asNumber makes 1.0 equal to 1, as it is to Ruby.
func asNumber(v rubydata.Value) rubydata.Value {
	if number, ok := v.(rubydata.Float); ok && number == rubydata.Float(int64(number)) {
		return rubydata.Int(number)
	}
	return v
}

// identity is the same for equal data, whatever the order of its keys.
func identity(v rubydata.Value) string {
	var parts []string
	switch v := v.(type) {
	case *rubydata.Array:
		for _, item := range v.Items {
			parts = append(parts, identity(item))
		}
	case *rubydata.Hash:
		for _, entry := range v.Entries() {
			parts = append(parts, identity(entry.Key)+identity(entry.Value))
		}
		slices.Sort(parts)
	}
	text, _ := rubydata.Text(v)
	return fmt.Sprintf("%T%q%v", v, text, parts)
}
