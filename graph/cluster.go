package graph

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
	// Nodes lists the nodes by name.
	Nodes() ([]Node, error)
}

// A NodeNarrower is a Cluster that can list the nodes of some environments without reading the others,
// which a broker's policy may forbid. The names are in lower case; more nodes may be returned.
type NodeNarrower interface {
	NodesIn(environments []string) ([]Node, error)
}
