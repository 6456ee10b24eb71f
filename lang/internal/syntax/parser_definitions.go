package syntax

import "strings"

func (p *parser) definedName() string {
	if p.tok.kind != tokName && p.tok.kind != tokWord && p.tok.kind != tokTypeName {
		p.unexpected("a name without quotes")
	}
	return p.advance().text
}

func (p *parser) record(definition Node) Node {
	p.file.Definitions = append(p.file.Definitions, definition)
	return definition
}

func (p *parser) definition() Node {
	definition := &Definition{Pos: p.pos()}
	definition.IsClass = p.advance().kind == tokClass
	definition.Name = p.namespace + p.definedName()
	definition.Parameters = p.optionalParameters()
	outer := p.namespace
	if definition.IsClass {
		p.namespace = definition.Name + "::"
		if p.accept(tokInherits) {
			definition.Parent = strings.ToLower(strings.TrimPrefix(p.definedName(), "::"))
		}
	}
	definition.Body = p.block()
	p.namespace = outer
	return p.record(definition)
}

func (p *parser) function() Node {
	function := &Function{Lambda: Lambda{Pos: p.pos()}}
	p.advance()
	function.Name = p.definedName()
	function.Parameters = p.optionalParameters()
	p.returnTypeAndBody(&function.Lambda)
	return p.record(function)
}

func (p *parser) optionalLambda() *Lambda {
	if p.tok.kind != tokPipe {
		return nil
	}
	lambda := &Lambda{Pos: p.pos()}
	p.advance()
	lambda.Parameters = p.parameters(tokPipe)
	p.returnTypeAndBody(lambda)
	return lambda
}

func (p *parser) returnTypeAndBody(lambda *Lambda) {
	if p.accept(ShiftRight) {
		lambda.Returns = p.typeExpression()
	}
	lambda.Body = p.block()
}

func (p *parser) optionalParameters() []*Parameter {
	if p.accept(tokOpenParen) || p.accept(tokGroupParen) {
		return p.parameters(tokCloseParen)
	}
	return nil
}

func (p *parser) parameters(closing Kind) []*Parameter {
	var parameters []*Parameter
	p.list(closing, func() {
		parameter := &Parameter{}
		if p.tok.kind == tokTypeName {
			parameter.Type = p.typeExpression()
		}
		parameter.TakesRest = p.accept(Times)
		if p.tok.kind != tokVariable {
			p.unexpected("a parameter such as $name")
		}
		parameter.Pos = p.pos()
		parameter.Name = p.advance().text
		if p.accept(tokAssign) {
			parameter.Default = p.expression()
		}
		parameters = append(parameters, parameter)
	})
	return parameters
}

func (p *parser) typeExpression() Node {
	if p.tok.kind != tokTypeName {
		p.unexpected("a type")
	}
	name := p.literal()
	if p.accept(tokOpenBracket) {
		return p.index(name)
	}
	return name
}

func (p *parser) typeAlias() Node {
	alias := &TypeAlias{Pos: p.pos()}
	p.advance()
	if p.tok.kind != tokTypeName {
		refuse(alias.Pos, "syntax error: type is a keyword; put it in quotes, or follow it with a capitalised name")
	}
	alias.Name = p.advance().text
	if alias.Name == "Runtime" && p.tok.kind == tokOpenBracket {
		refuse(alias.Pos, "a type mapping, which ties a type to a Ruby class, is not supported")
	}
	p.expect(tokAssign)
	// A bare hash, or one after a type's name, is short for Object[hash].
	pos := p.pos()
	alias.Type = &TypeName{pos, "Object"}
	if p.tok.kind != tokOpenBrace {
		alias.Type = p.typeExpression()
	}
	if name, bare := alias.Type.(*TypeName); bare && p.tok.kind == tokOpenBrace {
		hash := p.hash()
		if name.Value != "Object" && name.Value != "TypeSet" {
			hash.Entries = append(hash.Entries, Pair{&String{pos, "parent"}, name})
			name = &TypeName{pos, "Object"}
		}
		alias.Type = &Index{pos, name, []Node{hash}}
	}
	return p.record(alias)
}

func (p *parser) nodeDefinition() Node {
	definition := &NodeDefinition{Pos: p.pos()}
	p.advance()
	for {
		definition.Matches = append(definition.Matches, p.hostName())
		if !p.accept(tokComma) || p.tok.kind == tokOpenBrace {
			break
		}
	}
	if p.tok.kind == tokInherits {
		refuse(p.pos(), "a node cannot inherit; put the shared code in a class and include it")
	}
	definition.Body = p.block()
	return p.record(definition)
}

func (p *parser) hostName() Node {
	switch p.tok.kind {
	case tokString, tokWord, tokDefault, tokRegexp:
		return p.literal()
	case tokStringStart:
		refuse(p.pos(), "a node's name cannot be interpolated")
	}
	name := &String{Pos: p.pos()}
	var parts []string
	for len(parts) == 0 || p.accept(tokDot) {
		if p.tok.kind != tokName && p.tok.kind != tokNumber {
			p.unexpected("a node's name")
		}
		parts = append(parts, p.advance().text)
	}
	name.Value = strings.Join(parts, ".")
	return name
}
