package syntax

import (
	"regexp"
	"slices"
	"strings"
)

// maxTreeDepth bounds what the parser reads in a loop but later stages walk by recursion: chains of
// operators, method calls and elsifs.
const maxTreeDepth = 20_000

// A checker refuses what the grammar allows but the language does not.
type checker struct {
	file  *File
	depth int
	// inDefault is set within a parameter's default, where nothing may be assigned.
	inDefault bool
}

// A place says which definitions a block may hold.
type place int

const (
	nested place = iota
	inClass
	topLevel
)

func check(file *File) {
	c := &checker{file: file}
	c.namedParameters(file.Parameters, false)
	c.block(file.Body, topLevel)
}

func (c *checker) block(body []Node, where place) {
	for i, statement := range body {
		if i < len(body)-1 && hasNoEffect(statement) {
			refuseUnused(statement)
		}
		if !c.definition(statement, where) {
			c.node(statement)
		}
	}
}

func refuseUnused(statement Node) {
	refuse(statement.Position(), "this value is never used, so it has no effect; look for a missing operator, comma or parenthesis")
}

func hasNoEffect(node Node) bool {
	switch node := node.(type) {
	case *Undef, *Default, *Boolean, *Integer, *Float, *String, *Name, *TypeName, *Regexp, *Variable,
		*Interpolation, *Heredoc, *Array, *Hash, *Index, *Unary, *Selector:
		return true
	case *Binary:
		return node.Op != Match && node.Op != NotMatch
	case *Group:
		return hasNoEffect(node.Inner)
	case *If:
		for hasNoEffect(node.Test) && haveNoEffect(node.Then) {
			if len(node.Else) != 1 {
				return haveNoEffect(node.Else)
			}
			next, chained := node.Else[0].(*If)
			if !chained {
				return hasNoEffect(node.Else[0])
			}
			node = next
		}
	case *Case:
		return hasNoEffect(node.Test) && !slices.ContainsFunc(node.Options, func(option Option) bool {
			return !haveNoEffect(option.Patterns) || !haveNoEffect(option.Body)
		})
	}
	return false
}

func haveNoEffect(nodes []Node) bool {
	return !slices.ContainsFunc(nodes, func(node Node) bool { return !hasNoEffect(node) })
}

// values checks nodes whose results are used.
func (c *checker) values(nodes ...Node) {
	for _, node := range nodes {
		if group, ok := node.(*Group); ok {
			c.values(group.Inner)
			continue
		}
		if _, collects := node.(*Collector); collects {
			refuse(node.Position(), "a collector has no value; it can only stand alone or beside a chaining arrow")
		}
		c.node(node)
	}
}

func (c *checker) nodes(nodes []Node) {
	for _, node := range nodes {
		c.node(node)
	}
}

func (c *checker) node(node Node) {
	if c.depth++; c.depth > maxTreeDepth && node != nil {
		refuse(node.Position(), "this chain of operations nests deeper than the limit of %d; split it", maxTreeDepth)
	}
	switch node := node.(type) {
	case *Variable:
		checkVariable(node)
	case *Interpolation:
		c.nodes(node.Parts)
	case *Heredoc:
		c.node(node.Text)
		if text, fixed := node.Text.(*String); fixed {
			if err := CheckEmbedded(node.Syntax, text.Value); err != nil {
				refuse(text.Pos, "%w", err)
			}
		}
	case *Array:
		c.values(node.Items...)
	case *Hash:
		for _, entry := range node.Entries {
			c.values(entry.Key, entry.Value)
		}
		c.hashKeys(node)
	case *Group:
		c.node(node.Inner)
	case *Unary:
		c.values(node.Operand)
	case *Binary:
		c.values(node.Left, node.Right)
	case *Assignment:
		c.assignment(node)
	case *Index:
		c.node(node.Target)
		c.nodes(node.Keys)
	case *Call:
		c.call(node)
	case *Print:
		c.node(node.Value)
	case *If, *Case, *Selector:
		c.conditional(node)
	default:
		c.resource(node)
		c.definition(node, nested)
	}
	c.depth--
}

var variableName = regexp.MustCompile(`^(?:(?:::)?(?:[a-z]\w*::)*[a-z_]\w*|0|[1-9][0-9]*)$`)

func checkVariable(variable *Variable) {
	name := variable.Name
	isPlain := name != "" && isLower(name[0]) && !strings.ContainsAny(name, ":-")
	if !isPlain && !variableName.MatchString(name) {
		refuse(variable.Pos, "$%s is not a valid variable; a name starts with a lower-case letter or _", name)
	}
}

