package eval

import (
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

// A question is something that a compile asked of the cluster, with the answer that it got.
type question interface {
	hasChanged(cluster graph.Cluster) bool
}

// Stale reports whether any export query or taut::nodes call would now give another result.
func (r *Result) Stale(cluster graph.Cluster) bool {
	return slices.ContainsFunc(r.questions, func(q question) bool { return q.hasChanged(cluster) })
}

// Matches lists, for each export query that the compile got to, the other nodes' exports that it found.
func (r *Result) Matches() [][]*graph.Resource {
	var matches [][]*graph.Resource
	for _, asked := range r.questions {
		if q, ok := asked.(*exportQuestion); ok {
			matches = append(matches, q.answer)
		}
	}
	return matches
}

type exportQuestion struct {
	typeName, self string
	query          *query
	answered       bool
	answer         []*graph.Resource
}

func (q *exportQuestion) ask(cluster graph.Cluster) ([]*graph.Resource, error) {
	if cluster == nil {
		return nil, nil
	}
	exports, err := cluster.Exports(q.typeName, q.query.environments())
	var matches []*graph.Resource
	for _, export := range exports {
		if export.Origin.Node != q.self && q.query.matches(subject{remote: export, origin: export.Origin}) {
			matches = append(matches, export)
		}
	}
	return matches, err
}

func (q *exportQuestion) hasChanged(cluster graph.Cluster) bool {
	answer, err := q.ask(cluster)
	return err == nil && (!q.answered || !slices.EqualFunc(answer, q.answer, graph.SameExport))
}

type nodesQuestion struct {
	class, environment, self string
	pos                      syntax.Pos
	// countsSelf is whether this node was taken to match. The answer holds only the others.
	countsSelf bool
	answered   bool
	answer     []string
}

func (q *nodesQuestion) namesEnvironment() bool { return q.environment != "" && q.environment != "*" }

func (q *nodesQuestion) selects(node graph.Node) bool {
	inEnvironment := !q.namesEnvironment() || strings.EqualFold(node.Environment, q.environment)
	return inEnvironment && (q.class == "" || slices.Contains(node.Classes, q.class))
}

func (p *pass) self(classes []string) graph.Node {
	return graph.Node{Name: p.Node.Name, Environment: p.Environment.Name, Classes: classes}
}

// misjudgedSelf finds a taut::nodes call whose answer about this node the rest of the pass proved wrong.
func (p *pass) misjudgedSelf() *nodesQuestion {
	for _, asked := range p.questions {
		if q, ok := asked.(*nodesQuestion); ok && q.answered && q.countsSelf != q.selects(p.self(p.classes)) {
			return q
		}
	}
	return nil
}

// candidates asks for no more than it must, since this node may not be allowed to read every environment.
func (q *nodesQuestion) candidates(cluster graph.Cluster) ([]graph.Node, error) {
	if q.namesEnvironment() {
		return cluster.Nodes([]string{strings.ToLower(q.environment)})
	}
	return cluster.Nodes(nil)
}

func (q *nodesQuestion) ask(cluster graph.Cluster) ([]string, error) {
	if cluster == nil {
		return nil, nil
	}
	nodes, err := q.candidates(cluster)
	var names []string
	for _, node := range nodes {
		if node.Name != q.self && q.selects(node) {
			names = append(names, node.Name)
		}
	}
	slices.Sort(names)
	return names, err
}

func (q *nodesQuestion) hasChanged(cluster graph.Cluster) bool {
	answer, err := q.ask(cluster)
	return err == nil && (!q.answered || !slices.Equal(answer, q.answer))
}

func clusterNodes(at *site, c *call.Call) value.Value {
	q := &nodesQuestion{self: at.Node.Name, pos: at.pos}
	for key, v := range c.Hash(0).All() {
		switch name := value.ToString(key); {
		case name != "class" && name != "environment":
			at.fail(at.pos, "taut::nodes() selects by 'class' and 'environment', not by '%s'", name)
		case value.KindOf(v) != "String" || v == value.String(""):
			at.fail(at.pos, "taut::nodes() needs a name for '%s', not %s", name, value.Describe(v))
		case name == "class":
			q.class = normalName(value.ToString(v))
		default:
			q.environment = value.ToString(v)
		}
	}
	at.collects, at.questions = true, append(at.questions, q)
	var err error
	if q.answer, err = q.ask(at.Cluster); err != nil {
		at.hopeless = true
		at.fail(at.pos, "cannot list the nodes: %w", err)
	}
	q.answered = true
	q.countsSelf = q.selects(at.self(at.classes)) || q.selects(at.self(at.expectedClasses))
	if q.countsSelf {
		return value.Strings(slices.Sorted(slices.Values(append(slices.Clone(q.answer), q.self))))
	}
	return value.Strings(q.answer)
}
