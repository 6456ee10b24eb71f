package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/record"
)

// A deniedError is a refusal by the broker's permissions that keeps the node from publishing anything.
type deniedError struct{ message string }

func (e *deniedError) Error() string { return e.message }

func barredFrom(certname, environment string) error {
	return &deniedError{fmt.Sprintf("the broker's policy does not let %s publish in environment %s", certname, environment)}
}

// sync makes the node's records on the broker the same as the outbox.
func (p *publisher) sync(ctx context.Context, want outbox, withStatus bool) (err error) {
	switch {
	case p.stored != nil:
	case want.role == watching:
		err = p.read(ctx)
	default:
		err = p.secureName(ctx)
	}
	if err != nil {
		return err
	}
	switch {
	case want.status.Environment == "": // there is nothing to say yet
		p.refused = nil
	case want.role == watching:
		p.refused, err = nil, p.syncNoop(ctx, want.status)
	case want.sets == nil:
		p.refused, err = nil, p.syncStatus(ctx, want.status)
	default:
		err = p.syncAll(ctx, want, withStatus)
	}
	if errors.Is(err, link.ErrDenied) {
		return barredFrom(p.client.options.Certname, want.status.Environment)
	}
	return err
}

// read finds out what the broker has, and so makes the status due.
func (p *publisher) read(ctx context.Context) (err error) {
	p.reported, p.reportedAt = record.Status{}, time.Time{}
	p.stored, err = p.conn.Read(ctx, record.OwnKeys(p.node))
	return err
}

// syncAll writes the records, then the home that makes them count, then clears those that no longer do.
func (p *publisher) syncAll(ctx context.Context, want outbox, withStatus bool) error {
	began := time.Now()
	home, err := p.putSets(ctx, want)
	if err == nil && errors.Is(p.refused, link.ErrNodeLimit) {
		home, err = p.putSetsAgain(ctx, want)
	}
	if err != nil {
		return err
	}
	// A new node's exports count at once. If the broker was slow to take them, a fleet is joining, and the
	// others' exports matter more than this node's remaining records.
	if _, known := p.stored[record.HomeKey(p.node)]; !known && time.Since(began) > crowded {
		sleep(ctx, crowdYield)
	}
	if withStatus || home.Environment != p.reported.Environment || !slices.Equal(want.status.Classes, p.reported.Classes) {
		err := p.report(ctx, record.StatusType, want.status, want.status)
		if errors.Is(err, link.ErrDiskFull) {
			return cmp.Or(p.withdrawOnFullDisk(ctx, home), err)
		}
		if home.Barred = errors.Is(err, link.ErrDenied); err != nil && !home.Barred {
			return err
		}
	}
	// A node that is barred from its environment still writes its home, or it would stay in the old one.
	if home.Barred {
		if err := p.spareImports(ctx, home.Environment); err != nil {
			return err
		}
	}
	if err := p.putOwnHome(ctx, home); err != nil {
		return err
	}
	p.client.updateTenure(func(t *tenure) { t.losses = 0 })
	if err := p.clearOthers(ctx, p.keysToKeep(home)); err != nil || !home.Barred {
		return err
	}
	return link.ErrDenied
}

// putOwnHome makes the node's records count, and remembers them.
func (p *publisher) putOwnHome(ctx context.Context, home record.Home) error {
	stored, _ := record.DecodeHome(p.stored[record.HomeKey(p.node)].Payload) // there may be none
	home.Former = p.client.past.before(home.Environment, stored)
	if err := p.putHome(ctx, p.node, home); err != nil {
		return err
	}
	p.remember(home.Keys(p.node))
	p.client.past.note(home)
	return nil
}

// withdrawOnFullDisk writes a changed home, which a broker with no room for a status still takes. An unchanged
// one is left alone, since each write uses up some of the broker's reserve.
func (p *publisher) withdrawOnFullDisk(ctx context.Context, home record.Home) error {
	hasStatus := len(p.stored[p.key(home.Environment, record.StatusType)].Payload) > 0 // or readers would wait for it
	stored, _ := record.DecodeHome(p.stored[record.HomeKey(p.node)].Payload)           // there may be none
	if !hasStatus || stored.SaysTheSame(p.withMarks(p.node, home)) {
		return nil
	}
	if err := p.putOwnHome(ctx, home); err != nil {
		return err
	}
	return p.clearOthers(ctx, p.keysToKeep(home))
}

