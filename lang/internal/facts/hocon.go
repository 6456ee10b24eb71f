package facts

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

// An object is a HOCON object. Its values are objects, []any and strings: facter.conf needs no other scalar.
type object map[string]any

var hoconToken = regexp.MustCompile(`\A(?:` + strings.Join([]string{
	`(?:#|//)[^\n]*`,                 // a comment
	`"""(?s:.*?)"{3,}`,               // a string of several lines
	`"(?:[^"\\\n]|\\.)*"`,            // a quoted string
	`\+=|[{}\[\],:=\n]`,              // punctuation
	`[ \t\r]+`,                       // blanks
	`[^$"{}\[\]:=,+#^?!@*&\\\s/]+|/`, // unquoted text, in pieces, since two slashes start a comment
}, "|") + `)`)

const maxHOCONDepth = 1000

// A hoconParser reads HOCON, the format of facter.conf, apart from includes and substitutions.
type hoconParser struct {
	path  string
	rest  string
	line  int
	depth int
}

func parseHOCON(path string, data []byte) (object, error) {
	p := &hoconParser{path: path, rest: string(data), line: 1}
	p.skipLines()
	if p.peek() != "{" {
		return p.fields("")
	}
	p.next()
	root, err := p.fields("}")
	if p.skipLines(); err == nil && p.rest != "" {
		err = p.unexpected("the end of the file")
	}
	return root, err
}

// peek returns "" at the end, and at a character that starts no token.
func (p *hoconParser) peek() string { return hoconToken.FindString(p.rest) }

func (p *hoconParser) next() string {
	token := p.peek()
	p.rest = p.rest[len(token):]
	p.line += strings.Count(token, "\n")
	return token
}

func isBlank(token string) bool { return token != "" && strings.Trim(token, " \t\r") == "" }

func isComment(token string) bool {
	return strings.HasPrefix(token, "#") || strings.HasPrefix(token, "//")
}

func isText(token string) bool {
	return token != "" && !isComment(token) && !strings.ContainsAny(token[:1], "{}[],:=+\n")
}

func (p *hoconParser) skipBlanks() {
	for isBlank(p.peek()) || isComment(p.peek()) {
		p.next()
	}
}

func (p *hoconParser) skipLines() {
	for p.skipBlanks(); p.peek() == "\n"; p.skipBlanks() {
		p.next()
	}
}

func (p *hoconParser) unexpected(wanted string) error {
	if strings.HasPrefix(p.rest, "${") {
		return fmt.Errorf("%s:%d: substitutions such as ${name} are not supported; write the value out", p.path, p.line)
	}
	found, _, _ := strings.Cut(p.rest, "\n")
	return fmt.Errorf("%s:%d: not valid HOCON: expected %s, found %.40q", p.path, p.line, wanted, found)
}

// each calls read for every member up to the closing token, which is "" for the end of the file.
func (p *hoconParser) each(closing string, read func() error) error {
	if p.depth++; p.depth > maxHOCONDepth {
		return fmt.Errorf("%s:%d: the nesting is deeper than %d levels", p.path, p.line, maxHOCONDepth)
	}
	defer func() { p.depth-- }()
	for {
		p.skipLines()
		if p.peek() == closing && (closing != "" || p.rest == "") {
			p.next()
			return nil
		}
		if err := read(); err != nil {
			return err
		}
		if p.skipLines(); p.peek() == "," {
			p.next()
		}
	}
}

func (p *hoconParser) fields(closing string) (object, error) {
	fields := object{}
	return fields, p.each(closing, func() error { return p.field(fields) })
}

func (p *hoconParser) field(into object) error {
	if p.peek() == "include" {
		return fmt.Errorf("%s:%d: include is not supported; put the settings in this file", p.path, p.line)
	}
	key, err := p.text("a name", true)
	if err != nil {
		return err
	}
	p.skipLines()
	separator := p.peek()
	switch separator {
	case ":", "=", "+=":
		p.next()
	case "{":
	default:
		return p.unexpected("':', '=' or '{'")
	}
	v, err := p.value()
	if err != nil {
		return err
	}
	for _, name := range key[:len(key)-1] {
		if _, isObject := into[name].(object); !isObject {
			into[name] = object{}
		}
		into = into[name].(object)
	}
	name := key[len(key)-1]
	if separator == "+=" {
		earlier, _ := into[name].([]any)
		earlier = append(earlier, v)
		v = earlier
	}
	into.merge(name, v)
	return nil
}

// merge joins two objects of one name. Any other value replaces the earlier one.
func (o object) merge(name string, v any) {
	earlier, wasObject := o[name].(object)
	later, isObject := v.(object)
	if !wasObject || !isObject {
		o[name] = v
		return
	}
	for inner, item := range later {
		earlier.merge(inner, item)
	}
}

func (p *hoconParser) value() (any, error) {
	switch p.skipLines(); p.peek() {
	case "{":
		p.next()
		return p.fields("}")
	case "[":
		items := []any{}
		// Arrays that stand side by side on one line are joined.
		for ; p.peek() == "["; p.skipBlanks() {
			p.next()
			err := p.each("]", func() error {
				item, err := p.value()
				items = append(items, item)
				return err
			})
			if err != nil {
				return nil, err
			}
		}
		return items, nil
	}
	parts, err := p.text("a value", false)
	return strings.Join(parts, ""), err
}

// text joins the quoted and unquoted pieces that follow. A key is split at each dot outside quotes.
func (p *hoconParser) text(wanted string, isKey bool) ([]string, error) {
	if !isText(p.peek()) {
		return nil, p.unexpected(wanted)
	}
	parts := []string{""}
	for isText(p.peek()) {
		token := p.next()
		pieces := []string{token}
		switch {
		case isBlank(token) && !isText(p.peek()):
			pieces[0] = ""
		case strings.HasPrefix(token, `"""`):
			pieces[0] = token[3 : len(token)-3]
		case token[0] == '"':
			if err := json.Unmarshal([]byte(token), &pieces[0]); err != nil {
				return nil, fmt.Errorf("%s:%d: not valid HOCON: %w", p.path, p.line, err)
			}
		case isKey:
			pieces = strings.Split(token, ".")
		}
		parts[len(parts)-1] += pieces[0]
		parts = append(parts, pieces[1:]...)
	}
	return parts, nil
}

// strings returns the list of that name. A lone string counts as a list of one.
func (o object) strings(name string) []string {
	items, isList := o[name].([]any)
	if !isList {
		items = []any{o[name]}
	}
	var texts []string
	for _, item := range items {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// section returns the object of that name, or nil.
func (o object) section(name string) object {
	inner, _ := o[name].(object)
	return inner
}
