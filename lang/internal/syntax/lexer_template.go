package syntax

import (
	"bytes"
	"strings"
)

func (l *lexer) closeTag() {
	trim := l.sees("-")
	if l.openTag.kind == tokPrintStart {
		l.emit(tokPrintEnd, l.at, "")
	}
	l.at += strings.Index(l.src[l.at:], "%>") + 2
	l.openTag.kind = tokEnd
	l.scanTemplateText(trim)
}

// scanTemplateText queues a template's text, up to and including the opening of the next tag with code.
func (l *lexer) scanTemplateText(trimStart bool) {
	start := l.at
	var text []byte
	for l.openTag.kind == tokEnd && l.at < len(l.src) {
		if trimStart {
			l.at = l.skipWhile(l.at, func(c byte) bool { return c == ' ' || c == '\t' })
			l.skipPrefix("\r")
			l.skipPrefix("\n")
		}
		plain, _, tagged := strings.Cut(l.src[l.at:], "<%")
		text = append(text, strings.ReplaceAll(plain, "%%>", "%>")...)
		l.at += len(plain)
		if !tagged {
			break
		}
		if l.sees("<%-") || l.sees("<%#-") {
			text = bytes.TrimRight(text, " \t")
		}
		trimStart = false
		switch tag := l.at; {
		case l.skipPrefix("<%%"):
			text = append(text, "<%"...)
		case l.sees("<%#"):
			trimStart = l.skipTemplateComment()
		case l.skipPrefix("<%="):
			l.openTag = token{kind: tokPrintStart, offset: tag}
		case l.skipPrefix("<%-"), l.skipPrefix("<%"):
			l.openTag = token{kind: tokTemplateText, offset: tag}
		}
		if l.openTag.kind == tokEnd && l.at == len(l.src) {
			return // Puppet drops the last text if a comment or <%% ends the template
		}
	}
	if len(text) > 0 {
		l.emit(tokTemplateText, start, string(text))
	}
	if l.openTag.kind == tokPrintStart {
		l.emit(tokPrintStart, l.openTag.offset, "")
	}
}

func (l *lexer) skipPrefix(prefix string) bool {
	found := l.sees(prefix)
	if found {
		l.at += len(prefix)
	}
	return found
}

// skipTemplateComment reports whether the comment ends with -%>.
func (l *lexer) skipTemplateComment() bool {
	start := l.at
	for l.at += len("<%#"); l.at < len(l.src); l.at++ {
		if before := l.src[l.at-1]; before != '%' && l.skipPrefix("%>") {
			return before == '-'
		}
	}
	refuse(l.pos(start), "this comment is never closed; add %%>")
	return false
}
