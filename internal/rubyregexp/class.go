package rubyregexp

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A runeSet is a list of inclusive ranges. Classes are worked out as sets because neither engine has
// Ruby's nesting, intersection or Unicode-wide POSIX names.
type runeSet [][2]rune

var shorthands = map[rune]runeSet{
	'd': {{'0', '9'}},
	'h': {{'0', '9'}, {'A', 'F'}, {'a', 'f'}},
	's': {{'\t', '\r'}, {' ', ' '}},
	'w': {{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}},
}

var posixClass = regexp.MustCompile(`^\[:(\^?)([a-z]+):\]`)

// class reads a character class from behind its [.
func (t *translator) class(m modes) (runeSet, error) {
	if t.depth++; t.depth > maxNesting {
		return nil, fmt.Errorf("it nests deeper than the limit of %d levels", maxNesting)
	}
	defer func() { t.depth-- }()
	negated := t.take("^")
	var members, excluded runeSet
	for first := true; first || !t.take("]"); first = false {
		if t.rest == "" {
			return nil, errors.New("a [ is never closed")
		}
		if t.take("&&") {
			excluded, members = append(excluded, members.invertedIf(true)...), nil
			continue
		}
		const bytesPerRange = 8
		item, err := t.classItem(m)
		if err == nil {
			err = t.expandBy(len(item) * bytesPerRange)
		}
		if err != nil {
			return nil, err
		}
		members = append(members, item...)
	}
	return append(excluded, members.invertedIf(true)...).invertedIf(!negated), nil
}

