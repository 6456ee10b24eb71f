package eval

import (
	"strings"

	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

func (s *scope) block(body []syntax.Node) (last value.Value) {
	for _, statement := range body {
		last = s.eval(statement)
	}
	return last
}

func (s *scope) eval(node syntax.Node) value.Value {
	switch node := node.(type) {
	case *syntax.String:
		return value.String(node.Value)
	case *syntax.Name:
		return value.String(node.Value)
	case *syntax.Variable:
		return s.variable(node)
	case *syntax.Integer:
		return value.Int(node.Value)
	case *syntax.Float:
		return value.Float(node.Value)
	case *syntax.Boolean:
		return value.Bool(node.Value)
	case *syntax.Default:
		return value.Default{}
	case *syntax.Undef, *syntax.Definition, *syntax.NodeDefinition, *syntax.Function, *syntax.TypeAlias:
		return nil
	}
	if s.nesting++; s.nesting > maxNesting {
		s.exceed(node.Position(), "expressions and calls together nest deeper than the limit of %d levels", maxNesting)
	}
	s.step(node.Position())
	outer := s.evaluating
	s.evaluating = node
	changes := len(s.changes)
	v := s.compound(node)
	if len(s.changes) > changes {
		v = s.caughtUp(v, changes)
	}
	s.evaluating = outer
	s.nesting--
	return v
}

func (s *scope) compound(node syntax.Node) value.Value {
	switch node := node.(type) {
	case *syntax.TypeName:
		return s.namedType(node.Value, node.Pos)
	case *syntax.Regexp:
		re, err := value.NewRegexp(node.Source)
		s.check(node.Pos, err)
		return re
	case *syntax.Interpolation:
		return s.interpolate(node)
	case *syntax.Heredoc:
		return s.heredoc(node)
	case *syntax.Array:
		return s.bounded(s.list(node.Items), node.Pos)
	case *syntax.Hash:
		return s.bounded(s.hash(node), node.Pos)
	case *syntax.Group:
		return s.eval(node.Inner)
	case *syntax.Unary:
		return s.unary(node)
	case *syntax.Binary:
		return s.binary(node)
	case *syntax.Assignment:
		v := s.eval(node.Value)
		s.destructure(node.Target, v, node.Pos)
		return v
	case *syntax.Index:
		v := s.index(node)
		if _, isType := v.(value.Type); isType {
			return s.bounded(v, node.Pos)
		}
		return v
	case *syntax.Call:
		return s.callExpression(node)
	case *syntax.Print:
		s.print(s.eval(node.Value), node.Pos)
		return nil
	case *syntax.If, *syntax.Case, *syntax.Selector:
		// What a conditional matches is forgotten at its end.
		f, captures := s.frame, s.frame.captures
		v := s.conditional(node)
		f.captures = captures
		return v
	case *syntax.Resource:
		return s.declaration(node)
	case *syntax.Defaults:
		return s.setDefaults(node)
	case *syntax.Override:
		return s.overrideExpression(node)
	case *syntax.Collector:
		return s.collect(node)
	}
	return s.chainExpression(node.(*syntax.Chain))
}

func (s *scope) interpolate(node *syntax.Interpolation) value.Value {
	parts, size := make([]string, 0, 8), 0
	for _, part := range node.Parts {
		var text string
		if literal, ok := part.(*syntax.String); ok {
			text = literal.Value
		} else {
			text = value.ToString(s.eval(part))
		}
		if parts, size = append(parts, text), size+len(text); size > value.MaxLength {
			s.exceed(node.Pos, "%w", value.ErrTooLong)
		}
	}
	value.ReserveText(size)
	s.spend(size, node.Pos)
	return value.String(strings.Join(parts, ""))
}

func (s *scope) heredoc(node *syntax.Heredoc) value.Value {
	text := s.eval(node.Text)
	if _, checked := node.Text.(*syntax.String); !checked {
		s.check(node.Text.Position(), syntax.CheckEmbedded(node.Syntax, value.ToString(text)))
	}
	return text
}

func ungrouped(node syntax.Node) syntax.Node {
	for {
		group, ok := node.(*syntax.Group)
		if !ok {
			return node
		}
		node = group.Inner
	}
}

func isSplat(node syntax.Node) bool {
	unary, ok := ungrouped(node).(*syntax.Unary)
	return ok && unary.Op == syntax.Times
}

// list evaluates items or arguments, unfolding those marked with *.
func (s *scope) list(nodes []syntax.Node) value.Array {
	changes := len(s.changes)
	items := make(value.Array, 0, max(len(nodes), 1)) // Even an empty array needs a call.Identity.
	for _, node := range nodes {
		if v := s.eval(node); isSplat(node) {
			value.ReserveItems(len(items) + len(v.(value.Array)))
			items = append(items, v.(value.Array)...)
		} else {
			items = append(items, v)
		}
	}
	if len(s.changes) > changes {
		return s.caughtUp(items, changes).(value.Array)
	}
	return items
}

func (s *scope) hash(node *syntax.Hash) *value.Hash {
	hash := value.NewHash(len(node.Entries))
	for _, entry := range node.Entries {
		hash.Set(s.eval(entry.Key), s.eval(entry.Value))
	}
	return hash
}

func (s *scope) unary(node *syntax.Unary) value.Value {
	operand := s.eval(node.Operand)
	switch node.Op {
	case syntax.Not:
		return value.Bool(!value.Truthy(operand))
	case syntax.Times:
		return value.Splat(operand)
	}
	negated, err := value.Negate(operand)
	s.check(node.Pos, err)
	s.reportCoercion(operand, node)
	return negated
}

func (s *scope) binary(node *syntax.Binary) value.Value {
	left := s.eval(node.Left)
	switch node.Op {
	case syntax.And:
		return value.Bool(value.Truthy(left) && value.Truthy(s.eval(node.Right)))
	case syntax.Or:
		return value.Bool(value.Truthy(left) || value.Truthy(s.eval(node.Right)))
	}
	right := s.eval(node.Right)
	switch node.Op {
	case syntax.Equal, syntax.NotEqual:
		return value.Bool(value.Equal(left, right) == (node.Op == syntax.Equal))
	case syntax.Less, syntax.LessEqual, syntax.Greater, syntax.GreaterEqual:
		holds, err := value.Compare(node.Op.String(), left, right)
		s.check(node.Pos, err)
		return value.Bool(holds)
	case syntax.Match, syntax.NotMatch:
		suspect := node.Left
		if _, isText := left.(value.String); isText {
			suspect = node.Right
		}
		return value.Bool(s.matches(value.Match, left, right, suspect.Position()) == (node.Op == syntax.Match))
	case syntax.In:
		return value.Bool(s.matches(value.In, left, right, node.Pos))
	}
	result, err := value.Arithmetic(node.Op.String(), left, right)
	if err != nil {
		suspect := node.Right
		if _, unfit := value.Arithmetic(node.Op.String(), left, value.Int(1)); unfit != nil {
			suspect = node.Left
		}
		s.check(suspect.Position(), err)
	}
	switch left.(type) {
	case value.Array, *value.Hash, value.URI:
	default:
		s.reportCoercion(left, node.Left)
		s.reportCoercion(right, node.Right)
	}
	if node.Op != syntax.Minus {
		s.ruler.Joined(result, left, right)
	}
	return s.bounded(result, node.Pos)
}

type matcher func(v, pattern value.Value) (bool, value.Array, error)

func (s *scope) matches(match matcher, v, pattern value.Value, pos syntax.Pos) bool {
	matched, captures, err := match(v, pattern)
	s.check(pos, err)
	if captures != nil {
		s.frame.captures = captures
	}
	return matched
}

func (s *scope) conditional(node syntax.Node) value.Value {
	switch node := node.(type) {
	case *syntax.If:
		if value.Truthy(s.eval(node.Test)) != node.Unless {
			return s.block(node.Then)
		}
		return s.block(node.Else)
	case *syntax.Case:
		test := s.eval(node.Test)
		var fallback []syntax.Node
		for _, option := range node.Options {
			for _, pattern := range option.Patterns {
				if isDefault(pattern) {
					fallback = option.Body
				} else if s.fits(test, pattern) {
					return s.block(option.Body)
				}
			}
		}
		return s.block(fallback)
	}
	return s.selection(node.(*syntax.Selector))
}

func (s *scope) selection(node *syntax.Selector) value.Value {
	test := s.eval(node.Test)
	var fallback syntax.Node
	for _, option := range node.Options {
		if isDefault(option.Key) {
			fallback = option.Value
		} else if s.fits(test, option.Key) {
			return s.eval(option.Value)
		}
	}
	if fallback == nil {
		s.fail(node.Pos, "no option of this selector matches %s; add one, or a default", value.Describe(test))
	}
	return s.eval(fallback)
}

func isDefault(node syntax.Node) bool {
	_, ok := ungrouped(node).(*syntax.Default)
	return ok
}

func (s *scope) fits(test value.Value, pattern syntax.Node) bool {
	candidates := value.Array{s.eval(pattern)}
	if isSplat(pattern) {
		candidates = candidates[0].(value.Array)
	}
	for _, candidate := range candidates {
		if s.matches(value.CaseMatch, test, candidate, pattern.Position()) {
			return true
		}
	}
	return false
}
