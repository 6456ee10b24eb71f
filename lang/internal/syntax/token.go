package syntax

// A Kind is a class of token. The exported ones are the operators that appear in a tree.
type Kind uint8

// The operators, then every other token.
const (
	Or Kind = iota
	And
	Less
	LessEqual
	Greater
	GreaterEqual
	Equal
	NotEqual
	ShiftLeft
	ShiftRight
	Plus
	Minus
	Times
	Divide
	Modulo
	Match
	NotMatch
	In
	Not
	Before
	Notify
	Require
	Subscribe

	tokAssign
	tokPlusAssign
	tokMinusAssign
	tokArrow
	tokPlusArrow
	tokDot
	tokComma
	tokColon
	tokSemicolon
	tokQuestion
	tokPipe
	tokAt
	tokAtAt
	tokOpenCollect
	tokCloseCollect
	tokOpenExported
	tokCloseExported
	tokOpenParen
	tokCloseParen
	tokOpenBracket
	tokCloseBracket
	tokOpenBrace
	tokCloseBrace

	tokCase
	tokClass
	tokDefault
	tokDefine
	tokElse
	tokElsif
	tokFunction
	tokIf
	tokInherits
	tokNode
	tokType
	tokUndef
	tokUnless
	tokReserved
	tokBoolean

	tokGroupParen  // "(" first on its line, which is never a call
	tokListBracket // "[" after a space, which is never an index
	tokName
	tokWord // a bare word that is not a valid name, such as a-b
	tokTypeName
	tokVariable
	tokNumber
	tokRegexp
	tokString
	tokStringStart // an interpolated string: text and expressions follow, up to tokStringEnd
	tokStringEnd
	tokEmbedStart
	tokEmbedEnd
	tokHeredoc // its text is the syntax name; the string follows
	tokTemplateText
	tokPrintStart
	tokPrintEnd
	tokEnd
	kindCount
)

type token struct {
	kind   Kind
	offset int
	text   string
}

var symbols = [kindCount]string{
	Less: "<", LessEqual: "<=", Greater: ">", GreaterEqual: ">=", Equal: "==", NotEqual: "!=",
	ShiftLeft: "<<", ShiftRight: ">>", Plus: "+", Minus: "-", Times: "*", Divide: "/", Modulo: "%",
	Match: "=~", NotMatch: "!~", Not: "!", Before: "->", Notify: "~>", Require: "<-", Subscribe: "<~",
	tokAssign: "=", tokPlusAssign: "+=", tokMinusAssign: "-=", tokArrow: "=>", tokPlusArrow: "+>",
	tokDot: ".", tokComma: ",", tokColon: ":", tokSemicolon: ";", tokQuestion: "?", tokPipe: "|",
	tokAt: "@", tokAtAt: "@@", tokOpenCollect: "<|", tokCloseCollect: "|>", tokOpenExported: "<<|",
	tokCloseExported: "|>>", tokOpenParen: "(", tokCloseParen: ")", tokOpenBracket: "[",
	tokCloseBracket: "]", tokOpenBrace: "{", tokCloseBrace: "}",
}

var symbolsByFirstByte = func() (table [256][]Kind) {
	for length := 3; length > 0; length-- {
		for kind, text := range symbols {
			if len(text) == length {
				table[text[0]] = append(table[text[0]], Kind(kind))
			}
		}
	}
	return table
}()

var keywords = map[string]Kind{
	"and": And, "or": Or, "in": In, "case": tokCase, "class": tokClass, "default": tokDefault,
	"define": tokDefine, "else": tokElse, "elsif": tokElsif, "function": tokFunction, "if": tokIf,
	"inherits": tokInherits, "node": tokNode, "type": tokType, "undef": tokUndef, "unless": tokUnless,
	"attr": tokReserved, "private": tokReserved, "true": tokBoolean, "false": tokBoolean,
}

func (k Kind) isKeyword() bool {
	return k == And || k == Or || k == In || tokCase <= k && k <= tokBoolean
}

// String spells an operator as it is written.
func (k Kind) String() string {
	switch k {
	case And:
		return "and"
	case Or:
		return "or"
	case In:
		return "in"
	case tokEmbedEnd:
		return "}"
	case tokPrintEnd:
		return "%>"
	}
	return symbols[k]
}

// describe never quotes a string, which might be a secret.
func (t token) describe() string {
	switch t.kind {
	case tokEnd:
		return "the end of the file"
	case tokString, tokStringStart, tokHeredoc:
		return "a string"
	case tokRegexp:
		return "a regular expression"
	case tokTemplateText, tokPrintStart:
		return "template text"
	case tokVariable:
		return "'$" + t.text + "'"
	case tokEmbedEnd, tokPrintEnd:
		return "'" + t.kind.String() + "'"
	}
	return "'" + t.text + "'"
}