func (t *translator) classItem(m modes) (runeSet, error) {
	if parts := t.takeMatch(posixClass); parts != nil {
		name := parts[2]
		if m.ignoreCase && (name == "upper" || name == "lower") {
			name = "cased"
		}
		set, err := property(name)
		if name == "punct" { // the bracket form also takes ASCII's symbols
			set = append(set, runeSet{{'!', '/'}, {':', '@'}, {'[', '`'}, {'{', '~'}}...)
		}
		return set.invertedIf(parts[1] == "^"), err
	}
	if t.take("[") {
		return t.class(m)
	}
	start := t.rest
	if t.take(`\`) {
		if set, found, err := t.setEscape(); found {
			if t.startsRange() {
				return nil, errors.New(`a range starts at a class of characters; write \- for a hyphen`)
			}
			return set, err
		}
	}
	t.rest = start
	return t.classRange(m)
}

func (t *translator) classRange(m modes) (runeSet, error) {
	low, err := t.classRune()
	high := low
	if err == nil && t.startsRange() {
		t.next()
		if high, err = t.classRune(); err == nil && high < low {
			err = fmt.Errorf("the range %c-%c runs backwards", low, high)
		}
	}
	if m.ignoreCase {
		return runeSet{{low, high}}.folded(), err
	}
	return runeSet{{low, high}}, err
}

func (t *translator) startsRange() bool {
	return len(t.rest) > 1 && t.rest[0] == '-' && t.rest[1] != ']' && t.rest[1] != '[' && !strings.HasPrefix(t.rest, "-&&")
}

func (t *translator) classRune() (rune, error) {
	if !t.take(`\`) {
		return t.next(), nil
	}
	if _, found, _ := t.setEscape(); found {
		return 0, errors.New("a range ends in a class of characters")
	}
	return t.runeEscape()
}

func (t *translator) writeSet(set runeSet) string {
	opening := "["
	// Written this way round, a set never names the last code point, and is never empty.
	if set = set.sorted(); len(set) == 0 || set[len(set)-1][1] == unicode.MaxRune {
		if opening, set = "[^", set.invertedIf(true); len(set) == 0 {
			return "(?s:.)"
		}
	}
	var out strings.Builder
	out.WriteString(opening)
	for _, span := range set {
		if out.WriteString(t.writeRune(span[0])); span[1] != span[0] {
			out.WriteString("-" + t.writeRune(span[1]))
		}
	}
	return out.String() + "]"
}

// sorted returns the set as ranges that ascend and do not touch.
func (s runeSet) sorted() runeSet {
	var merged runeSet
	for _, span := range slices.SortedFunc(slices.Values(s), func(a, b [2]rune) int { return cmp.Compare(a[0], b[0]) }) {
		if last := len(merged) - 1; last >= 0 && span[0] <= merged[last][1]+1 {
			merged[last][1] = max(merged[last][1], span[1])
		} else {
			merged = append(merged, span)
		}
	}
	return merged
}

func (s runeSet) invertedIf(invert bool) runeSet {
	if !invert {
		return s
	}
	var gaps runeSet
	var next rune
	for _, span := range s.sorted() {
		if span[0] > next {
			gaps = append(gaps, [2]rune{next, span[0] - 1})
		}
		next = span[1] + 1
	}
	if next <= unicode.MaxRune {
		gaps = append(gaps, [2]rune{next, unicode.MaxRune})
	}
	return gaps
}

// folded adds the other cases of each member.
func (s runeSet) folded() runeSet {
	lastCased := rune(unicode.CaseRanges[len(unicode.CaseRanges)-1].Hi)
	all := slices.Clone(s)
	for _, span := range s {
		for r := span[0]; r <= min(span[1], lastCased); r++ {
			for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
				all = append(all, [2]rune{other, other})
			}
		}
	}
	return all
}

func setOf(tables ...*unicode.RangeTable) runeSet {
	var set runeSet
	add := func(low, high, stride rune) {
		if stride == 1 {
			set = append(set, [2]rune{low, high})
			return
		}
		for r := low; r <= high; r += stride {
			set = append(set, [2]rune{r, r})
		}
	}
	for _, table := range tables {
		for _, span := range table.R16 {
			add(rune(span.Lo), rune(span.Hi), rune(span.Stride))
		}
		for _, span := range table.R32 {
			add(rune(span.Lo), rune(span.Hi), rune(span.Stride))
		}
	}
	return set
}

var (
	letters = []*unicode.RangeTable{unicode.L, unicode.Nl, unicode.Other_Alphabetic}
	visible = []*unicode.RangeTable{unicode.L, unicode.M, unicode.N, unicode.P, unicode.S, unicode.Cf, unicode.Co}

	namedTables = map[string][]*unicode.RangeTable{
		"alpha": letters,
		"alnum": append(letters[:3:3], unicode.Nd),
		"word":  append(letters[:3:3], unicode.Nd, unicode.M, unicode.Pc),
		"upper": {unicode.Lu, unicode.Other_Uppercase},
		"lower": {unicode.Ll, unicode.Other_Lowercase},
		"cased": {unicode.Lu, unicode.Ll, unicode.Lt},
		"digit": {unicode.Nd},
		"space": {unicode.White_Space},
		"cntrl": {unicode.Cc},
		"punct": {unicode.P},
		"graph": visible,
		"print": append(visible[:7:7], unicode.Z),
	}

	nameFiller = strings.NewReplacer(" ", "", "_", "", "-", "")
)

// property finds a POSIX class or a Unicode property by its name, in any case.
func property(name string) (runeSet, error) {
	key := strings.ToLower(nameFiller.Replace(name))
	switch key {
	case "any":
		return runeSet{{0, unicode.MaxRune}}, nil
	case "ascii":
		return runeSet{{0, unicode.MaxASCII}}, nil
	case "xdigit":
		return shorthands['h'], nil
	case "blank":
		return append(setOf(unicode.Zs), [2]rune{'\t', '\t'}), nil
	}
	if tables := namedTables[key]; tables != nil {
		return setOf(tables...), nil
	}
	for long, short := range unicode.CategoryAliases {
		if strings.EqualFold(nameFiller.Replace(long), key) {
			key = short
		}
	}
	for _, tables := range []map[string]*unicode.RangeTable{unicode.Categories, unicode.Scripts, unicode.Properties} {
		for known, table := range tables {
			if strings.EqualFold(nameFiller.Replace(known), key) {
				return setOf(table), nil
			}
		}
	}
	return nil, fmt.Errorf("there is no class of characters named %s", name)
}
