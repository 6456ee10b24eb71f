package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tautcm/taut/bus/internal/ledger"
	"github.com/tautcm/taut/bus/internal/record"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/wakeup"
)

// firstReadWait bounds a daemon's wait for records that the node has not followed before.
const firstReadWait = 30 * time.Second

// A Snapshot is a graph.Cluster for one compile. It shows the view as it was at its first query. A part
// that the client did not follow then is added when it is asked for, and followed from then on.
type Snapshot struct {
	client *Client
	ctx    context.Context
	// The client's mutex guards these.
	scopes     []ledger.Scope
	records    map[record.Token][]*ledger.Record
	incomplete []ledger.Scope
	// generation is that of the view when the first part was fixed.
	generation uint64
	// pinned has the records, as they were then, of each scope that was complete.
	pinned map[ledger.Scope][]*ledger.Record
	// isTorn says that exports changed between two parts that were fixed at different times.
	isTorn bool
}

// Snapshot starts a snapshot. The context interrupts its waits.
func (c *Client) Snapshot(ctx context.Context) *Snapshot {
	return &Snapshot{client: c, ctx: ctx, records: map[record.Token][]*ledger.Record{}}
}

// Exports implements graph.Cluster. It leaves out the node's own. With no complete view it gives what
// there is, and Incomplete says so.
func (s *Snapshot) Exports(typeName string, environments []string) ([]*graph.Resource, error) {
	tokens := queryTokens(environments)
	if tokens != nil {
		tokens = slices.Insert(tokens, 0, record.Unknown)
	}
	records, _, err := s.read(s.client.scopes(record.Type(typeName), tokens), s.client.options.OneShot)
	var resources []*graph.Resource
	for _, r := range records {
		if !s.client.owns(r.Key) {
			resources = append(resources, r.Resources...)
		}
	}
	return resources, err
}

// owns counts an import for this node in any case of its name.
func (c *Client) owns(key record.Key) bool {
	return key.Node == c.self || key.Writer == record.ByAdmin && strings.EqualFold(key.Node.Text(), c.options.Certname)
}

// Nodes implements graph.Cluster. It follows only the environments that are named. With no complete view
// it fails, since nothing can tell which resources a short list would harm.
func (s *Snapshot) Nodes(environments []string) ([]graph.Node, error) {
	records, complete, err := s.read(s.client.scopes(record.StatusType, queryTokens(environments)), true)
	if err == nil && !complete {
		err = fmt.Errorf("the cluster's nodes are not known: %w", s.client.whyIncomplete())
	}
	if err != nil {
		return nil, err
	}
	nodes := make([]graph.Node, len(records))
	for i, r := range records {
		nodes[i] = graph.Node{Name: r.Key.Node.Text(), Environment: r.Status.Environment, Classes: r.Status.Classes}
	}
	return nodes, nil
}

// queryTokens keeps nil, which stands for all environments, apart from an empty list.
func queryTokens(environments []string) []record.Token {
	if environments == nil {
		return nil
	}
	tokens := make([]record.Token, len(environments))
	for i, name := range environments {
		tokens[i] = record.Environment(name)
	}
	return tokens
}

// scopes gives the part of a type, in some environments or in all if nil, that the node may see.
func (c *Client) scopes(typeToken record.Token, environments []record.Token) (scopes []ledger.Scope) {
	if environments == nil {
		environments = c.visible
	}
	if environments == nil {
		return []ledger.Scope{{Type: typeToken, Environment: record.Any}}
	}
	for _, environment := range environments {
		visible := c.visible == nil || slices.Contains(c.visible, environment)
		if visible && (typeToken != record.StatusType || environment != record.Unknown) {
			scopes = append(scopes, ledger.Scope{Type: typeToken, Environment: environment})
		}
	}
	return scopes
}

// withHeartbeats adds the scopes that expiry needs.
func (c *Client) withHeartbeats(scopes []ledger.Scope) []ledger.Scope {
	all := slices.Clone(scopes)
	for _, scope := range scopes {
		if c.options.ExpireAfter > 0 && scope.Environment != record.Unknown {
			all = append(all, ledger.Scope{Type: record.StatusType, Environment: scope.Environment})
		}
	}
	return all
}

func covered(scopes []ledger.Scope, key record.Key) bool {
	return slices.ContainsFunc(scopes, func(scope ledger.Scope) bool { return scope.Covers(key) })
}

// read gives the records of some scopes of one type. A patient reader waits out a new broker's youth.
func (s *Snapshot) read(scopes []ledger.Scope, patient bool) (records []*ledger.Record, complete bool, err error) {
	if len(scopes) == 0 {
		return nil, true, nil
	}
	c := s.client
	c.mu.Lock()
	defer c.mu.Unlock()
	if slices.ContainsFunc(scopes, func(scope ledger.Scope) bool { return !slices.Contains(s.scopes, scope) }) {
		if c.follow(s.ctx, scopes, patient); s.ctx.Err() != nil {
			return nil, false, context.Cause(s.ctx)
		}
		s.fix(scopes)
	}
	for _, r := range s.records[scopes[0].Type] {
		if covered(scopes, r.Key) {
			records = append(records, r)
		}
	}
	return records, !slices.ContainsFunc(scopes, func(scope ledger.Scope) bool { return slices.Contains(s.incomplete, scope) }), nil
}

