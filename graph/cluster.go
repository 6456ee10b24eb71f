package graph

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Origin is the node that exported a resource.
type Origin struct {
	Node string `json:"node"`
	// Environment is empty for an imported record that did not give one.
	Environment string `json:"environment,omitempty"`
}

// A Node is a member of the cluster, as taut::nodes sees it.
type Node struct {
	Name        string
	Environment string
	Classes     []string
}

// A Cluster is an unchanging snapshot of what the nodes have published. The same Resource pointer
// is returned for as long as the record that holds it is unchanged.
type Cluster interface {
	// Exports lists the exports of one type, such as "Haproxy::Balancermember", by node name and then
	// in the order of declaration. Each has its Origin. A non-nil environments says that the caller
	// needs only those, and records of unknown environment; more may be returned.
	Exports(typeName string, environments []string) ([]*Resource, error)
	// Nodes lists the nodes by name. A non-nil environments, in lower case, says that the caller needs only
	// those, which may be all that a broker's policy lets it read; more may be returned.
	Nodes(environments []string) ([]Node, error)
}

// SameExport reports whether two exports come from the same node and are alike in everything.
func SameExport(a, b *Resource) bool {
	return a == b || a.Ref == b.Ref && *a.Origin == *b.Origin && slices.Equal(a.Tags, b.Tags) &&
		a.Params.EqualButForTags(b.Params) && Equal(a.Params.Get("tag"), b.Params.Get("tag"))
}

// EqualButForTags is what makes several nodes' exports of one title a single resource.
func (p Params) EqualButForTags(other Params) bool {
	differs := func(param Param) bool { return param.Name != "tag" && !Equal(p.Get(param.Name), other.Get(param.Name)) }
	return !slices.ContainsFunc(p, differs) && !slices.ContainsFunc(other, differs)
}

// Exporters names the first few of the nodes that some exports come from, with their environments.
func Exporters(exports []*Resource) string {
	const longest = 5
	var names []string
	for _, export := range exports[:min(longest, len(exports))] {
		names = append(names, fmt.Sprintf("%s (environment %s)", export.Origin.Node, cmp.Or(export.Origin.Environment, "unknown")))
	}
	if len(exports) > longest {
		names = append(names, fmt.Sprintf("%d more nodes", len(exports)-longest))
	}
	return strings.Join(names, ", ")
}
