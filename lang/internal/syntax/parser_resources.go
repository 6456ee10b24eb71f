package syntax

// resource reads an expression, and the braces that make it a declaration, defaults or an override.
func (p *parser) resource() Node {
	node := p.resourceOrExpression()
	switch node.(type) {
	case *Resource, *Defaults, *Override:
		if p.tok.kind == tokOpenBrace {
			refuse(node.Position(), "another '{' cannot follow these braces; look for a missing resource type")
		}
	}
	return node
}

func (p *parser) resourceOrExpression() Node {
	pos := p.pos()
	switch {
	case p.tok.kind == tokAt || p.tok.kind == tokAtAt:
		return p.virtualResource()
	case p.tok.kind == tokClass && p.ahead.kind == tokOpenBrace:
		p.advance()
		p.advance()
		return p.bodies(pos, &Name{pos, "class"})
	}
	left := p.expression()
	if _, prints := left.(*Print); prints || !p.accept(tokOpenBrace) {
		return left
	}
	if p.tok.kind != tokCloseBrace && p.tok.kind != tokComma && p.ahead.kind != tokArrow && p.ahead.kind != tokPlusArrow {
		return p.bodies(pos, left)
	}
	attributes := p.attributes()
	p.closeAttributes("',' or '}'")
	return untitled(left, attributes)
}

func (p *parser) virtualResource() Node {
	pos := p.pos()
	mark := p.advance()
	p.descend()
	declaration, ok := p.resource().(*Resource)
	p.depth--
	if !ok {
		refuse(pos, "%s can only stand before a resource declaration", mark.text)
	}
	if name, ok := declaration.Type.(*Name); ok && name.Value == "class" {
		refuse(pos, "a class cannot be virtual or exported")
	}
	declaration.Pos, declaration.Virtual, declaration.Exported = pos, true, mark.kind == tokAtAt
	return declaration
}

func untitled(left Node, attributes []Attribute) Node {
	pos := left.Position()
	switch left := left.(type) {
	case *TypeName:
		return &Defaults{pos, left, attributes}
	case *Index:
		return &Override{pos, left, attributes}
	case *Name:
		if !takesBareArguments(left.Value) {
			refuse(pos, "this %s has no title; add one and a colon, or capitalise the type to set defaults", left.Value)
		}
		hash := &Hash{Pos: pos}
		for _, attribute := range attributes {
			if attribute.Adds || attribute.Name == "*" {
				refuse(attribute.Pos, "syntax error: a hash holds only key => value pairs")
			}
			hash.Entries = append(hash.Entries, Pair{&String{attribute.Pos, attribute.Name}, attribute.Value})
		}
		return &Call{Pos: pos, Callee: left, Arguments: []Node{hash}}
	}
	refuse(pos, "attributes in braces must follow a resource type or a reference such as File['name']")
	return nil
}

func (p *parser) bodies(pos Pos, resourceType Node) Node {
	declaration := &Resource{Pos: pos, Type: resourceType}
	for {
		title := p.expression()
		if !p.accept(tokColon) {
			p.unexpected("':' after the title")
		}
		declaration.Bodies = append(declaration.Bodies, Body{title, p.attributes()})
		if !p.accept(tokSemicolon) || p.tok.kind == tokCloseBrace {
			p.closeAttributes("',', ';' or '}'")
			return declaration
		}
	}
}

func (p *parser) closeAttributes(wanted string) {
	if !p.accept(tokCloseBrace) {
		p.unexpected(wanted)
	}
}

func (p *parser) attributes() []Attribute {
	attributes := make([]Attribute, 0, 16) // on the stack, so that the tree's copy is the only allocation
	p.accept(tokComma)
	for p.tok.kind != tokCloseBrace && p.tok.kind != tokSemicolon {
		if kind := p.tok.kind; kind != tokName && kind != Times && (!kind.isKeyword() || kind == tokBoolean) {
			p.unexpected("an attribute's name")
		}
		attribute := Attribute{Pos: p.pos()}
		attribute.Name = p.advance().text
		if attribute.Adds = attribute.Name != "*" && p.accept(tokPlusArrow); !attribute.Adds {
			p.expect(tokArrow)
		}
		attribute.Value = p.expression()
		attributes = append(attributes, attribute)
		if !p.accept(tokComma) {
			break
		}
	}
	return append([]Attribute(nil), attributes...)
}

func (p *parser) collector(left Node, exported bool) Node {
	name, ok := left.(*TypeName)
	if !ok {
		refuse(left.Position(), "a collector starts with a capitalised resource type, such as File")
	}
	collector, closing := &Collector{Pos: name.Pos, Type: name.Value, Exported: exported}, tokCloseCollect
	if exported {
		closing = tokCloseExported
	}
	if p.tok.kind != closing {
		collector.Query = p.expression()
	}
	p.expect(closing)
	if p.accept(tokOpenBrace) {
		collector.Attributes = p.attributes()
		p.closeAttributes("',' or '}'")
	}
	return collector
}