// follow makes sure that the scopes are followed, and waits for a first reading if one can be had.
// It needs c.mu.
func (c *Client) follow(ctx context.Context, scopes []ledger.Scope, patient bool) {
	for _, scope := range c.withHeartbeats(scopes) {
		if c.ledger.Want(scope) {
			c.catchingUp = true
			wakeup.Send(c.rescoped)
		}
	}
	isRead := func() bool {
		return c.outage != nil || !slices.ContainsFunc(scopes, func(scope ledger.Scope) bool {
			progress := c.ledger.Scopes()[scope]
			return progress != nil && (!progress.Fresh || patient && !progress.Complete && !progress.Hopeless)
		})
	}
	// A daemon compiles again when the rest has come. A one-off run waits, however slow the link: the
	// session fails if that stops moving.
	if !c.options.OneShot {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, firstReadWait)
		defer cancel()
	}
	_ = c.await(ctx, isRead) // running out of time leaves the scopes incomplete
}

// fix adds scopes of one type to the snapshot. A node that has moved since an earlier part was fixed
// stays where it was seen. It needs the client's mutex.
func (s *Snapshot) fix(scopes []ledger.Scope) {
	view, typeToken := s.client.ledger, scopes[0].Type
	if len(s.scopes) == 0 {
		s.pin()
	}
	source := s.pinned[scopes[0]]
	isLate := slices.ContainsFunc(scopes, func(scope ledger.Scope) bool { _, isPinned := s.pinned[scope]; return !isPinned })
	if isLate {
		source = view.Records(typeToken)
		s.isTorn = s.isTorn || s.hasOutdatedExports(typeToken)
	}
	fixed := s.records[typeToken]
	seen := map[record.Token]bool{}
	for _, r := range fixed {
		seen[r.Key.Node] = r.Key.Writer == record.ByNode
	}
	for _, r := range source {
		if covered(scopes, r.Key) && !covered(s.scopes, r.Key) && !seen[r.Key.Node] {
			fixed = append(fixed, r)
		}
	}
	if len(seen) > 0 {
		slices.SortStableFunc(fixed, func(a, b *ledger.Record) int { return cmp.Compare(a.Key.Node.Text(), b.Key.Node.Text()) })
	}
	s.records[typeToken] = fixed
	for _, scope := range scopes {
		if progress := view.Scopes()[scope]; progress == nil || !progress.Complete {
			s.incomplete = append(s.incomplete, scope)
		}
	}
	s.scopes = append(s.scopes, scopes...)
}

// pin needs the client's mutex.
func (s *Snapshot) pin() {
	s.generation, s.pinned = s.client.generation, map[ledger.Scope][]*ledger.Record{}
	for scope, progress := range s.client.ledger.Scopes() {
		if progress.Complete {
			s.pinned[scope] = s.client.ledger.Records(scope.Type)
		}
	}
}

// hasOutdatedExports reports whether exports of any other type have changed since they were fixed. It needs
// the client's mutex.
func (s *Snapshot) hasOutdatedExports(except record.Token) bool {
	if s.generation == s.client.generation || except == record.StatusType {
		return false
	}
	for typeToken, fixed := range s.records {
		present := slices.DeleteFunc(slices.Clone(s.client.ledger.Records(typeToken)), func(r *ledger.Record) bool {
			return !covered(s.scopes, r.Key)
		})
		if typeToken != except && typeToken != record.StatusType && !slices.Equal(fixed, present) {
			return true
		}
	}
	return false
}

// Torn reports whether the snapshot may show half of a node's change, because the client began to follow a
// type in the middle of it. It is then Incomplete, and the next snapshot is whole.
func (s *Snapshot) Torn() bool {
	s.client.mu.Lock()
	defer s.client.mu.Unlock()
	return s.isTorn
}

// Outdated reports whether anything that the snapshot was asked for may have changed since.
func (s *Snapshot) Outdated() bool {
	s.client.mu.Lock()
	defer s.client.mu.Unlock()
	return len(s.scopes) > 0 && s.generation != s.client.generation
}

// Incomplete returns an error if the snapshot was asked for anything of which the node has never had a
// complete view. A catalog made from it may lack collected resources. So it does if the view cannot be saved,
// since a restart would then go back to an older one.
func (s *Snapshot) Incomplete() error {
	s.client.saveView(false)
	s.client.mu.Lock()
	isTorn := s.isTorn
	isUnsaved := len(s.scopes) > 0 && s.client.options.ViewFile != "" && s.client.savedGeneration < s.generation
	types := map[string]bool{}
	for _, scope := range s.incomplete {
		types[graph.Capitalize(scope.Type.Text())] = true
	}
	s.client.mu.Unlock()
	switch {
	case len(types) > 0:
		return fmt.Errorf("this node has never had a complete view of the exports of %s", strings.Join(sortedKeys(types), ", "))
	case isTorn:
		return errors.New("the exports changed while they were first being read")
	case isUnsaved:
		return errors.New("this node cannot save its view of the exports")
	}
	return nil
}

func (c *Client) whyIncomplete() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return cmp.Or(c.outage, c.deniedFault(), errors.New("the broker has not sent them all yet"))
}

// Adopt says that the catalog made from this snapshot is about to be applied. The client stops following
// what the snapshot was not asked for, and saves its view, so that a restart never goes back to an older one.
func (s *Snapshot) Adopt() {
	c := s.client
	c.mu.Lock()
	c.keepOnly(c.withHeartbeats(s.scopes))
	if len(s.incomplete) == 0 && c.outage == nil {
		c.loadFault = nil
	}
	c.mu.Unlock()
	c.saveView(false)
}

// keepOnly needs c.mu.
func (c *Client) keepOnly(scopes []ledger.Scope) {
	for _, scope := range c.ledger.Keep(scopes) {
		c.stale[scope.Filter()] = true
		c.viewChanged()
		wakeup.Send(c.rescoped)
	}
}

func sortedKeys[V any](set map[string]V) []string { return slices.Sorted(maps.Keys(set)) }
