package rubyregexp

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// traits is what translating a pattern finds out about it.
type traits struct {
	groups            int
	names             map[string][]int
	needsBacktracking bool
	hasLineStart      bool
	hasSoftEnd        bool
	hasWordBoundary   bool
}

// modes are the options that (?imx) sets. The translation applies them itself, so that no engine's own
// reading of them matters.
type modes struct{ ignoreCase, dotAll, extended bool }

type translator struct {
	traits
	rest         string
	backtracking bool    // whether the output is for regexp2
	survey       *survey // filled by the first of two passes
	surveying    bool
	copying      bool // inside a \g<name> copy, whose groups get no numbers
	depth        int
	expansion    int // about how many bytes the translation has made, over all levels
}

// A survey holds what must be known before the output can be written: with a named group anywhere, plain
// groups do not capture, and references may point forward.
type survey struct {
	traits
	bodies   map[string]string
	budget   int
	isNeeded bool
}

const (
	keepGroup = "keep"
	// maxCopies bounds the expansion of \g<name>, which can double at each level.
	maxCopies  = 1000
	maxRepeat  = 100_000
	maxNesting = 1000
	// maxExpansion is needed because a class such as \p{L} is written out as hundreds of ranges.
	maxExpansion = 16 << 20
)

func translate(source string, backtracking bool) (string, traits, error) {
	if !utf8.ValidString(source) {
		return "", traits{}, errors.New("it is not valid UTF-8")
	}
	known := &survey{bodies: map[string]string{}, budget: maxCopies}
	t := &translator{rest: source, backtracking: backtracking, survey: known, surveying: true}
	text, err := t.whole()
	if err == nil && known.isNeeded {
		known.traits = t.traits
		t = &translator{rest: source, backtracking: backtracking, survey: known}
		text, err = t.whole()
	}
	return text, t.traits, err
}

func (t *translator) whole() (string, error) {
	text, err := t.alternatives(modes{})
	if err == nil && t.rest != "" {
		err = errors.New("a ) has no opening parenthesis")
	}
	return text, err
}

func (t *translator) take(prefix string) bool {
	rest, found := strings.CutPrefix(t.rest, prefix)
	t.rest = rest
	return found
}

func (t *translator) next() rune {
	r, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return r
}

// takeMatch consumes an anchored pattern and returns its groups, or nil.
func (t *translator) takeMatch(pattern *regexp.Regexp) []string {
	groups := pattern.FindStringSubmatch(t.rest)
	if groups != nil {
		t.rest = t.rest[len(groups[0]):]
	}
	return groups
}

// alternatives translates up to the next unmatched ) or the end.
func (t *translator) alternatives(m modes) (string, error) {
	if t.depth++; t.depth > maxNesting {
		return "", fmt.Errorf("it nests deeper than the limit of %d levels", maxNesting)
	}
	defer func() { t.depth-- }()
	var out strings.Builder
	for t.skipFiller(m); t.rest != "" && t.rest[0] != ')'; t.skipFiller(m) {
		if t.take("|") {
			out.WriteByte('|')
			continue
		}
		atom, err := t.atom(m)
		if err == nil {
			atom, err = t.repeats(atom, m)
		}
		if err == nil {
			err = t.expandBy(len(atom))
		}
		if err != nil {
			return "", err
		}
		out.WriteString(atom)
	}
	return out.String(), nil
}

func (t *translator) expandBy(bytes int) error {
	if t.expansion += bytes; t.expansion > maxExpansion {
		return fmt.Errorf("written out in full, it passes the limit of %d MB", maxExpansion>>20)
	}
	return nil
}

func (t *translator) skipFiller(m modes) {
	for t.rest != "" {
		switch {
		case strings.HasPrefix(t.rest, "(?#") && strings.Contains(t.rest, ")"):
			_, t.rest, _ = strings.Cut(t.rest, ")")
		case m.extended && t.rest[0] == '#':
			_, t.rest, _ = strings.Cut(t.rest, "\n")
		case m.extended && strings.IndexByte(" \t\r\n\f", t.rest[0]) >= 0:
			t.rest = t.rest[1:]
		default:
			return
		}
	}
}