// spareImports returns ErrDenied if the node has imports that may be from its environment. A home would
// replace them, and a barred node has nothing to put in their place.
func (p *publisher) spareImports(ctx context.Context, environment string) error {
	if home, _ := record.DecodeHome(p.stored[record.HomeKey(p.node)].Payload); home.State == record.Active {
		return nil
	}
	messages, err := p.conn.Read(ctx, record.ImportsKey)
	if err != nil {
		return err
	}
	imports, _ := record.Decode[record.Imports](messages[record.ImportsKey].Payload) // there may be no list
	for _, key := range imports.Records {
		if key.Node.Folded() == p.node.Folded() && (key.Environment == record.Environment(environment) || key.Environment == record.Unknown) {
			return link.ErrDenied
		}
	}
	return nil
}

// keysToKeep are a home's records, and the status of any noop daemon that may be running beside this process.
func (p *publisher) keysToKeep(home record.Home) []record.Key {
	keys := append(listedKeys(home, p.node), record.HomeKey(p.node), record.ClaimKey(p.node))
	for key, message := range p.stored {
		if key.Type != record.NoopType {
			continue
		}
		status, err := record.DecodeStatus(key, message.Payload)
		if err == nil && status.State != record.Stopped && (p.seat == "" || status.Seat != p.seat) {
			keys = append(keys, key)
		}
	}
	return keys
}

// syncStatus keeps a node that has no catalog to publish where it was, and in its classes.
func (p *publisher) syncStatus(ctx context.Context, wanted record.Status) error {
	status := wanted
	if home, err := record.DecodeHome(p.stored[record.HomeKey(p.node)].Payload); err == nil && home.State == record.Active {
		status.Environment = home.Environment
	}
	last, isRemembered := p.lastSets[record.StatusType]
	if !isRemembered {
		last = p.stored[p.key(status.Environment, record.StatusType)]
	}
	if earlier, err := record.DecodeStatus(last.Key, last.Payload); err == nil {
		status.Environment, status.Classes, status.CatalogVersion = earlier.Environment, earlier.Classes, earlier.CatalogVersion
	}
	if err := p.report(ctx, record.StatusType, wanted, status); err != nil {
		return err
	}
	if len(status.Classes) > 0 {
		p.lastSets[record.StatusType] = p.stored[p.key(status.Environment, record.StatusType)]
	}
	return nil
}

// syncNoop writes the one record of a daemon under noop, and clears any that it left in another environment.
func (p *publisher) syncNoop(ctx context.Context, status record.Status) error {
	clear(p.lastSets) // another process may publish meanwhile
	if err := p.report(ctx, record.NoopType, status, status); err != nil {
		return err
	}
	keep := []record.Key{p.key(status.Environment, record.NoopType)}
	for key := range p.stored {
		if key.Type != record.NoopType {
			keep = append(keep, key)
		}
	}
	return p.clearOthers(ctx, keep)
}

func (p *publisher) key(environment string, typeToken record.Token) record.Key {
	return record.Key{Writer: record.ByNode, Environment: record.Environment(environment), Type: typeToken, Node: p.node}
}

// report writes a status, which stands for the one that is wanted.
func (p *publisher) report(ctx context.Context, typeToken record.Token, wanted, status record.Status) error {
	status.Connected, status.ConnectedAt = time.Since(p.connected), p.connectedAt
	status.Seat, status.Releases = p.seat, p.releases
	if !status.OneShot {
		status.Heartbeat = p.client.heartbeat()
	}
	if status.State == record.Stopped {
		status.Releases = p.client.tenure().token
	}
	if err := p.putBody(ctx, p.key(status.Environment, typeToken), status); err != nil {
		return err
	}
	p.reported, p.reportedAt, p.outdatedAt = wanted, time.Now(), time.Time{}
	return nil
}
