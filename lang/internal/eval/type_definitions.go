package eval

import (
	"path/filepath"
	"strings"

	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

// A type statement declares an alias, an Object type or a TypeSet. Each is defined when it is first
// named, and is registered before its definition is read, which can then refer to it.

// declaredType returns nil if no type statement has the name, which is in lower case.
func (p *pass) declaredType(name string, pos syntax.Pos) value.Type {
	if known := p.aliases[name]; known != nil {
		return known
	}
	p.loadTypeStatement(name, pos)
	node := p.aliasNodes[name]
	if node == nil || p.aliases[name] != nil { // its set may have defined it just now
		return p.aliases[name]
	}
	err := p.try(func() {
		p.within("the type "+node.Name, pos, func() { p.defineType(name, node) })
	})
	if err != nil {
		// Types that were made meanwhile may hold the unfinished one.
		clear(p.aliases)
		clear(p.types)
		clear(p.constantTypes)
		p.check(pos, err)
	}
	return p.aliases[name]
}

// loadTypeStatement looks in the type's own file, and then for a TypeSet of a name above it.
func (p *pass) loadTypeStatement(name string, pos syntax.Pos) {
	for statement := name; p.aliasNodes[name] == nil; {
		if p.aliasNodes[statement] == nil {
			p.autoload("types", statement, pos)
		}
		if p.aliasNodes[statement] == nil {
			p.autoloadModuleTypeSet(statement, pos)
		}
		if node := p.aliasNodes[statement]; statement != name && node != nil && definitionOf("TypeSet", node.Type) != nil {
			p.declaredType(statement, pos)
		}
		outer, _, isQualified := cutLastName(statement)
		if !isQualified {
			return
		}
		statement = outer
	}
}

func cutLastName(name string) (outer, last string, isQualified bool) {
	cut := strings.LastIndex(name, "::")
	if cut < 0 {
		return "", name, false
	}
	return name[:cut], name[cut+len("::"):], true
}

// autoloadModuleTypeSet reads the TypeSet that has a module's own name, if there is one.
func (p *pass) autoloadModuleTypeSet(name string, pos syntax.Pos) {
	module := p.Environment.Module(name)
	if module == nil {
		return
	}
	path := filepath.Join(module.Dir, "types", "init_typeset.pp")
	if p.loadedPaths[path] || !p.Files.IsFile(path) {
		return
	}
	file := p.readManifest(path, pos)
	var node *syntax.TypeAlias
	if len(file.Body) == 1 {
		node, _ = file.Body[0].(*syntax.TypeAlias)
	}
	if node == nil || !strings.EqualFold(node.Name, name) || definitionOf("TypeSet", node.Type) == nil {
		p.fail(pos, "%s must hold one statement, which defines a TypeSet with the name of the module", path)
	}
	p.loadedPaths[path] = true
	p.register(file, name)
}

// definitionOf returns what stands between the brackets of Object[...] or TypeSet[...], or nil for any other expression.
func definitionOf(kind string, node syntax.Node) syntax.Node {
	if index, ok := node.(*syntax.Index); ok && len(index.Keys) == 1 {
		if name, ok := index.Target.(*syntax.TypeName); ok && name.Value == kind {
			return index.Keys[0]
		}
	}
	return nil
}

func (p *pass) defineType(name string, node *syntax.TypeAlias) {
	reader := typeReader{pass: p}
	outer, last, _ := cutLastName(name)
	if set, ok := p.aliases[outer].(*value.TypeSet); ok && set.Has(last) {
		reader.set = set
	}
	if definition := definitionOf("Object", node.Type); definition != nil {
		object := value.DeclareObject(node.Name)
		p.aliases[name] = object
		p.check(node.Pos, object.Define(reader.read(definition)))
		return
	}
	if definition, ok := definitionOf("TypeSet", node.Type).(*syntax.Hash); ok {
		reader.defineSet(name, node, definition)
		return
	}
	alias := value.NewAlias(node.Name)
	p.aliases[name] = alias
	p.check(node.Pos, alias.Resolve(reader.readType(node.Type)))
}

// defineSet gives each of the set's types a statement of its own, under its full name.
func (r typeReader) defineSet(name string, node *syntax.TypeAlias, definition *syntax.Hash) {
	set := value.DeclareTypeSet(node.Name)
	r.aliases[name] = set
	fields := value.NewHash(len(definition.Entries))
	var members []*syntax.TypeAlias
	for _, entry := range definition.Entries {
		key := r.read(entry.Key)
		byName, isHash := entry.Value.(*syntax.Hash)
		if !isHash || key != value.String("types") && key != value.String("references") {
			fields.Set(key, r.read(entry.Value))
			continue
		}
		group := value.NewHash(len(byName.Entries))
		fields.Set(key, group)
		for _, member := range byName.Entries {
			localName := r.readLocalName(member.Key)
			if key == value.String("references") {
				group.Set(localName, r.read(member.Value))
				continue
			}
			group.Set(localName, value.Any) // until Fill
			members = append(members, &syntax.TypeAlias{
				Pos: member.Key.Position(), Name: node.Name + "::" + value.ToString(localName), Type: memberDefinition(member.Value),
			})
		}
	}
	r.check(node.Pos, set.Define(fields))
	for _, member := range members {
		fullName := strings.ToLower(member.Name)
		if first := r.aliasNodes[fullName]; first != nil && first.Pos != member.Pos {
			r.fail(member.Pos, "the type %s is already defined at %s", member.Name, first.Pos)
		}
		r.aliasNodes[fullName] = member
	}
	r.check(node.Pos, set.BindReferences(func(other string) value.Type { return r.findType(other, node.Pos) }))
	for _, member := range members {
		_, localName, _ := cutLastName(member.Name)
		set.Fill(localName, r.declaredType(strings.ToLower(member.Name), member.Pos))
	}
}

// readLocalName reads the name that a set gives to a type or to another set. It needs no quotes.
func (r typeReader) readLocalName(node syntax.Node) value.Value {
	if name, ok := node.(*syntax.TypeName); ok {
		return value.String(name.Value)
	}
	return r.read(node)
}

// memberDefinition spells out the short forms of an Object type within a set: a hash, and Parent { ... }.
func memberDefinition(node syntax.Node) syntax.Node {
	pos := node.Position()
	kind := &syntax.TypeName{Pos: pos, Value: "Object"}
	switch node := node.(type) {
	case *syntax.Hash:
		return &syntax.Index{Pos: pos, Target: kind, Keys: []syntax.Node{node}}
	case *syntax.Defaults:
		definition := &syntax.Hash{Pos: pos}
		add := func(key string, v syntax.Node) {
			definition.Entries = append(definition.Entries, syntax.Pair{Key: &syntax.String{Pos: pos, Value: key}, Value: v})
		}
		if parent, ok := node.Type.(*syntax.TypeName); !ok || parent.Value != "Object" && parent.Value != "TypeSet" {
			add("parent", node.Type)
		}
		for _, attribute := range node.Attributes {
			add(attribute.Name, attribute.Value)
		}
		return memberDefinition(definition)
	}
	return node
}
