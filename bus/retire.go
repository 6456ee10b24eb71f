package bus

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/record"
)

// ErrUnknownNode is Retire's answer for a name of which the broker has no record.
var ErrUnknownNode = errors.New("the broker has no record of that node")

// A Retirement tells what may still be on the bus under a retired node's name.
type Retirement struct {
	// Running says that the node was a daemon heard within two heartbeats, Silence ago, and had not
	// signed off. Unless it has died since, it comes back.
	Running bool
	Silence time.Duration
	// Spared are other nodes, whose names differ only in case.
	Spared []string
}

// Retire withdraws everything of a node's, imported or its own. A node that is still running comes
// back at its next heartbeat. With force, the broker need not know the node: after a wipe, collectors
// may be the only ones that do. Case is ignored, unless it tells two nodes apart that have both
// published: one that was renamed to lower case must not go with its old name.
func (a *Admin) Retire(ctx context.Context, name string, force bool) (report Retirement, err error) {
	given := record.Name(name)
	if given == "" {
		return report, ErrUnknownNode
	}
	wrote, err := a.spellings(ctx, given)
	if err != nil {
		return report, a.asAdmin("retire a node", err)
	}
	if len(wrote) == 0 { // collectors may hold either
		wrote = map[record.Token]bool{given: false, given.Folded(): false}
	}
	for _, node := range slices.Sorted(maps.Keys(wrote)) {
		if node != given && wrote[node] && wrote[given] {
			if a.isActive(ctx, node) {
				report.Spared = append(report.Spared, node.Text())
			}
		} else if err := retryConflicts(func() error { return a.retire(ctx, node, force, &report) }); err != nil {
			return report, a.asAdmin("retire a node", err)
		}
	}
	return report, nil
}

// spellings finds a name on the broker in any case. It tells of each whether it is more than an import.
func (a *Admin) spellings(ctx context.Context, name record.Token) (map[record.Token]bool, error) {
	keys, err := a.conn.Keys(ctx, record.Key{Writer: record.Any, Environment: record.Any, Type: record.Any, Node: record.Any})
	wrote, folded := map[record.Token]bool{}, name.Folded()
	for _, key := range keys {
		if key.Type != record.PauseType && key.Node.Folded() == folded && key.Node.IsName() {
			// An admin writes homes too.
			wrote[key.Node] = wrote[key.Node] || key.Writer == record.ByNode && key.Type != record.HomeType
		}
	}
	return wrote, err
}

func (a *Admin) isActive(ctx context.Context, node record.Token) bool {
	homes, err := a.conn.Read(ctx, record.HomeKey(node))
	return err == nil && len(selfPublishers(homes)) > 0
}

func (a *Admin) retire(ctx context.Context, node record.Token, force bool, report *Retirement) error {
	stored, err := a.conn.Read(ctx, record.Key{Writer: record.Any, Environment: record.Any, Type: record.Any, Node: node})
	if err != nil {
		return err
	}
	maps.DeleteFunc(stored, func(key record.Key, _ link.Message) bool { return key.Type == record.PauseType })
	if len(stored) == 0 && !force {
		return ErrUnknownNode
	}
	now, err := a.conn.Now(ctx)
	if err != nil {
		return err
	}
	if silence := now.Sub(daemonHeard(stored)); silence < 2*heartbeatInterval {
		report.Running, report.Silence = true, max(silence, 0)
	}
	w := writer{conn: a.conn, stored: stored}
	last, _ := record.DecodeHome(stored[record.HomeKey(node)].Payload) // there may be none
	retired := record.Home{State: record.Retired, Former: last.Former, Forced: force || last.Forced}
	if err := w.writeBody(ctx, record.HomeKey(node), retired); err != nil {
		return err
	}
	return w.clearOthers(ctx, []record.Key{record.HomeKey(node)})
}

// daemonHeard gives the time of a node's latest status, or zero if that is not a running daemon's.
func daemonHeard(stored map[record.Key]link.Message) time.Time {
	var latest link.Message
	for key, message := range stored {
		if key.Type == record.StatusType && len(message.Payload) > 0 && message.Sequence > latest.Sequence {
			latest = message
		}
	}
	status, err := record.DecodeStatus(latest.Key, latest.Payload)
	if err != nil || status.OneShot || status.State == "stopped" || status.State == "applied" {
		return time.Time{}
	}
	return latest.Stored
}
