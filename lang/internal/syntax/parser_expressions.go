package syntax

import (
	"errors"
	"strconv"
	"strings"
)

const (
	bindsAnything = 0
	bindsUnary    = 11
	bindsPostfix  = 12
)

// binding says how tightly a token that follows an expression holds it. Zero ends the expression.
var binding = [kindCount]int{
	Or: 1, And: 2, tokQuestion: 3, Less: 4, LessEqual: 4, Greater: 4, GreaterEqual: 4, Equal: 5, NotEqual: 5,
	ShiftLeft: 6, ShiftRight: 6, Plus: 7, Minus: 7, Times: 8, Divide: 8, Modulo: 8, Match: 9, NotMatch: 9, In: 10,
	tokDot: bindsPostfix, tokOpenBracket: bindsPostfix, tokOpenParen: bindsPostfix,
	tokOpenCollect: bindsPostfix, tokOpenExported: bindsPostfix,
}

func (p *parser) expression() Node { return p.operation(bindsAnything) }

func (p *parser) operation(floor int) Node {
	p.descend()
	left := p.primary()
	if _, prints := left.(*Print); !prints {
		left = p.extendAll(left, floor)
	}
	p.depth--
	return left
}

func (p *parser) extendAll(left Node, floor int) Node {
	for binding[p.tok.kind] > floor {
		left = p.extend(left)
	}
	return left
}

func (p *parser) extend(left Node) Node {
	pos := p.pos()
	op := p.advance().kind
	switch op {
	case tokQuestion:
		return p.selector(left)
	case tokDot:
		return p.methodCall(left)
	case tokOpenParen:
		call := &Call{Pos: left.Position(), Callee: left, Arguments: p.arguments(tokCloseParen)}
		call.Lambda = p.optionalLambda()
		return call
	case tokOpenBracket:
		return p.index(left)
	case tokOpenCollect, tokOpenExported:
		return p.collector(left, op == tokOpenExported)
	}
	return &Binary{pos, op, left, p.operation(binding[op])}
}

func (p *parser) index(target Node) Node {
	if p.tok.kind == tokCloseBracket {
		p.unexpected("a key between the brackets")
	}
	keys := p.arguments(tokCloseBracket)
	for _, key := range keys {
		switch key.(type) {
		case *Assignment, *Chain, *Resource, *Defaults, *Override:
			refuse(key.Position(), "syntax error: this can only be a key if it is in parentheses")
		}
	}
	return &Index{target.Position(), target, keys}
}

func (p *parser) methodCall(receiver Node) Node {
	if p.tok.kind != tokName && p.tok.kind != tokType {
		p.unexpected("a function's name")
	}
	pos := p.pos()
	call := &Call{Pos: pos, Callee: &Name{pos, p.advance().text}, Arguments: []Node{receiver}, IsMethod: true}
	if p.accept(tokOpenParen) {
		call.Arguments = append(call.Arguments, p.arguments(tokCloseParen)...)
		if p.beforeLast.kind == tokComma {
			refuse(Pos{p.file, p.last.offset}, "syntax error: a call that is written with a dot cannot end its arguments with a comma")
		}
	}
	call.Lambda = p.optionalLambda()
	return call
}

// arguments gathers each run of key => value pairs into a hash.
func (p *parser) arguments(closing Kind) []Node {
	var items []Node
	var pairs *Hash
	p.list(closing, func() {
		item := p.entry()
		if !p.accept(tokArrow) {
			items, pairs = append(items, item), nil
			return
		}
		if pairs == nil {
			pairs = &Hash{Pos: item.Position()}
			items = append(items, pairs)
		}
		pairs.Entries = append(pairs.Entries, Pair{item, p.entry()})
	})
	return items
}

// entry is an item of a collection, where the keywords type and function are plain words. Unlike in
// Puppet, class may be a key too, as taut::nodes needs.
func (p *parser) entry() Node {
	if p.tok.kind == tokType || p.tok.kind == tokFunction || p.tok.kind == tokClass && p.ahead.kind == tokArrow {
		switch p.ahead.kind {
		case tokArrow, tokComma, tokCloseBracket, tokCloseBrace:
			pos := p.pos()
			return &String{pos, p.advance().text}
		}
	}
	return p.assignment()
}

func (p *parser) primary() Node {
	pos := p.pos()
	switch p.tok.kind {
	case Not, Minus, Times:
		op := p.advance().kind
		return &Unary{pos, op, p.operation(bindsUnary)}
	case tokOpenParen, tokGroupParen:
		p.advance()
		group := &Group{pos, p.assignment()}
		p.expect(tokCloseParen)
		return group
	case tokOpenBracket, tokListBracket:
		p.advance()
		return &Array{pos, p.arguments(tokCloseBracket)}
	case tokOpenBrace:
		return p.hash()
	case tokIf, tokUnless:
		return p.conditional()
	case tokCase:
		return p.caseExpression()
	case tokClass, tokDefine:
		return p.definition()
	case tokNode:
		return p.nodeDefinition()
	case tokFunction:
		return p.function()
	case tokType:
		if p.ahead.kind == tokOpenParen {
			return &Name{pos, p.advance().text}
		}
		return p.typeAlias()
	case tokStringStart:
		return p.interpolation()
	case tokHeredoc:
		return &Heredoc{pos, p.advance().text, p.primary()}
	case tokTemplateText, tokPrintStart:
		return p.print()
	}
	return p.literal()
}

