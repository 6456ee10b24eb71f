package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tautcm/taut/graph"
)

// A Home says which of a node's records count. A node writes it after those records, so it commits
// a move between environments in one step; and since it lists what exists, it tells of a withdrawal
// even when the broker has lost everything older.
type Home struct {
	State       HomeState `json:"state"`
	Environment string    `json:"environment,omitempty"`
	Types       []string  `json:"types,omitempty"`
	// Unpublished are types whose sets are refused, so that the broker may have no record. They are not
	// withdrawn: after a wipe, readers may hold the only copies of the last set.
	Unpublished []string `json:"unpublished,omitempty"`
	// Barred says that the policy does not let the node publish in its environment, not even a status.
	Barred bool `json:"barred,omitempty"`
	// Changes has the mark that the set of each type must bear, if any.
	Changes map[Token]Change `json:"changes,omitempty"`
	// Confirms are the stamps of sets that the node found to be right, and so did not write again. A reader
	// that had refused them, as a restored broker's, takes them for as new as the home.
	Confirms []Stamp `json:"confirms,omitempty"`

	// Former are the environments that the node has been in before, and Forced says that an admin has retired it
	// from any that the broker may have forgotten. The broker goes by these to tell who may know of the node.
	Former []Token `json:"former,omitempty"`
	Forced bool    `json:"forced,omitempty"`
	// Elsewhere is all that the broker shows of an active node whose environment the reader may not read.
	Elsewhere bool `json:"elsewhere,omitempty"`
}

// SaysTheSame reports whether two homes make the same records count.
func (h Home) SaysTheSame(other Home) bool {
	return h.State == other.State && h.Environment == other.Environment && h.Barred == other.Barred && h.Elsewhere == other.Elsewhere &&
		slices.Equal(h.Types, other.Types) && slices.Equal(h.Unpublished, other.Unpublished) && maps.Equal(h.Changes, other.Changes)
}

// HomeState says where a node's exports come from.
type HomeState string

// An admin writes the last two.
const (
	Active   HomeState = "active"   // the node publishes for itself
	Retired  HomeState = "retired"  // it has no exports
	Imported HomeState = "imported" // it was retired, and then imported
)

// maxHome has room for thousands of types. Every collector keeps every home, so none may be large.
const maxHome = 256 << 10

// DecodeHome reads and checks a Home.
func DecodeHome(payload []byte) (Home, error) {
	home, err := decodeUpTo[Home](payload, maxHome)
	valid := home.State == Active && home.Elsewhere == (home.Environment == "") || home.State == Retired || home.State == Imported
	if err == nil && !valid {
		err = errors.New("it is corrupt: no valid state and environment")
	}
	return home, err
}

// Keys lists the records that an active node has.
func (h Home) Keys(node Token) []Key {
	if h.State != Active || h.Environment == "" {
		return nil
	}
	environment := Environment(h.Environment)
	var keys []Key
	if !h.Barred {
		keys = append(keys, Key{ByNode, environment, StatusType, node})
	}
	for _, name := range h.Types {
		keys = append(keys, Key{ByNode, environment, Type(name), node})
	}
	return keys
}

// UnpublishedKeys lists the records that a reader may keep, but must not wait for.
func (h Home) UnpublishedKeys(node Token) (keys []Key) {
	if h.Barred {
		keys = append(keys, Key{ByNode, Environment(h.Environment), StatusType, node})
	}
	for _, name := range h.Unpublished {
		keys = append(keys, Key{ByNode, Environment(h.Environment), Type(name), node})
	}
	return keys
}

// Imports is to imported records what a Home is to a node's own.
type Imports struct {
	Records  []Key   `json:"records"`
	Confirms []Stamp `json:"confirms,omitempty"`
}

type exportSet struct {
	Environment string            `json:"environment,omitempty"`
	Resources   []json.RawMessage `json:"resources"`
}

// EncodeExports gives the message for one node's exports of one type. Positions are left out, so
// that moving a declaration publishes nothing.
func EncodeExports(environment string, resources []*graph.Resource) ([]byte, error) {
	set := exportSet{Environment: environment}
	for _, r := range resources {
		shared := graph.Resource{Ref: r.Ref, Kind: r.Kind, Params: r.Params, Tags: r.Tags, Exported: true}
		set.Resources = append(set.Resources, graph.AppendResource(nil, &shared))
	}
	return Encode(set)
}

// DecodeExports reads a set of exports. Their origin and type are those of the subject, which the
// broker vouches for; a message that says otherwise is refused.
func DecodeExports(key Key, payload []byte) ([]*graph.Resource, error) {
	set, err := Decode[exportSet](payload)
	if err != nil {
		return nil, err
	}
	if err := checkEnvironment(key, set.Environment); err != nil {
		return nil, err
	}
	if len(set.Resources) > graph.MaxResources {
		return nil, fmt.Errorf("it is over the limit of %d resources", graph.MaxResources)
	}
	origin := graph.Origin{Node: key.Node.Text(), Environment: set.Environment}
	resources := make([]*graph.Resource, len(set.Resources))
	for i, text := range set.Resources {
		value, err := graph.ParseValue(text)
		if err == nil {
			resources[i], err = graph.ResourceFromValue(value)
		}
		if err != nil {
			return nil, fmt.Errorf("it is corrupt: %w", err)
		}
		r := resources[i]
		if Type(r.Ref.Type) != key.Type {
			return nil, fmt.Errorf("it is corrupt: it holds a resource of type %.100q", r.Ref.Type)
		}
		r.Origin, r.Exported, r.Position = new(origin), true, graph.Position{}
	}
	return resources, nil
}

func checkEnvironment(key Key, environment string) error {
	if Environment(environment) != key.Environment {
		return fmt.Errorf("it is corrupt: it claims environment %.100q", environment)
	}
	return nil
}
