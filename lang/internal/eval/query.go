package eval

import (
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

// A query is a collector's test, with its values known. A nil query matches everything.
type query struct {
	op          syntax.Kind
	left, right *query // for And and Or
	attribute   string
	wanted      value.Value
	texts       []string // wanted as tags or names, in lower case
}

const (
	environmentTest = "catalog_environment"
	certnameTest    = "catalog_certname"
	environmentTag  = "env_"
)

func (s *scope) query(node syntax.Node) *query {
	if node == nil {
		return nil
	}
	test, ok := ungrouped(node).(*syntax.Binary)
	if !ok {
		s.fail(node.Position(), "a query compares an attribute with == or !=")
	}
	if test.Op == syntax.And || test.Op == syntax.Or {
		return &query{op: test.Op, left: s.query(test.Left), right: s.query(test.Right)}
	}
	q := &query{op: test.Op, attribute: value.ToString(s.operand(test.Left)), wanted: s.operand(test.Right)}
	for _, v := range asArray(q.wanted) {
		switch v.(type) {
		case value.Int, value.Float:
			if q.attribute == "tag" && q.op == syntax.Equal {
				s.fail(test.Right.Position(), "a tag is a string; put the number in quotes")
			}
		}
		q.texts = append(q.texts, strings.ToLower(value.ToString(v)))
	}
	return q
}

func (s *scope) operand(node syntax.Node) value.Value {
	switch ungrouped(node).(type) {
	case *syntax.Name, *syntax.String, *syntax.Interpolation, *syntax.Variable, *syntax.Index,
		*syntax.Integer, *syntax.Float, *syntax.Boolean, *syntax.Undef:
	default:
		s.fail(node.Position(), "a query cannot compute a value; assign it to a variable first")
	}
	return s.eval(node)
}

// A subject is what a query looks at: a resource of this compile, or another node's export.
type subject struct {
	local  *resource
	remote *graph.Resource
	// origin is set for a query on exports.
	origin *graph.Origin
}

func (p *pass) subjectFor(r *resource, asExport bool) subject {
	if asExport {
		return subject{local: r, origin: &p.origin}
	}
	return subject{local: r}
}

func (s subject) get(name string) value.Value {
	switch {
	case s.local != nil:
		return s.local.get(name)
	case name == "title":
		return value.String(s.remote.Ref.Title)
	}
	return value.FromGraph(s.remote.Params.Get(name))
}

func (s subject) isTagged(tag string) bool {
	if s.origin != nil {
		if environment, ok := strings.CutPrefix(tag, environmentTag); ok && environment != "" && s.isIn(environment, true) {
			return true
		}
	}
	if s.local != nil {
		return s.local.isTagged(tag)
	}
	return carriesTag(s.remote, tag)
}

// carriesTag ignores case, since an imported record keeps its tags as they were written.
func carriesTag(export *graph.Resource, tag string) bool {
	return slices.ContainsFunc(export.Tags, func(own string) bool { return strings.EqualFold(own, tag) })
}

// isIn tests the exporter's environment. Where that is unknown, the export's own env_ tags tell; with
// none of those either, the answer is ifUnknown.
func (s subject) isIn(environment string, ifUnknown bool) bool {
	if s.origin.Environment != "" {
		return strings.EqualFold(s.origin.Environment, environment)
	}
	for _, tag := range s.remote.Tags {
		if own, ok := strings.CutPrefix(strings.ToLower(tag), environmentTag); ok {
			if own == environment {
				return true
			}
			ifUnknown = false
		}
	}
	return ifUnknown
}

func (q *query) matches(s subject) bool {
	switch {
	case q == nil:
		return true
	case q.op == syntax.And:
		return q.left.matches(s) && q.right.matches(s)
	case q.op == syntax.Or:
		return q.left.matches(s) || q.right.matches(s)
	}
	equals := q.op == syntax.Equal
	anyText := func(test func(text string) bool) bool { return slices.ContainsFunc(q.texts, test) }
	switch {
	case q.attribute == environmentTest && s.origin != nil:
		return anyText(func(text string) bool { return text == "*" || s.isIn(text, equals) }) == equals
	case q.attribute == certnameTest && s.origin != nil:
		return anyText(func(text string) bool { return text == "*" || strings.EqualFold(text, s.origin.Node) }) == equals
	case q.attribute == "tag" && equals:
		return anyText(s.isTagged)
	case q.attribute == "tag" && s.origin != nil && anyText(s.excludedByTag):
		return false
	}
	actual := s.get(q.attribute)
	if s.remote != nil {
		return equalInPuppetDB(actual, q.wanted) == equals
	}
	if items, ok := actual.(value.Array); ok && equals {
		return slices.ContainsFunc(items, func(item value.Value) bool { return value.Equal(item, q.wanted) })
	}
	return value.Equal(actual, q.wanted) == equals
}

// excludedByTag answers tag != for an export. On its own resources Puppet compares only the tag
// attribute; PuppetDB looks at every tag.
func (s subject) excludedByTag(tag string) bool {
	if environment, ok := strings.CutPrefix(tag, environmentTag); ok && s.isIn(environment, false) {
		return true
	}
	return s.remote != nil && carriesTag(s.remote, tag)
}

// equalInPuppetDB compares another node's value as PuppetDB does, by its JSON. So case matters, an array
// is not searched, 1 differs from 1.0, a reference is a string, and nothing equals undef.
func equalInPuppetDB(actual, wanted value.Value) bool {
	if ref, ok := value.AsRef(wanted); ok {
		wanted = value.String(ref.String())
	}
	return actual != nil && value.Same(actual, wanted)
}

// tests reports whether any part of the query looks at an attribute.
func (q *query) tests(attribute string) bool {
	return q != nil && (q.attribute == attribute || q.left.tests(attribute) || q.right.tests(attribute))
}

// onlyTitle returns the title that every match must have, if there is one.
func (q *query) onlyTitle() (string, bool) {
	switch {
	case q == nil:
		return "", false
	case q.op == syntax.And:
		if title, ok := q.left.onlyTitle(); ok {
			return title, true
		}
		return q.right.onlyTitle()
	}
	title, ok := q.wanted.(value.String)
	return string(title), ok && q.op == syntax.Equal && q.attribute == "title"
}

// environments lists the only ones that can hold a match, or is nil if any can. A test for an env_
// tag narrows nothing, since a node in any environment may set that tag itself.
func (q *query) environments() []string {
	switch {
	case q == nil:
		return nil
	case q.op == syntax.And:
		if left := q.left.environments(); left != nil {
			return left
		}
		return q.right.environments()
	case q.op == syntax.Or:
		left, right := q.left.environments(), q.right.environments()
		if left == nil || right == nil {
			return nil
		}
		return slices.Compact(slices.Sorted(slices.Values(slices.Concat(left, right))))
	case q.op == syntax.Equal && q.attribute == environmentTest && !slices.Contains(q.texts, "*"):
		return q.texts
	}
	return nil
}
