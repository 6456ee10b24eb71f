package graph

import "strconv"

// A Drawing is a DAG cut down to what a picture shows.
type Drawing struct {
	Nodes []DrawnNode `json:"nodes"`
	Edges []DrawnEdge `json:"edges"`
}

// A DrawnNode is a resource or a container.
type DrawnNode struct {
	// ID is safe to use as an identifier in any format.
	ID  string `json:"id"`
	Ref Ref    `json:"ref"`
	// Class is the ID of the nearest class that holds this node, if one does.
	Class     string `json:"class,omitempty"`
	Container bool   `json:"container,omitempty"`
	// Resources counts what a class holds, through defined types but not through other classes.
	Resources int `json:"resources,omitempty"`
	// State is that of a running daemon's resource or, for a container, the one most in need of attention
	// among all that it holds at any depth.
	State string `json:"state,omitempty"`
}

// A DrawnEdge joins two nodes by their IDs.
type DrawnEdge struct {
	From string   `json:"from"`
	To   string   `json:"to"`
	Kind EdgeKind `json:"kind"`
}

// EdgeKind says what an edge means.
type EdgeKind string

// From comes before To, refreshes it too, or holds it.
const (
	EdgeBefore   EdgeKind = "before"
	EdgeNotifies EdgeKind = "notifies"
	EdgeContains EdgeKind = "contains"
)

// DrawOptions say what to draw.
type DrawOptions struct {
	// ByClass folds each resource into its class.
	ByClass bool
	// States gives the state of each resource, and may be nil.
	States map[*Resource]string
	// Urgency lists the states, from the one most in need of attention.
	Urgency []string
}

// Draw lists a DAG's nodes in the order of application, and the edges between them. The main stage, and
// the empty classes that every catalog has, are left out unless something relates to them.
func Draw(dag *DAG, options DrawOptions) Drawing {
	d := drafter{DrawOptions: options, index: dag.Index, places: map[*Resource]int{}, drawn: map[[2]int]int{}}
	d.Nodes, d.Edges = []DrawnNode{}, []DrawnEdge{}
	related := map[*Resource]bool{}
	for _, dependency := range dag.Dependencies {
		related[dependency.Before], related[dependency.After] = true, true
	}
	for _, v := range dag.Vertices {
		r := v.Resource
		routine := r.Ref == Ref{"Stage", "main"} || !dag.Index.hasMembers[r] && (r.Ref == Ref{"Class", "main"} || r.Ref == Ref{"Class", "Settings"})
		if v.Role != End && (related[r] || !routine) {
			d.add(r, v.Role == Start)
		}
	}
	d.giveContainersStates()
	for _, dependency := range dag.Dependencies {
		kind := EdgeBefore
		if dependency.Refresh {
			kind = EdgeNotifies
		}
		d.join(dependency.Before, dependency.After, kind)
	}
	for _, edge := range dag.Index.Catalog.Edges {
		// A class's own resources are shown by their Class instead.
		container, member := dag.Index.Find(edge.Container), dag.Index.Find(edge.Member)
		if container != nil && (container.Ref.Type != "Class" || member.Ref.Type == "Class") {
			d.join(container, member, EdgeContains)
		}
	}
	return d.Drawing
}

type drafter struct {
	Drawing
	DrawOptions
	index *Index
	// places gives the node that stands for each resource, and drawn the edge between two nodes.
	places map[*Resource]int
	drawn  map[[2]int]int
}

func (d *drafter) add(r *Resource, isContainer bool) {
	class, inClass := d.places[d.classOf(r)]
	if inClass && !isContainer {
		d.Nodes[class].Resources++
	}
	if d.ByClass && inClass && r.Ref.Type != "Class" && r.Ref.Type != "Stage" {
		d.places[r] = class
		return
	}
	node := DrawnNode{ID: "n" + strconv.Itoa(len(d.Nodes)), Ref: r.Ref, Container: isContainer, State: d.States[r]}
	if inClass && r.Ref.Type != "Class" {
		node.Class = d.Nodes[class].ID
	}
	d.places[r], d.Nodes = len(d.Nodes), append(d.Nodes, node)
}

func (d *drafter) giveContainersStates() {
	for r, state := range d.States {
		for _, container := range d.index.Enclosing(r) {
			if place, isDrawn := d.places[container]; isDrawn {
				d.Nodes[place].State = d.moreUrgent(d.Nodes[place].State, state)
			}
		}
	}
}

func (d *drafter) classOf(r *Resource) *Resource {
	for containers := d.index.containers[r]; len(containers) > 0; containers = d.index.containers[containers[0]] {
		if containers[0].Ref.Type == "Class" {
			return containers[0]
		}
	}
	return nil
}

func (d *drafter) moreUrgent(a, b string) string {
	for _, state := range d.Urgency {
		if state == a || state == b {
			return state
		}
	}
	return ""
}

func (d *drafter) join(from, to *Resource, kind EdgeKind) {
	source, hasSource := d.places[from]
	target, hasTarget := d.places[to]
	if !hasSource || !hasTarget || source == target {
		return
	}
	pair := [2]int{source, target}
	if i, seen := d.drawn[pair]; !seen {
		d.drawn[pair] = len(d.Edges)
		d.Edges = append(d.Edges, DrawnEdge{d.Nodes[source].ID, d.Nodes[target].ID, kind})
	} else if kind == EdgeNotifies {
		d.Edges[i].Kind = kind
	}
}
