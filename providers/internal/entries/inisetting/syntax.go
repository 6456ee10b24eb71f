package inisetting

import "strings"

const space = " \t\r\n\f\v"

// A syntax is one dialect of INI.
type syntax struct {
	// separator is the least that stands between a key and its value.
	separator      string
	prefix, suffix string
}

// A setting is a line cut where its value starts.
type setting struct {
	indent     int
	key        string
	lead, rest string
}

func (s syntax) setting(line string) (parsed setting, ok bool) {
	line = strings.TrimSuffix(line, "\n")
	body := strings.TrimLeft(line, space)
	if body == "" || body[0] == '#' || body[0] == ';' {
		return parsed, false
	}
	at := strings.Index(body[1:], s.separator) + 1
	if at == 0 {
		return parsed, false
	}
	rest := strings.TrimLeft(body[at+len(s.separator):], " \t")
	return setting{len(line) - len(body), strings.TrimRight(body[:at], space), line[:len(line)-len(rest)], rest}, true
}

// commentedOut reports whether a line is a setting of the key that has been made a comment.
func (s syntax) commentedOut(line, key string) bool {
	body := strings.TrimLeft(line, space)
	bare := strings.TrimLeft(body, "#;")
	parsed, ok := s.setting(bare)
	return ok && bare != body && parsed.key == key
}

func (s syntax) heading(line string) (name string, ok bool) {
	rest, opened := strings.CutPrefix(strings.TrimLeft(line, space), s.prefix)
	if !opened {
		return "", false
	}
	return strings.CutSuffix(strings.TrimRight(rest, space), s.suffix)
}

// section returns the range of lines under the last heading of that name. The nameless section is
// whatever comes before the first.
func (s syntax) section(lines []string, name string) (start, end int, found bool) {
	found, end = name == "", len(lines)
	inside := found
	for i, line := range lines {
		heading, isHeading := s.heading(line)
		switch {
		case !isHeading:
		case heading == name && name != "":
			start, end, found, inside = i+1, len(lines), true, true
		case inside:
			end, inside = i, false
		}
	}
	return start, end, found
}
