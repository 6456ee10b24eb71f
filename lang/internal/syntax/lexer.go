package syntax

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A lexer hands out tokens on demand. A string or a template tag is scanned whole, into the queue.
type lexer struct {
	file  *File
	src   string // cut short while a heredoc's text is scanned
	at    int
	queue []token
	taken int
	last  Kind
	depth int
	// afterHeredoc is where the next line break leads, past the heredocs that this line opened.
	afterHeredoc int
	openTag      token // the template tag being scanned; its kind is tokEnd outside one
}

func newLexer(file *File) *lexer {
	return &lexer{file: file, src: file.text, last: tokEnd, openTag: token{kind: tokEnd}}
}

func (l *lexer) pos(offset int) Pos { return Pos{l.file, offset} }

func (l *lexer) next() token {
	for l.taken == len(l.queue) {
		l.queue, l.taken = l.queue[:0], 0
		l.scan()
	}
	l.taken++
	return l.queue[l.taken-1]
}

func (l *lexer) emit(kind Kind, offset int, text string) {
	l.queue = append(l.queue, token{kind, offset, text})
	l.last = kind
}

// take emits the source up to end as one token.
func (l *lexer) take(kind Kind, end int) {
	l.emit(kind, l.at, l.src[l.at:end])
	l.at = end
}

func (l *lexer) byteAt(offset int) byte {
	if offset < len(l.src) {
		return l.src[offset]
	}
	return 0
}

func (l *lexer) sees(text string) bool { return strings.HasPrefix(l.src[l.at:], text) }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }
func isLower(c byte) bool { return 'a' <= c && c <= 'z' }
func isWord(c byte) bool  { return isLower(c) || isUpper(c) || isDigit(c) || c == '_' }
func isBlank(r rune) bool { return r == '\t' || r == '\r' || unicode.Is(unicode.Zs, r) }

func (l *lexer) skipWhile(offset int, match func(byte) bool) int {
	for offset < len(l.src) && match(l.src[offset]) {
		offset++
	}
	return offset
}

func (l *lexer) lineEnd(offset int) int {
	if n := strings.IndexByte(l.src[offset:], '\n'); n >= 0 {
		return offset + n
	}
	return len(l.src)
}

func (l *lexer) skipSpace() {
	for l.at < len(l.src) {
		switch c := l.src[l.at]; {
		case c == ' ' || c == '\t' || c == '\r':
			l.at++
		case c == '\n':
			l.at = min(max(l.at+1, l.afterHeredoc), len(l.src))
			l.afterHeredoc = 0
		case c == '#':
			l.at = l.lineEnd(l.at)
		case c == '/' && l.byteAt(l.at+1) == '*':
			n := strings.Index(l.src[l.at+2:], "*/")
			if n < 0 {
				refuse(l.pos(l.at), "this comment is never closed; add */")
			}
			l.at += n + 4
		case c >= utf8.RuneSelf:
			r, size := utf8.DecodeRuneInString(l.src[l.at:])
			if !isBlank(r) {
				return
			}
			l.at += size
		default:
			return
		}
	}
}

// scan queues the next token, or all those of the next string.
func (l *lexer) scan() {
	l.skipSpace()
	if l.at >= len(l.src) {
		if l.openTag.kind != tokEnd {
			refuse(l.pos(l.openTag.offset), "this tag is never closed; add %%>")
		}
		l.emit(tokEnd, len(l.src), "")
		return
	}
	switch c := l.src[l.at]; {
	case isDigit(c):
		l.scanNumber()
	case isWord(c) || c == ':' && l.byteAt(l.at+1) == ':':
		l.scanName()
	case c == '$':
		end := l.variableEnd(l.at + 1)
		l.emit(tokVariable, l.at, l.src[l.at+1:end])
		l.at = end
	case c == '\'':
		l.scanSingleQuoted()
	case c == '"':
		l.at++
		l.scanText(l.at-1, doubleQuoted)
	case c == '@' && l.byteAt(l.at+1) == '(':
		l.scanHeredoc()
	case c == '/' && l.scanRegexp():
	case l.openTag.kind != tokEnd && l.depth == 0 && (l.sees("%>") || l.sees("-%>")):
		l.closeTag()
	default:
		l.scanSymbol()
	}
}

