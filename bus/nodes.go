package bus

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/record"
)

const (
	// missedHeartbeats is how many heartbeats a daemon must have missed to be silent.
	missedHeartbeats = 3
	// nudgeWait is how long a listing gives the nodes that seem silent to say that they are not.
	nudgeWait = 300 * time.Millisecond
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
	// Heard is when the broker stored the node's last heartbeat. It and its age are by the broker's clock.
	Heard           time.Time `json:"heard,omitzero"`
	HeardSecondsAgo *int      `json:"heard_seconds_ago,omitempty"`
	// Silent marks a daemon that has missed three heartbeats, so that its state is not known. One that
	// has stopped and stays away is silent too, since nothing looks after its machine.
	Silent bool `json:"silent"`
	// Noop marks a daemon that only watches. It is listed beside whatever else runs under its name.
	Noop bool `json:"noop"`
	// OneShot marks an apply, which sends no heartbeats.
	OneShot bool `json:"one_shot"`
	// Barred marks a node that the policy does not let publish in its environment. Its faults say so too.
	Barred bool `json:"-"`

	seat string
}

// Nodes lists by name the nodes of some environments, or of all if there are none.
func (a *Admin) Nodes(ctx context.Context, environments []string) (nodes []Node, faults []error, err error) {
	if nodes, faults, err = a.readNodes(ctx, environments); err != nil {
		return nil, nil, err
	}
	// When the broker's clock is stepped forward, live nodes seem silent until their next heartbeat.
	hasNudged := false
	for _, node := range nodes {
		if node.Silent && node.State != record.Stopped {
			a.conn.Nudge(record.Name(node.Name))
			hasNudged = true
		}
	}
	if hasNudged && sleep(ctx, nudgeWait) {
		return a.readNodes(ctx, environments)
	}
	return nodes, faults, nil
}

func (a *Admin) readNodes(ctx context.Context, environments []string) (nodes []Node, faults []error, err error) {
	// The clock is read first, so that a slow reading makes no node silent.
	now, err := a.conn.Now(ctx)
	if err != nil {
		return nil, nil, err
	}
	view, messages, err := a.read(ctx, record.StatusType, environments)
	if err != nil {
		return nil, nil, err
	}
	watching, err := a.noopNodes(ctx, environments, now)
	if err != nil {
		return nil, nil, err
	}
	enforcing := importedNodes(messages, environments)
	maps.Copy(enforcing, reportingNodes(messages, now))
	maps.Copy(enforcing, barredNodes(messages, environments, now))
	return mergeNodes(enforcing, watching), view.Faults(""), nil
}

// importedNodes gives by name the nodes that are known only from an import.
func importedNodes(messages map[record.Key]link.Message, environments []string) map[string]Node {
	nodes := map[string]Node{}
	imports, _ := record.Decode[record.Imports](messages[record.ImportsKey].Payload) // the view has the fault
	publishing := selfPublishers(messages)
	for _, key := range imports.Records {
		if publishing[key.Node.Folded()] || isRetired(messages, key.Node) || !isAmong(key.Environment, environments) {
			continue
		}
		node := Node{Name: key.Node.Text(), State: string(record.Imported)}
		if key.Environment != record.Unknown {
			node.Environment = key.Environment.Text()
		}
		nodes[node.Name] = node
	}
	return nodes
}

// isAmong takes an empty list for all environments.
func isAmong(environment record.Token, environments []string) bool {
	tokens := environmentTokens(environments)
	return tokens == nil || slices.Contains(tokens, environment)
}

// reportingNodes gives by name the nodes that have a status. It does not use the view, which leaves out a
// node that has never compiled, and so has no home.
func reportingNodes(messages map[record.Key]link.Message, now time.Time) map[string]Node {
	nodes := map[string]Node{}
	for key, message := range messages {
		if key.Type != record.StatusType {
			continue
		}
		home, _ := record.DecodeHome(messages[record.HomeKey(key.Node)].Payload)
		if home.State == record.Active && !slices.Contains(home.Keys(key.Node), key) {
			continue
		}
		if status, err := record.DecodeStatus(key, message.Payload); err == nil {
			keepLatest(nodes, nodeOf(message, status, now))
		}
	}
	return nodes
}

// barredNodes gives by name the nodes whose home is all that the policy lets them write.
func barredNodes(messages map[record.Key]link.Message, environments []string, now time.Time) map[string]Node {
	nodes := map[string]Node{}
	for key, message := range messages {
		if !isHome(key) {
			continue
		}
		home, err := record.DecodeHome(message.Payload)
		if err != nil || !home.Barred || !isAmong(record.Environment(home.Environment), environments) {
			continue
		}
		fault := barredFrom(key.Node.Text(), home.Environment).Error()
		node := nodeOf(message, record.Status{Environment: home.Environment, State: "failed", Faults: []string{fault}}, now)
		node.Barred = true
		node.Silent = false // it cannot send a heartbeat
		nodes[node.Name] = node
	}
	return nodes
}