// atom returns text that a repeat can follow as it stands.
func (t *translator) atom(m modes) (string, error) {
	switch r := t.next(); r {
	case '(':
		return t.group(m)
	case '[':
		set, err := t.class(m)
		return t.writeSet(set), err
	case '\\':
		return t.escape(m)
	case '.':
		if m.dotAll {
			return "(?s:.)", nil
		}
		return ".", nil
	case '^':
		t.hasLineStart = true
		return t.pick(`(?m:^)`, `(?:\A|(?<=\n)(?!\z))`), nil
	case '$':
		return "(?m:$)", nil
	case '*', '+', '?':
		return "", fmt.Errorf(`%c has nothing to repeat; write \%[1]c for the character itself`, r)
	default:
		return t.literal(r, m), nil
	}
}

func (t *translator) pick(linear, backtracking string) string {
	if t.backtracking {
		return backtracking
	}
	return linear
}

func (t *translator) literal(r rune, m modes) string {
	if m.ignoreCase && unicode.SimpleFold(r) != r {
		return t.writeSet(runeSet{{r, r}}.folded())
	}
	return t.writeRune(r)
}

func (t *translator) writeRune(r rune) string {
	switch {
	case r > unicode.MaxASCII && t.backtracking, r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)):
		return string(r)
	case t.backtracking:
		return fmt.Sprintf(`\u%04x`, r)
	}
	return `\x{` + strconv.FormatInt(int64(r), 16) + `}`
}

var interval = regexp.MustCompile(`^\{(?:(\d+)(,?)(\d*)|,(\d+))\}`)

// repeats applies each quantifier that follows an atom; Ruby lets them stack.
func (t *translator) repeats(atom string, m modes) (string, error) {
	for stacked := 0; ; stacked++ {
		t.skipFiller(m)
		quantifier, possessive, err := t.quantifier()
		if quantifier == "" || err != nil {
			return atom, err
		}
		if stacked > maxNesting {
			return "", fmt.Errorf("it nests deeper than the limit of %d levels", maxNesting)
		}
		if stacked > 0 {
			atom = "(?:" + atom + ")"
		}
		if atom += quantifier; possessive {
			atom, t.needsBacktracking = "(?>"+atom+")", true
		}
	}
}

func (t *translator) quantifier() (text string, possessive bool, err error) {
	if t.rest != "" && strings.IndexByte("*+?", t.rest[0]) >= 0 {
		text = string(t.next())
		if t.take("?") {
			return text + "?", false, nil
		}
		return text, t.take("+"), nil
	}
	if !strings.HasPrefix(t.rest, "{") {
		return "", false, nil
	}
	parts := t.takeMatch(interval)
	if parts == nil {
		return "", false, nil
	}
	least, _ := strconv.Atoi(parts[1])
	most, _ := strconv.Atoi(parts[3] + parts[4])
	switch {
	case max(least, most) > maxRepeat:
		return "", false, fmt.Errorf("a repeat count is above %d", maxRepeat)
	case parts[2] == "" && parts[4] == "":
		return fmt.Sprintf("{%d}", least), false, nil // a ? after this one means "optional", not "lazy"
	case parts[3]+parts[4] == "":
		text = fmt.Sprintf("{%d,}", least)
	case least > most:
		return fmt.Sprintf("{%d,%d}", most, least), true, nil
	default:
		text = fmt.Sprintf("{%d,%d}", least, most)
	}
	if t.take("?") {
		text += "?"
	}
	return text, false, nil
}

var (
	groupName  = regexp.MustCompile(`^\?(?:<([\pL_][\pL\w]*)>|'([\pL_][\pL\w]*)')`)
	groupModes = regexp.MustCompile(`^\?([imx]*)(?:-([imx]*))?([:)])`)
	lookaround = regexp.MustCompile(`^\?(?:<?[=!]|>)`)
	condition  = regexp.MustCompile(`^\?\([<']?(\w+)[>']?\)`)
)