func (l *lexer) scanSymbol() {
	for _, kind := range symbolsByFirstByte[l.src[l.at]] {
		if !l.sees(symbols[kind]) {
			continue
		}
		end := l.at + len(symbols[kind])
		switch kind {
		case tokOpenBracket:
			if r, size := utf8.DecodeLastRuneInString(l.src[:l.at]); size == 0 || r == '\n' || isBlank(r) {
				kind = tokListBracket
			}
		case tokOpenParen:
			if before := strings.TrimRightFunc(l.src[:l.at], isBlank); before == "" || before[len(before)-1] == '\n' {
				kind = tokGroupParen
			}
		}
		l.take(kind, end)
		return
	}
	r, _ := utf8.DecodeRuneInString(l.src[l.at:])
	refuse(l.pos(l.at), "syntax error: %q has no meaning outside a string", r)
}

func (l *lexer) scanNumber() {
	end := l.skipWhile(l.at, isDigit)
	if l.sees("0x") || l.sees("0X") {
		l.take(tokNumber, l.skipWhile(end, isWord))
		return
	}
	if l.byteAt(end) == '.' && isDigit(l.byteAt(end+1)) {
		end = l.skipWhile(end+1, isDigit)
	}
	if l.byteAt(end)|0x20 == 'e' && l.byteAt(end+1) == '-' && isDigit(l.byteAt(end+2)) {
		end += 2
	}
	l.take(tokNumber, l.skipWhile(end, isWord))
}

func (l *lexer) scanName() {
	end := l.at
	if l.sees("::") {
		end += 2
	}
	if isUpper(l.byteAt(end)) {
		l.scanTypeName(end)
		return
	}
	startsWord := func(c byte) bool { return isLower(c) || c == '_' }
	if !startsWord(l.byteAt(end)) {
		refuse(l.pos(l.at), "a name must follow '::'")
	}
	kind := tokName
	for {
		start := end
		end = l.skipWhile(end, func(c byte) bool { return isWord(c) || c == '-' })
		for l.src[end-1] == '-' {
			end--
		}
		if l.src[start] == '_' || strings.Contains(l.src[start:end], "-") {
			kind = tokWord
		}
		if !strings.HasPrefix(l.src[end:], "::") || !startsWord(l.byteAt(end+2)) {
			break
		}
		end += 2
	}
	if keyword, ok := keywords[l.src[l.at:end]]; ok {
		kind = keyword
	}
	l.take(kind, end)
}

func (l *lexer) scanTypeName(end int) {
	for {
		end = l.skipWhile(end, isWord)
		if !strings.HasPrefix(l.src[end:], "::") {
			l.take(tokTypeName, end)
			return
		}
		if end += 2; !isUpper(l.byteAt(end)) {
			refuse(l.pos(l.at), "each part of a type's name must start with a capital letter")
		}
	}
}

// variableEnd returns where a variable name that starts at offset ends, which is offset if there is none.
func (l *lexer) variableEnd(offset int) int {
	end := l.skipWhile(offset, isWord)
	for strings.HasPrefix(l.src[end:], "::") && isWord(l.byteAt(end+2)) {
		end = l.skipWhile(end+2, isWord)
	}
	return end
}

// scanRegexp reports false where the slash divides.
func (l *lexer) scanRegexp() bool {
	switch l.last {
	case tokCloseParen, tokCloseBracket, tokCloseCollect, tokCloseExported, tokName, tokWord, tokTypeName,
		tokNumber, tokString, tokStringEnd, tokBoolean, tokRegexp, tokVariable:
		return false
	}
	for end := l.at + 1; end < len(l.src); end++ {
		switch l.src[end] {
		case '\\':
			end++
		case '/':
			l.emit(tokRegexp, l.at, strings.ReplaceAll(l.src[l.at+1:end], `\/`, "/"))
			l.at = end + 1
			return true
		}
	}
	return false
}
