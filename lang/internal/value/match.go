package value

import (
	"fmt"
	"strings"

	"github.com/tautcm/taut/lang/internal/value/semver"
)

// Match is the =~ operator. Like CaseMatch and In, it returns captures only if a regular expression matched.
func Match(v, pattern Value) (ok bool, captures Array, err error) {
	switch pattern.(type) {
	case Type, SemVerRange:
		return CaseMatch(v, pattern)
	}
	re, err := AsRegexp(pattern)
	if err != nil {
		return false, nil, err
	}
	if re == nil {
		return false, nil, fmt.Errorf("the right side of a match must be a Regexp, a String or a Type, not %s", withArticle(KindOf(pattern)))
	}
	if _, isText := v.(String); !isText {
		return false, nil, fmt.Errorf("only a String can be matched against a pattern, and this is %s", withArticle(KindOf(v)))
	}
	return CaseMatch(v, re)
}

// CaseMatch tests v against one option of a case or a selector.
func CaseMatch(v, option Value) (ok bool, captures Array, err error) {
	if text, isText := option.(String); isText {
		return equalIgnoringCase(v, text), nil, nil
	}
	return new(checker).caseMatch(v, option)
}

func (c *checker) caseMatch(v, option Value) (ok bool, captures Array, err error) {
	c.spend(1)
	switch option := option.(type) {
	case Default:
		return true, nil, nil
	case *Regexp:
		if text, isText := v.(String); isText {
			captures, err = option.Match(string(text))
		}
		return captures != nil, captures, err
	case Type:
		ok = c.fits(option, v)
		return ok, nil, c.err
	case SemVer:
		version, isVersion := asVersion(v)
		return isVersion && version == option.Version, nil, nil
	case SemVerRange:
		version, isVersion := asVersion(v)
		return isVersion && option.Includes(version), nil, nil
	case Array:
		if items, isArray := v.(Array); isArray && len(items) == len(option) {
			return c.matchPairwise(items, option)
		}
		return false, nil, nil
	case *Hash:
		if h, isHash := v.(*Hash); isHash {
			return c.matchPairwise(valuesAt(h, option.Keys()), option.Values())
		}
		return false, nil, nil
	}
	return equalIgnoringCase(v, option), nil, nil
}

func (c *checker) matchPairwise(items, options Array) (ok bool, captures Array, err error) {
	for i, option := range options {
		ok, groups, err := c.caseMatch(items[i], option)
		if !ok || err != nil {
			return false, nil, err
		}
		if groups != nil {
			captures = groups
		}
	}
	return true, captures, nil
}

func asVersion(v Value) (semver.Version, bool) {
	if text, ok := v.(String); ok {
		version, err := semver.Parse(string(text))
		return version, err == nil
	}
	version, ok := v.(SemVer)
	return version.Version, ok
}

// In is the in operator.
func In(needle, haystack Value) (ok bool, captures Array, err error) {
	switch haystack := haystack.(type) {
	case String:
		if text, isText := needle.(String); isText {
			return strings.Contains(strings.ToLower(string(haystack)), strings.ToLower(string(text))), nil, nil
		}
		if re, isRegexp := needle.(*Regexp); isRegexp {
			return CaseMatch(haystack, re)
		}
	case Binary:
		return inBinary(needle, string(haystack)), nil, nil
	case SemVerRange:
		return CaseMatch(needle, haystack)
	case *Hash:
		return In(needle, haystack.Keys())
	case Array:
		var c checker
		for _, item := range haystack {
			if ok, captures, err = c.matchItem(needle, item); ok || err != nil {
				break
			}
		}
	}
	return ok, captures, err
}

func (c *checker) matchItem(needle, item Value) (bool, Array, error) {
	switch needle.(type) {
	case *Regexp, Type:
		return c.caseMatch(item, needle)
	case String, SemVer: // here the array holds the patterns
		return c.caseMatch(needle, item)
	}
	return equalIgnoringCase(item, needle), nil, nil
}

func inBinary(needle Value, data string) bool {
	switch needle := needle.(type) {
	case Binary:
		return strings.Contains(data, string(needle))
	case String:
		return strings.Contains(data, string(needle))
	case Float:
		return needle == Float(Int(needle)) && inBinary(Int(needle), data)
	case Int:
		return 0 <= needle && needle <= 255 && strings.IndexByte(data, byte(needle)) >= 0
	}
	return false
}