func (t *translator) group(m modes) (string, error) {
	if !strings.HasPrefix(t.rest, "?") {
		return t.capture("", m)
	}
	if parts := t.takeMatch(groupModes); parts != nil {
		m = m.with(parts[1], true).with(parts[2], false)
		if parts[3] == ":" {
			return t.body("(?:", m)
		}
		// (?i) reaches to the end of its group, across any |.
		text, err := t.alternatives(m)
		return "(?:" + text + ")", err
	}
	if parts := t.takeMatch(groupName); parts != nil {
		return t.capture(parts[1]+parts[2], m)
	}
	t.needsBacktracking = true
	if parts := t.takeMatch(lookaround); parts != nil {
		return t.body("("+parts[0], m)
	}
	if parts := t.takeMatch(condition); parts != nil {
		numbers, err := t.groupNumbers(parts[1])
		if err != nil {
			return "", err
		}
		return t.body(fmt.Sprintf("(?(%d)", numbers[0]), m)
	}
	return "", fmt.Errorf("the group option (%.2s is unknown or unsupported", t.rest)
}

func (m modes) with(letters string, on bool) modes {
	for _, letter := range letters {
		switch letter {
		case 'i':
			m.ignoreCase = on
		case 'm':
			m.dotAll = on
		default:
			m.extended = on
		}
	}
	return m
}

func (t *translator) capture(name string, m modes) (string, error) {
	if t.copying || name == "" && len(t.survey.names) > 0 {
		return t.body("(?:", m)
	}
	t.groups++
	if name == "" {
		name = strconv.Itoa(t.groups)
	} else {
		if t.names == nil {
			t.names = map[string][]int{}
		}
		t.names[name], t.survey.isNeeded = append(t.names[name], t.groups), true
	}
	t.survey.bodies[name] = t.rest
	return t.body("(", m)
}

func (t *translator) body(opening string, m modes) (string, error) {
	text, err := t.alternatives(m)
	if err == nil && !t.take(")") {
		err = errors.New("a ( is never closed")
	}
	return opening + text + ")", err
}

// groupNumbers resolves a reference by name, by number, or by a number counted back from here.
func (t *translator) groupNumbers(reference string) ([]int, error) {
	if t.survey.isNeeded = true; t.surveying {
		return []int{1}, nil
	}
	number, err := strconv.Atoi(reference)
	if number < 0 {
		number += t.groups + 1
	}
	if err == nil && number >= 1 && number <= t.survey.groups && len(t.survey.names) == 0 {
		return []int{number}, nil
	}
	if numbers := t.survey.names[reference]; numbers != nil {
		return numbers, nil
	}
	return nil, fmt.Errorf("it refers to a group %s, which it does not have", reference)
}

func (t *translator) backreference(reference string, m modes) (string, error) {
	t.needsBacktracking = true
	numbers, err := t.groupNumbers(reference)
	var choices []string
	for _, number := range slices.Backward(numbers) {
		choices = append(choices, fmt.Sprintf(`\k<%d>`, number))
	}
	if m.ignoreCase {
		return "(?i:" + strings.Join(choices, "|") + ")", err
	}
	return "(?:" + strings.Join(choices, "|") + ")", err
}

// copyGroup stands in for \g<name> with a copy of that group.
func (t *translator) copyGroup(reference string, m modes) (string, error) {
	if _, err := t.groupNumbers(reference); err != nil || t.surveying {
		return "(?:)", err
	}
	if t.survey.budget--; t.survey.budget < 0 || t.depth > maxNesting/2 {
		return "", errors.New(`recursion through \g is not supported`)
	}
	rest, copying := t.rest, t.copying
	t.rest, t.copying = t.survey.bodies[reference], true
	text, err := t.body("(?:", m)
	t.rest, t.copying = rest, copying
	return text, err
}
