package hiera

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tautcm/taut/lang/internal/value"
)

// A key is a name and, after dots, the way into its value: users.0."a.b".
type key struct {
	text string
	root string
	path value.Array // strings and integers
}

var keySegment = regexp.MustCompile(`\A(?:\s*"([^"]+)"\s*|\s*'([^']+)'\s*|([^'".]+))(\.|\z)`)

func parseKey(text string) (key, error) {
	if !strings.ContainsAny(text, `."'`) {
		return key{text: text, root: text}, nil
	}
	var segments value.Array
	for rest, more := text, true; more; {
		segment, after, ok := strings.Cut(rest, ".")
		quoted := false
		if segment == "" || strings.ContainsAny(segment, `"'`) {
			parts := keySegment.FindStringSubmatch(rest)
			if parts == nil {
				return key{}, fmt.Errorf("the key '%s' has an empty part or a stray quote; put a part that holds a dot in quotes", text)
			}
			segment, after, ok, quoted = parts[1]+parts[2], rest[len(parts[0]):], parts[4] != "", true
		}
		segments, rest, more = append(segments, segmentValue(segment, quoted)), after, ok
	}
	return key{text, value.ToString(segments[0]), segments[1:]}, nil
}

func segmentValue(segment string, quoted bool) value.Value {
	if quoted {
		return value.String(segment)
	}
	segment = strings.TrimSpace(segment)
	if segment != "" && segment[0] <= '9' {
		if n, err := strconv.ParseInt(segment, 10, 64); err == nil {
			return value.Int(n)
		}
	}
	return value.String(segment)
}

// Dig follows a dotted name, such as os.release.major, into a hash.
func Dig(hash *value.Hash, name string) (v value.Value, found bool, err error) {
	k, err := parseKey(name)
	if err != nil {
		return nil, false, err
	}
	if v, found = hash.Get(value.String(k.root)); !found {
		return nil, false, nil
	}
	return k.dig(v)
}

func (k key) module() string {
	if module, _, ok := strings.Cut(k.root, "::"); ok {
		return module
	}
	return ""
}

// dig follows the path from the value of the root.
func (k key) dig(v value.Value) (value.Value, bool, error) {
	for _, segment := range k.path {
		found := false
		index, isIndex := segment.(value.Int)
		items, isArray := v.(value.Array)
		hash, isHash := v.(*value.Hash)
		switch {
		case isHash:
			v, found = hash.Get(segment)
		case isArray && isIndex:
			if found = index >= 0 && int(index) < len(items); found {
				v = items[index]
			}
		case v != nil:
			return nil, false, fmt.Errorf("the key '%s' asks for %s inside a value of type %s", k.text, value.Describe(segment), v.Kind())
		}
		if !found {
			return nil, false, nil
		}
	}
	return v, true, nil
}

// bury is the reverse of dig.
func (k key) bury(v value.Value) (value.Value, error) {
	const largestIndex = 1 << 20
	for i := len(k.path) - 1; i >= 0; i-- {
		index, isIndex := k.path[i].(value.Int)
		switch {
		case !isIndex:
			v = value.HashFrom(k.path[i], v)
		case index < 0 || index > largestIndex:
			return nil, fmt.Errorf("the index %d in the key '%s' is out of range", index, k.text)
		default:
			v = append(make(value.Array, index), v)
		}
	}
	return v, nil
}
