package syntax

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/memory"
)

// MaxSize is the most bytes that one manifest or template may hold.
const MaxSize = 64 << 20

// Parse reads and checks a manifest. Its line ends may be CRLF. Any error is an *Error.
func Parse(path, text string) (*File, error) {
	return parse(&File{Path: path, text: strings.ReplaceAll(text, "\r\n", "\n")}, false)
}

// ParseTemplate reads and checks an EPP template, whose line ends are part of its output.
func ParseTemplate(path, text string) (*File, error) {
	return parse(&File{Path: path, text: text}, true)
}

type parser struct {
	tokens     int // taken so far
	lexer      *lexer
	file       *File
	tok, ahead token
	// last and beforeLast have been taken.
	last, beforeLast token
	depth            int
	namespace        string // the enclosing class's name and "::"
}

func parse(file *File, isTemplate bool) (parsed *File, err error) {
	defer catch(&err)
	checkText(file)
	p := &parser{lexer: newLexer(file), file: file}
	if isTemplate {
		p.lexer.scanTemplateText(false)
	}
	p.advance()
	p.advance()
	if isTemplate && p.accept(tokPipe) {
		file.Parameters, file.HasParameters = p.parameters(tokPipe), true
	}
	file.Body = p.statements(tokEnd)
	check(file)
	return file, nil
}

func checkText(file *File) {
	start := Pos{file, 0}
	switch text := file.text; {
	case len(text) > MaxSize:
		refuse(Pos{}, "%s is larger than the limit of %d MB; split it", file.Path, MaxSize>>20)
	case strings.HasPrefix(text, "\uFEFF"), strings.HasPrefix(text, "\xff\xfe"), strings.HasPrefix(text, "\xfe\xff"):
		refuse(start, "the file starts with a byte order mark; save it as UTF-8 without one")
	case !utf8.ValidString(text):
		for offset, r := range text {
			if r == utf8.RuneError && !strings.HasPrefix(text[offset:], "\uFFFD") {
				refuse(Pos{file, offset}, "this byte is not valid UTF-8; save the file as UTF-8")
			}
		}
	}
}

func (p *parser) pos() Pos { return Pos{p.file, p.tok.offset} }

func (p *parser) advance() token {
	const betweenChecks = 1 << 14
	if p.tokens++; p.tokens%betweenChecks == 0 {
		if err := memory.Check(); err != nil {
			refuse(p.pos(), "%w", err)
		}
	}
	p.beforeLast, p.last = p.last, p.tok
	p.tok, p.ahead = p.ahead, p.lexer.next()
	return p.last
}

func (p *parser) accept(kind Kind) bool {
	if p.tok.kind != kind {
		return false
	}
	p.advance()
	return true
}

func (p *parser) expect(kind Kind) {
	if !p.accept(kind) {
		p.unexpected("'" + kind.String() + "'")
	}
}

func (p *parser) unexpected(wanted string) {
	refuse(p.pos(), "syntax error: expected %s, found %s", wanted, p.tok.describe())
}

// descend counts a level of nesting. The slack is for the statement that holds the outermost level.
func (p *parser) descend() {
	const slack = 5
	if p.depth++; p.depth > graph.MaxNesting+slack {
		refuse(p.pos(), "code nests deeper than the limit of %d levels", graph.MaxNesting)
	}
}

// list reads items separated by commas, with an optional last one, and then the closing token.
func (p *parser) list(closing Kind, item func()) {
	for !p.accept(closing) {
		item()
		if !p.accept(tokComma) && p.tok.kind != closing {
			p.unexpected("',' or '" + closing.String() + "'")
		}
	}
}

func (p *parser) block() []Node {
	p.expect(tokOpenBrace)
	body := p.statements(tokCloseBrace)
	p.advance()
	return body
}

// statements stops at the closing token.
func (p *parser) statements(closing Kind) []Node { return p.moreStatements(nil, closing) }

func (p *parser) moreStatements(body []Node, closing Kind) []Node {
	for p.tok.kind != closing {
		if p.tok.kind == tokEnd {
			p.unexpected("'}'")
		}
		if len(body) > 0 {
			p.accept(tokSemicolon)
		}
		body = append(body, p.finishStatement(p.assignment(), closing))
	}
	return body
}

// takesBareArguments reports whether a function may be called without parentheses.
func takesBareArguments(name string) bool {
	return slices.Contains([]string{
		"break", "contain", "debug", "err", "fail", "import", "include", "info", "next", "notice",
		"realize", "require", "return", "tag", "warning",
	}, name)
}

// finishStatement reads the arguments of a statement that is a call without parentheses.
func (p *parser) finishStatement(statement Node, closing Kind) Node {
	name, bare := statement.(*Name)
	if !bare || !takesBareArguments(name.Value) || p.tok.kind == closing {
		if p.tok.kind == tokComma {
			refuse(p.pos(), "syntax error: a comma cannot separate statements; a call with arguments needs parentheses")
		}
		return statement
	}
	p.accept(tokSemicolon)
	call := &Call{Pos: name.Pos, Callee: name, Arguments: []Node{p.assignment()}}
	for p.accept(tokComma) {
		call.Arguments = append(call.Arguments, p.assignment())
	}
	return call
}

func (p *parser) assignment() Node {
	left := p.resource()
	for Before <= p.tok.kind && p.tok.kind <= Subscribe {
		pos := p.pos()
		left = &Chain{Pos: pos, Op: p.advance().kind, Left: left, Right: p.resource()}
	}
	pos := p.pos()
	if p.tok.kind == tokPlusAssign || p.tok.kind == tokMinusAssign {
		refuse(pos, "%s is no longer part of the language; assign the result to a new variable", p.tok.text)
	}
	if !p.accept(tokAssign) {
		return left
	}
	p.descend()
	value := p.assignment()
	p.depth--
	return &Assignment{pos, left, value}
}
