package syntax

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tautcm/taut/graph"
)

var singleQuotedEscapes = strings.NewReplacer(`\\`, `\`, `\'`, `'`)

func (l *lexer) scanSingleQuoted() {
	escaped := false
	for end := l.at + 1; end < len(l.src); end++ {
		switch l.src[end] {
		case '\\':
			escaped = true
			end++
		case '\'':
			text := l.src[l.at+1 : end]
			if escaped {
				text = singleQuotedEscapes.Replace(text)
			}
			l.emit(tokString, l.at, text)
			l.at = end + 1
			return
		}
	}
	refuse(l.pos(l.at), "this string is never closed; add '")
}

// A textStyle says how to read a double-quoted string or a heredoc.
type textStyle struct {
	quoted      bool // ends at a double quote, and not at the end of the source
	interpolate bool
	escapes     string // the characters that mean something after a backslash
	margin      string
}

var doubleQuoted = textStyle{quoted: true, interpolate: true, escapes: "\\$'\"rntsu\n"}

// scanText queues one tokString, or the parts of an interpolated string between tokStringStart and tokStringEnd.
func (l *lexer) scanText(start int, style textStyle) {
	text := l.scanLiteralText(start, style)
	if !l.sees("$") {
		l.emit(tokString, start, text)
	} else {
		l.emit(tokStringStart, start, "")
		for {
			if text != "" {
				l.emit(tokString, start, text)
			}
			if !l.sees("$") {
				break
			}
			l.scanEmbedded()
			text = l.scanLiteralText(start, style)
		}
		l.emit(tokStringEnd, l.at, "")
	}
	if style.quoted {
		l.at++
	}
}

// scanLiteralText reads up to the next interpolation or the end of the text.
func (l *lexer) scanLiteralText(start int, style textStyle) string {
	var done []byte
	from := l.at
scan:
	for l.at < len(l.src) {
		switch c := l.src[l.at]; {
		case style.margin != "" && l.src[l.at-1] == '\n' && l.sees(style.margin):
			done = append(done, l.src[from:l.at]...)
			l.at += len(style.margin)
			from = l.at
		case c == '"' && style.quoted,
			c == '$' && style.interpolate && (l.byteAt(l.at+1) == '{' || l.variableEnd(l.at+1) > l.at+1):
			break scan
		case c == '\\' && strings.IndexByte(style.escapes, l.byteAt(l.at+1)) >= 0:
			done = l.appendEscape(append(done, l.src[from:l.at]...))
			from = l.at
		default:
			l.at++
		}
	}
	if style.quoted && l.at == len(l.src) {
		refuse(l.pos(start), `this string is never closed; add "`)
	}
	if done == nil {
		return l.src[from:l.at]
	}
	return string(append(done, l.src[from:l.at]...))
}

var codePoint = regexp.MustCompile(`^(?:[[:xdigit:]]{4}|\{[[:xdigit:]]{1,6}\})`)

func (l *lexer) appendEscape(text []byte) []byte {
	c := l.src[l.at+1]
	l.at += 2
	if i := strings.IndexByte("rnts", c); i >= 0 {
		return append(text, "\r\n\t "[i])
	}
	switch c {
	case '\n':
		return text
	case 'u':
		digits := codePoint.FindString(l.src[l.at:min(l.at+8, len(l.src))])
		if digits == "" {
			return append(text, `\u`...)
		}
		r, _ := strconv.ParseInt(strings.Trim(digits, "{}"), 16, 32)
		if !utf8.ValidRune(rune(r)) {
			refuse(l.pos(l.at-2), `\u%s is not a Unicode character`, digits)
		}
		l.at += len(digits)
		return utf8.AppendRune(text, rune(r))
	}
	return append(text, c)
}