func (c *checker) assignment(assignment *Assignment) {
	if c.inDefault {
		refuse(assignment.Pos, "a parameter's default cannot assign a variable")
	}
	checkTarget(assignment.Target)
	c.values(assignment.Value)
}

func checkTarget(target Node) {
	switch target := target.(type) {
	case *Variable:
		checkVariable(target)
		if isDigit(target.Name[0]) {
			refuse(target.Pos, "$%s is set by matching, and cannot be assigned", target.Name)
		}
		if strings.Contains(target.Name, "::") {
			refuse(target.Pos, "$%s belongs to another scope, and cannot be assigned from here", target.Name)
		}
	case *Array:
		for _, item := range target.Items {
			checkTarget(item)
		}
	case *Index:
		refuse(target.Pos, "an array or hash cannot be changed; build a new one with +")
	default:
		refuse(target.Position(), "only a variable or an array of variables can be assigned")
	}
}

func (c *checker) call(call *Call) {
	callee := call.Callee
	if index, ok := callee.(*Index); ok {
		c.node(index)
		if _, ok := index.Target.(*TypeName); ok {
			callee = index.Target
		}
	}
	switch callee.(type) {
	case *Name, *TypeName:
	default:
		refuse(callee.Position(), "only a function's name or a type can be called; look for a missing comma or operator before '('")
	}
	c.nodes(call.Arguments)
	if call.Lambda != nil {
		for i, parameter := range call.Lambda.Parameters {
			if parameter.TakesRest && i < len(call.Lambda.Parameters)-1 {
				refuse(parameter.Pos, "*$%s takes the remaining arguments, so it must come last", parameter.Name)
			}
		}
		c.lambda(call.Lambda)
	}
}

func (c *checker) conditional(node Node) {
	hasDefault := false
	pattern := func(pattern Node) {
		if _, isDefault := pattern.(*Default); isDefault {
			if hasDefault {
				refuse(pattern.Position(), "there is already a default option")
			}
			hasDefault = true
		}
		c.values(pattern)
	}
	switch node := node.(type) {
	case *If:
		c.values(node.Test)
		c.block(node.Then, nested)
		c.block(node.Else, nested)
	case *Case:
		c.values(node.Test)
		for _, option := range node.Options {
			for _, candidate := range option.Patterns {
				pattern(candidate)
			}
			c.block(option.Body, nested)
		}
	case *Selector:
		c.values(node.Test)
		for _, option := range node.Options {
			pattern(option.Key)
			c.node(option.Value)
		}
	}
}

func (c *checker) resource(node Node) {
	switch node := node.(type) {
	case *Chain:
		c.node(node.Left)
		c.node(node.Right)
	case *Resource:
		c.node(node.Type)
		for _, body := range node.Bodies {
			c.node(body.Title)
			c.attributes(body.Attributes, false)
			checkOneUnfold(body.Attributes)
		}
	case *Defaults:
		c.node(node.Type)
		c.attributes(node.Attributes, false)
	case *Override:
		c.node(node.Target)
		c.attributes(node.Attributes, true)
	case *Collector:
		c.node(node.Query)
		checkQuery(node.Query)
		c.attributes(node.Attributes, true)
	}
}

func (c *checker) attributes(attributes []Attribute, mayAdd bool) {
	for _, attribute := range attributes {
		if attribute.Adds && !mayAdd {
			refuse(attribute.Pos, "+> works only in an override or a collector; use => here")
		}
		c.values(attribute.Value)
	}
}

func checkOneUnfold(attributes []Attribute) {
	unfolds := false
	for _, attribute := range attributes {
		if attribute.Name != "*" {
			continue
		}
		if unfolds {
			refuse(attribute.Pos, "* => may be used once in a body; join the hashes with +")
		}
		unfolds = true
	}
}

func checkQuery(query Node) {
	switch query := query.(type) {
	case nil:
		return
	case *Group:
		checkQuery(query.Inner)
		return
	case *Variable, *Name, *String, *Integer, *Float, *Boolean:
		return
	case *Binary:
		switch query.Op {
		case And, Or:
			checkQuery(query.Left)
			checkQuery(query.Right)
			return
		case Equal, NotEqual:
			return
		}
	}
	refuse(query.Position(), "a collector's query can only use ==, !=, and, or and parentheses")
}
