package ledger

import (
	"bytes"
	"slices"
	"time"

	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/record"
)

// Receive notes a message that came at the given time. Only a pause takes effect before Commit.
func (l *Ledger) Receive(message link.Message, now time.Time) {
	l.order.heard = now
	switch key := message.Key; {
	case key == record.ImportsKey:
		l.receiveImports(message)
	case key.Writer == record.ByAdmin && key.Environment == record.Public && key.Type == record.PauseType:
		l.receivePause(message)
	case !key.Node.IsName(), key.Type == record.NoopType:
	case key == record.HomeKey(key.Node):
		l.receiveHome(message)
	case key.Environment != record.Public && l.wants(key):
		l.receiveRecord(message, now)
	}
}

func (l *Ledger) receivePause(message link.Message) {
	key := message.Key
	var pause record.Pause
	var err error
	if len(message.Payload) > 0 {
		pause, err = record.Decode[record.Pause](message.Payload)
	}
	if !l.order.take(key, message.Stamp, message.Live) {
		if len(message.Payload) > 0 && err == nil {
			l.olderPauses[key.Node] = pause
		}
		return
	}
	l.currentPauses[key.Node], l.faults[key] = true, err
	delete(l.olderPauses, key.Node)
	if len(message.Payload) == 0 {
		delete(l.pauses, key.Node)
	} else if err == nil {
		l.pauses[key.Node] = pause.Merge(l.pauses[key.Node])
	}
}

func (l *Ledger) receiveImports(message link.Message) {
	l.pending.Faults = true
	l.touchAll()
	if l.order.marks[message.Key].Stamp != message.Stamp {
		l.pending.Order = true
	}
	if !l.order.take(message.Key, message.Stamp, message.Live) {
		l.imports = older
		if imports, err := record.Decode[record.Imports](message.Payload); err == nil && l.listsTheSame(imports) {
			l.imports = current
		}
		return
	}
	imports, err := record.Decode[record.Imports](message.Payload)
	if l.faults[message.Key] = err; err != nil {
		l.imports = unreadable
		return
	}
	l.imports, l.importsKnown, l.importsConfirm = current, true, slices.Sorted(slices.Values(imports.Confirms))
	for _, n := range l.nodes {
		n.imports = nil
	}
	for _, key := range imports.Records {
		n := l.touch(key.Node)
		n.imports = append(n.imports, key)
		l.confirm(n, key)
	}
}

func (l *Ledger) listsTheSame(imports record.Imports) bool {
	count := 0
	for _, n := range l.nodes {
		count += len(n.imports)
	}
	return count == len(imports.Records) && !slices.ContainsFunc(imports.Records, func(key record.Key) bool {
		return l.nodes[key.Node] == nil || !slices.Contains(l.nodes[key.Node].imports, key)
	})
}

func (l *Ledger) receiveHome(message link.Message) {
	name := message.Key.Node
	n := l.touch(name)
	home, err := record.DecodeHome(message.Payload)
	isSame := err == nil && n.home != nil && home.SaysTheSame(*n.home)
	if !l.order.take(message.Key, message.Stamp, message.Live) {
		n.brokerHome = older
		if isSame {
			n.brokerHome = current
		}
		return
	}
	if n.homeFault = err; err != nil {
		n.brokerHome = unreadable
		return
	}
	if !isSame && (len(n.held)+len(n.arrived) > 0 || home.State != record.Active) {
		l.pending.Order = true
	}
	n.home, n.brokerHome = &home, current
	for key := range n.arrived {
		l.confirm(n, key)
	}
	for _, other := range l.otherSpellings(name) {
		l.touch(other)
	}
}

func (l *Ledger) receiveRecord(message link.Message, now time.Time) {
	key := message.Key
	n := l.touch(key.Node)
	if message.Sequence <= n.arrived[key].sequence {
		return // overlapping scopes each deliver it
	}
	isStatus := key.Type == record.StatusType
	next := arrival{sequence: message.Sequence, stamp: message.Stamp, change: message.Change}
	held := find(n.held, key)
	if held != nil && !isStatus && bytes.Equal(held.Payload, message.Payload) {
		next.record = held
	} else if len(message.Payload) > 0 {
		next.record = &Record{Key: key, Payload: message.Payload, Stored: message.Stored, Stamp: message.Stamp}
		if next.err = next.record.decode(); next.err != nil {
			next.record = nil
		}
	}

	before := l.order.marks[key].Stamp
	switch {
	case l.order.take(key, message.Stamp, message.Live):
		l.pending.Order = l.pending.Order || !isStatus && before != message.Stamp
		if isStatus {
			n.heard = now
		}
	case held != nil && next.record != nil && next.record.looksLike(held):
		next.record = held // an earlier write of the same is as good
	default:
		next.isOlder = true
	}
	n.arrived[key] = next
	l.confirm(n, key)
}

// confirm treats a record as if it had been written again with the home or the list of imports that confirms it.
func (l *Ledger) confirm(n *node, key record.Key) {
	a, hasArrived := n.arrived[key]
	by, isConfirmed := record.HomeKey(key.Node), n.home != nil && slices.Contains(n.home.Confirms, a.stamp)
	if key.Writer == record.ByAdmin {
		by = record.ImportsKey
		_, isConfirmed = slices.BinarySearch(l.importsConfirm, a.stamp)
	}
	if hasArrived && isConfirmed && l.order.take(key, l.order.marks[by].Stamp, false) {
		a.isOlder = false
		n.arrived[key] = a
	}
}