// scanEmbedded queues $name or ${expression}.
func (l *lexer) scanEmbedded() {
	start := l.at
	if !l.sees("${") {
		l.scan()
		return
	}
	if l.depth++; l.depth > graph.MaxNesting {
		refuse(l.pos(start), "strings nest deeper than the limit of %d levels", graph.MaxNesting)
	}
	l.take(tokEmbedStart, l.at+2)
	first := len(l.queue)
	for open := 1; open > 0; {
		l.scan()
		switch l.last {
		case tokOpenBrace:
			open++
		case tokCloseBrace:
			open--
		case tokEnd:
			refuse(l.pos(start), "this ${ is never closed; add }")
		}
	}
	l.depth--
	l.queue[len(l.queue)-1].kind = tokEmbedEnd
	// A leading bare word is a variable when it stands alone, is indexed or has a method called on it.
	if head := &l.queue[first]; head.kind == tokName || head.kind == tokWord || head.kind == tokNumber || head.kind.isKeyword() {
		if next := l.queue[first+1].kind; next == tokEmbedEnd || next == tokDot || next == tokOpenBracket {
			if head.kind == tokBoolean {
				refuse(l.pos(head.offset), "a Boolean cannot start an interpolation; put it in parentheses")
			}
			head.kind = tokVariable
		}
	}
}

var heredocHeader = regexp.MustCompile(`^@\(([^:/\r\n)]+)(?::[ \t]*([a-z][a-zA-Z0-9_+]+)[ \t]*)?(/[\w$]*)?[ \t]*\)`)

func (l *lexer) scanHeredoc() {
	start := l.at
	header := heredocHeader.FindStringSubmatch(l.src[start:])
	if header == nil {
		refuse(l.pos(start), "a heredoc starts as @(TAG), with an optional :syntax and /escapes")
	}
	tag, style := strings.TrimSpace(header[1]), textStyle{escapes: l.heredocEscapes(header[3])}
	if len(tag) > 1 && tag[0] == '"' && tag[len(tag)-1] == '"' {
		tag, style.interpolate = strings.TrimSpace(tag[1:len(tag)-1]), true
	}
	if tag == "" {
		refuse(l.pos(start), "a heredoc needs an end tag between its parentheses")
	}
	textStart := l.afterHeredoc
	if textStart == 0 {
		textStart = l.lineEnd(start) + 1
	}
	for line := textStart; line < len(l.src); line = l.lineEnd(line) + 1 {
		margin, trim, ends := heredocEnd(l.src[line:l.lineEnd(line)], tag)
		if !ends {
			continue
		}
		whole, resume, textEnd := l.src, l.lineEnd(line)+1, line
		if trim && line > textStart {
			textEnd--
		}
		style.margin = margin
		l.emit(tokHeredoc, start, header[2])
		l.src, l.at, l.afterHeredoc = whole[:textEnd], textStart, 0
		l.scanText(textStart, style)
		l.src, l.at, l.afterHeredoc = whole, start+len(header[0]), resume
		return
	}
	refuse(l.pos(min(textStart, len(l.src))), "the heredoc opened at %s never ends; add a line that says %s", l.pos(start), tag)
}

func (l *lexer) heredocEscapes(flags string) string {
	const all = "trnsuL$"
	if flags == "" {
		return ""
	}
	if flags = flags[1:]; flags == "" {
		flags = all
	}
	for i, flag := range flags {
		if !strings.ContainsRune(all, flag) || strings.ContainsRune(flags[:i], flag) {
			refuse(l.pos(l.at), "a heredoc's escapes are each of %s at most once; %q does not fit", all, flag)
		}
	}
	return `\` + strings.ReplaceAll(flags, "L", "\n")
}

// heredocEnd reads a closing line. As in Puppet, any line that ends with the tag is one.
func heredocEnd(line, tag string) (margin string, trim, ends bool) {
	line, ends = strings.CutSuffix(strings.TrimRightFunc(line, isBlank), tag)
	if !ends {
		return "", false, false
	}
	line, trim = strings.CutSuffix(strings.TrimRightFunc(line, isBlank), "-")
	if before, marked := strings.CutSuffix(strings.TrimRightFunc(line, isBlank), "|"); marked {
		margin = before[len(strings.TrimRightFunc(before, isBlank)):]
	}
	return margin, trim, true
}
