package sched

import "time"

// cursorPatience is how long first applies keep their order behind work that is not one of them.
const cursorPatience = 30 * time.Second

// The cursor walks the plan in Puppet's order and gives each first apply its turn. It is no edge: it
// passes over what is stuck, and comes back when that is free again.
type cursor struct {
	position int32
	// retries is set if a routine retry waits for the cursor to finish this pass and make another.
	retries bool
	// running counts the turns under way, which all belong to group.
	running int
	group   string
	// giveUpAt is set while the cursor waits at a node that work outside the order holds up.
	giveUpAt time.Time
}

func (c *cursor) comeBackTo(n *Node) {
	if n.routineRetry() {
		c.retries = c.retries || n.attemptIsDue()
	} else {
		c.position = min(c.position, n.position)
	}
}

func (c *cursor) restart() { c.position = 0 }

func (m *Machine) advanceCursor() {
	c := &m.cursor
	if m.hold != "" && m.spared == nil {
		return
	}
	for int(c.position) < len(m.vertices) || c.retries {
		if int(c.position) == len(m.vertices) {
			c.position, c.retries = 0, false
			continue
		}
		n := m.vertices[c.position].node
		if n == nil || !n.wantsTurn() || m.passOver(n) {
			c.position++
			continue
		}
		if m.holds(n) {
			c.giveUpAt = time.Time{}
			return
		}
		if !m.readyForTurn(n) {
			if c.running > 0 || !m.runsOutOfPatience(n) {
				return
			}
			c.position++
			continue
		}
		group := n.traits().Group // none, for a node with late values
		if c.running > 0 && (group == "" || group != c.group || n.isBatcher() || c.running >= passiveLimit/2) {
			return
		}
		c.group, c.giveUpAt = group, time.Time{}
		c.position++
		if n.late.due {
			m.beginComplete(n)
		} else {
			m.begin(m.gatherBatch(n), true)
		}
	}
	c.giveUpAt = time.Time{}
}

// passOver reports whether the cursor has nothing to wait for at n.
func (m *Machine) passOver(n *Node) bool {
	if n.work != nil && n.work.ordered || n.own&stuck != 0 && !n.attemptIsDue() {
		return true
	}
	if !m.upstream(n, stuck) {
		return false
	}
	if !n.reportedBlocked {
		n.reportedBlocked = true
		m.emit(n, Event{Kind: Blocked, Reason: m.blockedBy(n)})
	}
	return true
}

func (m *Machine) readyForTurn(n *Node) bool {
	waitsForOthers := n.trouble != nil && !n.dirty && !n.late.due && !n.trouble.retryAt.IsZero()
	return n.idle() && !waitsForOthers && !m.upstream(n, unsettled)
}

// runsOutOfPatience keeps a slow repair, or someone else's work, from holding up unrelated first applies for long.
func (m *Machine) runsOutOfPatience(n *Node) bool {
	c := &m.cursor
	if !m.config.Live {
		return false
	}
	awaited := n
	if m.upstream(n, unsettled) {
		awaited = m.source(n, unsettled, map[int32]*Node{})
	}
	// Each new look at a busy resource is a turn, which would start the cursor's own clock again.
	if t := awaited.trouble; t != nil && t.err == nil && m.now.Sub(t.since) >= cursorPatience {
		return true
	}
	if c.giveUpAt.IsZero() {
		c.giveUpAt = m.now.Add(cursorPatience)
	}
	return m.due(c.giveUpAt)
}

// gatherBatch returns first and the neighbours that can be applied in one go with it.
func (m *Machine) gatherBatch(first *Node) []*Node {
	batch := []*Node{first}
	if !first.isBatcher() || first.step.Noop || !first.dirty {
		return batch
	}
	for _, v := range m.vertices[first.position+1:] {
		n := v.node
		if n == nil || !n.wantsTurn() || m.passOver(n) {
			continue
		}
		if n.traits().Group != first.traits().Group || !n.isBatcher() || n.step.Noop || !n.dirty || m.holds(n) || !m.readyForTurn(n) {
			break
		}
		batch = append(batch, n)
	}
	return batch
}
