package sched

// signals travel along every edge, so a node knows at once whether anything upstream of it, at any
// distance, is in one of these conditions.
type signals uint16

const (
	unsettled  signals = 1 << iota // has work to do, or has failed
	stuck                          // will stay unsettled until something changes or a back-off ends
	active                         // is at work, or about to be
	lengthy                        // is at work that repairs wait out
	unsound                        // is a mount or a directory that may not be there
	lacking                        // is missing, and will be made when its grace ends
	commanding                     // is a command at work
	commandDue                     // is a command that has a turn or a refresh to come

	signalCount = iota

	// untouched does not travel. It marks a node that has waited for its turn since the process started.
	untouched signals = 1 << signalCount
)

type vertex struct {
	node *Node // nil for a container
	// raisedBy counts, for each signal, the edges into this vertex that carry it.
	raisedBy [signalCount]int32
	// carried is what the edges out of this vertex carry.
	carried signals
	// reach remembers what a container's vertex leads to.
	reach *reach
	// walked is the number of the last walk that came here.
	walked int
}

func (v *vertex) received() signals {
	var s signals
	for i, count := range v.raisedBy {
		if count > 0 {
			s |= 1 << i
		}
	}
	return s
}

func (m *Machine) upstream(n *Node, s signals) bool {
	return m.vertices[n.position].received()&s != 0
}

// signal spreads a change in a node's own signals, no further than it makes a difference.
func (m *Machine) signal(n *Node) {
	own := n.signals()
	if own == n.own {
		return
	}
	if (own^n.own)&stuck != 0 {
		m.blockers = nil
	}
	n.own = own
	for pending := []int32{n.position}; len(pending) > 0; {
		at := pending[len(pending)-1]
		pending = m.carry(at, pending[:len(pending)-1])
	}
}

// carry updates the edges out of one vertex, and appends the vertices that now receive something else.
func (m *Machine) carry(at int32, changed []int32) []int32 {
	v := &m.vertices[at]
	carried := v.received()
	if v.node != nil {
		if v.node.own&untouched != 0 {
			// Nothing downstream has been applied either, so no repair there needs to know. Telling them
			// all at each step would make the first apply of a long chain quadratic.
			carried &^= active | commanding
		}
		carried |= v.node.own &^ untouched
	}
	raised, dropped := carried&^v.carried, v.carried&^carried
	if raised|dropped == 0 {
		return changed
	}
	v.carried = carried
	for _, edge := range m.plan.DAG.Vertices[at].Out {
		next := &m.vertices[edge.Vertex]
		before := next.received()
		for i := range next.raisedBy {
			next.raisedBy[i] += int32(raised>>i&1) - int32(dropped>>i&1)
		}
		if after := next.received(); after != before {
			changed = append(changed, edge.Vertex)
			if next.node != nil && (before&^after != 0 || next.node.footing.parked) {
				m.consider(next.node)
			}
		}
	}
	return changed
}

// source finds a node upstream of n that raises the signal, which n must be receiving. known
// remembers earlier walks, and keeps asking about a whole catalog linear.
func (m *Machine) source(n *Node, s signals, known map[int32]*Node) *Node {
	var walked []int32
	var found *Node
	for at := n.position; found == nil; {
		if found = known[at]; found != nil {
			break
		}
		walked = append(walked, at)
		for _, edge := range m.plan.DAG.Vertices[at].In {
			if v := &m.vertices[edge.Vertex]; v.carried&s != 0 {
				at = edge.Vertex
				if v.node != nil && v.node.own&s != 0 && v.received()&s == 0 {
					found = v.node
				}
				break
			}
		}
	}
	for _, at := range walked {
		known[at] = found
	}
	return found
}

// blocker returns the stuck node that holds n back.
func (m *Machine) blocker(n *Node) *Node {
	if m.blockers == nil {
		m.blockers = map[int32]*Node{}
	}
	return m.source(n, stuck, m.blockers)
}