func (p *parser) literal() Node {
	pos, text := p.pos(), p.tok.text
	var literal Node
	switch p.tok.kind {
	case tokString, tokWord:
		literal = &String{pos, text}
	case tokName:
		literal = &Name{pos, text}
	case tokTypeName:
		literal = &TypeName{pos, strings.TrimPrefix(text, "::")}
	case tokVariable:
		literal = &Variable{pos, text}
	case tokNumber:
		literal = number(pos, text)
	case tokBoolean:
		literal = &Boolean{pos, text == "true"}
	case tokUndef:
		literal = &Undef{pos}
	case tokDefault:
		literal = &Default{pos}
	case tokRegexp:
		regexp := &Regexp{pos, text}
		literal, p.file.Regexps = regexp, append(p.file.Regexps, regexp)
	case tokReserved:
		refuse(pos, "%s is a reserved word; put it in quotes", text)
	default:
		p.unexpected("a value or a statement")
	}
	p.advance()
	return literal
}

func number(pos Pos, text string) Node {
	var literal Node
	var err error
	isHex := strings.HasPrefix(text, "0x") || strings.HasPrefix(text, "0X")
	switch {
	case !isHex && strings.Trim(text, "0123456789.eE-") != "", strings.Contains(text, "_"):
		err = strconv.ErrSyntax
	case isHex || !strings.ContainsAny(text, ".eE"):
		integer := &Integer{Pos: pos}
		integer.Value, err = strconv.ParseInt(text, 0, 64)
		literal = integer
	case text[0] == '0' && text[1] != '.':
		err = strconv.ErrSyntax
	default:
		float := &Float{Pos: pos}
		float.Value, err = strconv.ParseFloat(text, 64)
		literal = float
	}
	switch {
	case errors.Is(err, strconv.ErrRange):
		refuse(pos, "this number does not fit in 64 bits")
	case err != nil && text[0] == '0' && !isHex:
		refuse(pos, "%s starts with 0, so it must be octal; drop the 0 or put it in quotes", text)
	case err != nil:
		refuse(pos, "%s is not a number; put it in quotes if it is text", text)
	}
	return literal
}

func (p *parser) hash() *Hash {
	hash := &Hash{Pos: p.pos()}
	p.expect(tokOpenBrace)
	p.entries(hash)
	return hash
}

// entries reads the rest of a hash, and its closing brace.
func (p *parser) entries(hash *Hash) {
	p.list(tokCloseBrace, func() {
		key := p.entry()
		p.expect(tokArrow)
		hash.Entries = append(hash.Entries, Pair{key, p.entry()})
	})
}

func (p *parser) interpolation() Node {
	text := &Interpolation{Pos: p.pos()}
	for p.advance(); !p.accept(tokStringEnd); {
		if p.accept(tokEmbedStart) {
			text.Parts = append(text.Parts, p.assignment())
			p.expect(tokEmbedEnd)
		} else {
			text.Parts = append(text.Parts, p.literal())
		}
	}
	return text
}

func (p *parser) print() Node {
	pos := p.pos()
	if tok := p.advance(); tok.kind == tokTemplateText {
		if p.tok.kind == tokPipe {
			refuse(p.pos(), "a template's parameters must come before any text; open their tag with <%%- and close comments with -%%>")
		}
		return &Print{pos, &String{pos, tok.text}}
	}
	printed := &Print{Pos: pos}
	if p.tok.kind == tokOpenBrace && p.ahead.kind != tokCloseBrace {
		printed.Value = p.hashOrBlock()
	} else {
		printed.Value = p.expression()
	}
	p.expect(tokPrintEnd)
	return printed
}

// hashOrBlock reads the braces in <%= { ... } %>. Only what follows their first item tells which they are.
func (p *parser) hashOrBlock() Node {
	pos := p.pos()
	p.advance()
	first := p.entry()
	if p.accept(tokArrow) {
		hash := &Hash{pos, []Pair{{first, p.entry()}}}
		if p.tok.kind != tokCloseBrace {
			p.expect(tokComma)
		}
		p.entries(hash)
		return p.extendAll(hash, bindsAnything)
	}
	body := p.moreStatements([]Node{p.finishStatement(first, tokCloseBrace)}, tokCloseBrace)
	p.advance()
	return &If{Pos: pos, Test: &Boolean{pos, true}, Then: body}
}

func (p *parser) conditional() Node {
	pos := p.pos()
	first := &If{Pos: pos, Unless: p.advance().kind == tokUnless, Test: p.expression(), Then: p.block()}
	last := first
	for !first.Unless && p.tok.kind == tokElsif {
		next := &If{Pos: p.pos()}
		p.advance()
		next.Test, next.Then = p.expression(), p.block()
		last.Else, last = []Node{next}, next
	}
	if p.accept(tokElse) {
		last.Else = p.block()
	}
	return first
}

func (p *parser) caseExpression() Node {
	choice := &Case{Pos: p.pos()}
	p.advance()
	choice.Test = p.expression()
	p.expect(tokOpenBrace)
	for len(choice.Options) == 0 || !p.accept(tokCloseBrace) {
		patterns := []Node{p.expression()}
		for p.accept(tokComma) {
			patterns = append(patterns, p.expression())
		}
		p.expect(tokColon)
		choice.Options = append(choice.Options, Option{patterns, p.block()})
	}
	return choice
}

func (p *parser) selector(test Node) Node {
	selector := &Selector{Pos: test.Position(), Test: test}
	option := func() {
		pattern := p.expression()
		p.expect(tokArrow)
		selector.Options = append(selector.Options, Pair{pattern, p.expression()})
	}
	if !p.accept(tokOpenBrace) {
		option()
		return selector
	}
	if p.tok.kind == tokCloseBrace {
		p.unexpected("at least one option")
	}
	p.list(tokCloseBrace, option)
	return selector
}
