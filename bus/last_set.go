package bus

import (
	"slices"
	"strings"

	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/record"
)

// lastSets holds by type the sets that the node's home last listed, since a wiped broker cannot give
// them back.
type lastSets map[record.Token]link.Message

func (p *publisher) remember(keys []record.Key) {
	clear(p.lastSets)
	for _, key := range keys {
		p.lastSets[key.Type] = p.stored[key]
	}
}

// lastSet gives the message to store under key in place of a set that is too large, or nil if there is none.
func (p *publisher) lastSet(key record.Key, environment string) []byte {
	last := p.stored[key] // with no home, it counts as it is
	if home, err := record.DecodeHome(p.stored[record.HomeKey(p.node)].Payload); err == nil {
		last = link.Message{}
		if listed := p.key(home.Environment, key.Type); slices.Contains(home.Keys(p.node), listed) {
			last = p.stored[listed]
		}
	}
	if len(last.Payload) == 0 {
		last = p.lastSets[key.Type]
	}
	switch {
	case len(last.Payload) == 0:
		return nil
	case last.Key == key:
		return last.Payload
	}
	return moveSet(last, environment)
}

// moveSet gives a set as of another environment, or nil if it cannot be read or no longer fits.
func moveSet(set link.Message, environment string) []byte {
	resources, err := record.DecodeExports(set.Key, set.Payload)
	if err != nil {
		return nil
	}
	// An export's own tag for the environment that it has left would keep it in the pools there.
	left := "env_" + set.Key.Environment.Text()
	for _, r := range resources {
		r.Tags = slices.DeleteFunc(r.Tags, func(tag string) bool { return strings.EqualFold(tag, left) })
	}
	payload, err := record.EncodeExports(environment, resources)
	if err != nil {
		return nil
	}
	return payload
}
