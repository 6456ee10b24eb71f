package bus

import (
	"context"
	"slices"
	"time"

	"github.com/tautcm/taut/bus/internal/record"
)

// A Node is what the bus knows of one node.
type Node struct {
	Name           string   `json:"name"`
	Environment    string   `json:"environment"`
	Classes        []string `json:"classes"`
	CatalogVersion string   `json:"catalog_version"`
	// State is what the node last reported, or "imported".
	State  string   `json:"state"`
	Faults []string `json:"faults"`
	// Heard is when the broker stored the node's last heartbeat.
	Heard time.Time `json:"heard,omitzero"`
}

// Nodes lists by name the nodes of some environments, or of all if there are none.
func (a *Admin) Nodes(ctx context.Context, environments []string) (nodes []Node, faults []error, err error) {
	view, messages, err := a.read(ctx, record.StatusType, environments)
	if err != nil {
		return nil, nil, err
	}
	byName := map[string]Node{}
	imports, _ := record.Decode[record.Imports](messages[record.ImportsKey].Payload) // the view has the fault
	publishing := selfPublishers(messages)
	for _, key := range imports.Records {
		tokens := environmentTokens(environments)
		if !publishing[key.Node.Folded()] && !isRetired(messages, key.Node) && (tokens == nil || slices.Contains(tokens, key.Environment)) {
			node := Node{Name: key.Node.Text(), State: string(record.Imported)}
			if key.Environment != record.Unknown {
				node.Environment = key.Environment.Text()
			}
			byName[node.Name] = node
		}
	}
	// Not the view's records: those leave out a node that has never compiled, and so has no home.
	for key, message := range messages {
		if key.Type != record.StatusType {
			continue
		}
		home, _ := record.DecodeHome(messages[record.HomeKey(key.Node)].Payload)
		status, err := record.DecodeStatus(key, message.Payload)
		if err == nil && (home.State != record.Active || slices.Contains(home.Keys(key.Node), key)) {
			name := key.Node.Text()
			byName[name] = Node{name, status.Environment, status.Classes, status.CatalogVersion, status.State, status.Faults, message.Stored}
		}
	}
	for _, name := range sortedKeys(byName) {
		nodes = append(nodes, byName[name])
	}
	return nodes, view.Faults(""), nil
}
