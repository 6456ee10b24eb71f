package bus

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/record"
)

// lastSets holds by type the records that the node's home last listed, its status among them. A wiped
// broker cannot give them back, and a restored one would give older ones.
type lastSets map[record.Token]link.Message

func (p *publisher) remember(keys []record.Key) {
	clear(p.lastSets)
	for _, key := range keys {
		p.lastSets[key.Type] = p.stored[key]
	}
}

// isRefusal reports whether the broker will not take one set, though it may take others.
func isRefusal(err error) bool {
	return errors.Is(err, link.ErrTooLarge) || errors.Is(err, link.ErrNodeLimit) || errors.Is(err, link.ErrDenied)
}

// putSets writes each set, and returns the home that lists them. For a set that is refused, the last one
// stays if the node is still in its environment. No set ever moves: other code made it, for other readers.
func (p *publisher) putSets(ctx context.Context, want outbox) (record.Home, error) {
	home := record.Home{State: record.Active, Environment: want.status.Environment}
	p.refused = nil
	for _, typeName := range sortedKeys(want.sets) {
		key, err := p.key(home.Environment, record.Type(typeName)), link.ErrTooLarge
		if set := want.sets[typeName]; set != nil { // the outbox has the fault of one that is nil
			if err = p.putOwnSet(ctx, want, key, set); isRefusal(err) {
				p.refused = errors.Join(p.refused, p.explainRefusal(typeName, err))
			}
		}
		last := p.lastSets[key.Type]
		if isRefusal(err) && last.Key == key {
			err = p.putOwnSet(ctx, want, key, last.Payload)
		}
		switch {
		case err == nil:
			home.Types = append(home.Types, typeName)
		case !isRefusal(err):
			return home, err
		case last.Key == key || p.mayBeHeld(key):
			home.Unpublished = append(home.Unpublished, typeName)
		}
	}
	p.fences = false
	return home, nil
}

// putSetsAgain follows a refusal for the node's limit. There may be room once the other sets have shrunk, and
// those that are withdrawn, or in an environment that the node is leaving, have gone. Readers keep their own
// copies of these until the home says so.
func (p *publisher) putSetsAgain(ctx context.Context, want outbox) (record.Home, error) {
	var keep []record.Key
	for typeName := range want.sets {
		keep = append(keep, p.key(want.status.Environment, record.Type(typeName)))
	}
	for key := range p.stored {
		if !key.Type.IsName() { // no set of exports
			keep = append(keep, key)
		}
	}
	if err := p.clearOthers(ctx, keep); err != nil {
		return record.Home{}, err
	}
	return p.putSets(ctx, want)
}

func (p *publisher) putOwnSet(ctx context.Context, want outbox, key record.Key, set []byte) error {
	if p.fences {
		p.stored[key] = link.Message{Key: key, Sequence: p.stored[key].Sequence}
	}
	return p.putSet(ctx, key, set, len(want.sets) == 1)
}

func (p *publisher) explainRefusal(typeName string, err error) error {
	if errors.Is(err, link.ErrDenied) {
		err = fmt.Errorf("the broker's policy does not list that type in publish_types for %s", p.client.options.Certname)
	}
	return notPublished(typeName, err)
}

// mayBeHeld reports whether readers may rightly hold a record. With no home, as after a wipe, any may be.
func (p *publisher) mayBeHeld(key record.Key) bool {
	home, err := record.DecodeHome(p.stored[record.HomeKey(p.node)].Payload)
	return err != nil || home.State == record.Active && slices.Contains(listedKeys(home, p.node), key)
}

// listedKeys are the records that count, whether the broker has them or not.
func listedKeys(home record.Home, node record.Token) []record.Key {
	return append(home.Keys(node), home.UnpublishedKeys(node)...)
}