// noopNodes gives by name the daemons under noop.
func (a *Admin) noopNodes(ctx context.Context, environments []string, now time.Time) (map[string]Node, error) {
	tokens := environmentTokens(environments)
	if tokens == nil {
		tokens = []record.Token{record.Any}
	}
	nodes := map[string]Node{}
	for _, environment := range tokens {
		messages, err := a.conn.Read(ctx, record.Key{Writer: record.Any, Environment: environment, Type: record.NoopType, Node: record.Any})
		if err != nil {
			return nil, err
		}
		for key, message := range messages {
			if status, err := record.DecodeStatus(key, message.Payload); err == nil {
				node := nodeOf(message, status, now)
				node.Noop = true
				keepLatest(nodes, node)
			}
		}
	}
	return nodes, nil
}

// keepLatest passes over a status that a node has left behind in another environment.
func keepLatest(nodes map[string]Node, node Node) {
	if !nodes[node.Name].Heard.After(node.Heard) {
		nodes[node.Name] = node
	}
}

func nodeOf(message link.Message, status record.Status, now time.Time) Node {
	silence := max(now.Sub(message.Stored), 0)
	return Node{
		Name:            message.Key.Node.Text(),
		Environment:     status.Environment,
		Classes:         status.Classes,
		CatalogVersion:  status.CatalogVersion,
		State:           status.State,
		Faults:          status.Faults,
		Heard:           message.Stored,
		HeardSecondsAgo: new(int(silence.Seconds())),
		Silent:          !status.IsOneShot() && silence > missedHeartbeats*min(cmp.Or(status.Heartbeat, heartbeatInterval), heartbeatInterval),
		OneShot:         status.IsOneShot(),
		seat:            status.Seat,
	}
}

// mergeNodes sorts both kinds by name. Of a daemon that has gone into or out of noop, it keeps the present.
func mergeNodes(enforcing, watching map[string]Node) []Node {
	var nodes []Node
	for name, node := range enforcing {
		if !watching[name].succeeds(node) {
			nodes = append(nodes, node)
		}
	}
	for name, node := range watching {
		// A noop daemon that is gone leaves nothing behind. Where its name lives on, as when a trial beside Puppet
		// has ended, retiring it to end its silence would withdraw the exports of that name.
		other, livesOn := enforcing[name]
		isOver := node.Silent && livesOn && (node.State == record.Stopped || other.Heard.After(node.Heard))
		if !isOver && !other.succeeds(node) {
			nodes = append(nodes, node)
		}
	}
	slices.SortStableFunc(nodes, func(a, b Node) int { return cmp.Compare(a.Name, b.Name) })
	return nodes
}

// succeeds reports whether n has taken the place of an earlier daemon of its name.
func (n Node) succeeds(earlier Node) bool {
	hasEnded := earlier.State == record.Stopped || earlier.seat != "" && earlier.seat == n.seat
	return hasEnded && n.Heard.After(earlier.Heard)
}

// Now reads the broker's clock, by which records are stamped.
func (a *Admin) Now(ctx context.Context) (time.Time, error) { return a.conn.Now(ctx) }

// Names are the names in use on the bus, for telling a misspelt one. Environments and types are in lower case.
type Names struct{ Nodes, Environments, Types []string }

// Names lists what the homes and the list of imports mention, as far as this identity may know them.
func (a *Admin) Names(ctx context.Context) (Names, error) {
	messages, err := a.conn.Read(ctx, record.Homes)
	if err != nil {
		return Names{}, err
	}
	imports, _ := record.Decode[record.Imports](messages[record.ImportsKey].Payload) // what cannot be read has no names
	keys := imports.Records
	for key, message := range messages {
		if home, err := record.DecodeHome(message.Payload); err == nil && isHome(key) {
			keys = append(keys, listedKeys(home, key.Node)...)
		}
	}
	nodes, environments, types := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, key := range keys {
		nodes[key.Node.Text()] = true
		if key.Environment == record.Unknown {
			environments[record.UnknownName] = true
		} else {
			environments[key.Environment.Text()] = true
		}
		if key.Type != record.StatusType {
			types[key.Type.Text()] = true
		}
	}
	return Names{Nodes: sortedKeys(nodes), Environments: sortedKeys(environments), Types: sortedKeys(types)}, nil
}
