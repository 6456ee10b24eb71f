package file

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/kit"
)

// A mode is permissions as declared: octal bits, or chmod's clauses. The empty mode manages nothing.
type mode string

var symbolicMode = regexp.MustCompile(`^[ugoa]*[-=+][-=+rstwxXugo]*(,[ugoa]*[-=+][-=+rstwxXugo]*)*$`)

func parseMode(value graph.Value) (mode, error) {
	if list, ok := value.(graph.Array); ok {
		if len(list) == 0 {
			return "", nil
		}
		value = list[0]
	}
	if value == nil {
		return "", nil
	}
	text, ok := graph.Unwrap(value).(graph.String)
	if !ok {
		return "", fmt.Errorf("mode must be a string, such as '0644' in quotes, not %s", graph.Describe(value))
	}
	m := mode(kit.Line(string(text)))
	if _, octal := m.octal(); !octal && !symbolicMode.MatchString(string(m)) {
		return "", fmt.Errorf("mode must be octal, as in '0644', or symbolic, as in 'u=rw,go=r', not %s", graph.Describe(value))
	}
	return m, nil
}

func octalMode(bits uint32) mode { return mode(fmt.Sprintf("%04o", bits&0o7777)) }

func (m mode) octal() (bits int, ok bool) {
	parsed, err := strconv.ParseUint(string(m), 8, 12)
	return int(parsed), err == nil && len(m) <= 5
}

// applyTo returns the permissions that an entry should have, given those that it has.
func (m mode) applyTo(current int, isFolder bool) (int, error) {
	if m == "" {
		return current, nil
	}
	if bits, ok := m.octal(); ok {
		if isFolder {
			bits |= bits & 0o444 >> 2 // Whoever may list a folder may enter it.
		}
		return bits, nil
	}
	searchable := isFolder || current&0o111 != 0
	for clause := range strings.SplitSeq(string(m), ",") {
		split := strings.IndexAny(clause, "-+=")
		classes, actions, before := clause[:split], clause[split:], current
		for _, class := range "ugo" {
			if classes != "" && !strings.ContainsAny(classes, "a"+string(class)) {
				continue
			}
			var err error
			if current, err = act(current, before, class, actions, searchable); err != nil {
				return 0, fmt.Errorf("in the mode '%s': %w", m, err)
			}
		}
	}
	return current, nil
}

func shiftOf(class rune) int { return 3 * strings.IndexRune("ogu", class) }

// act changes one class's bits. Unlike chmod, and like Puppet, = leaves the special bits alone.
func act(bits, before int, class rune, actions string, searchable bool) (int, error) {
	shift, operator := shiftOf(class), '+'
	for _, action := range actions {
		var mask int
		switch action {
		case '+', '-':
			operator = action
		case '=':
			operator, bits = action, bits&^(7<<shift)
		case 'r', 'w', 'x':
			mask = 1 << strings.IndexRune("xwr", action) << shift
		case 'u', 'g', 'o':
			mask = before >> shiftOf(action) & 7 << shift
		case 's':
			mask = 0o1000 << (shift / 3)
		case 't':
			mask = 0o1000
		case 'X':
			if operator != '+' {
				return 0, fmt.Errorf("an X can follow only +, not %c", operator)
			} else if searchable {
				mask = 1 << shift
			}
		}
		if operator == '-' {
			bits &^= mask
		} else {
			bits |= mask
		}
	}
	return bits, nil
}
