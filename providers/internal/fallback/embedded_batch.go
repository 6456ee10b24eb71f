package fallback

import (
	"context"
	"errors"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/rubyproc"
	"github.com/tautcm/taut/providers/resource"
)

// CheckBatch cannot see the machine as the earlier members will leave it, so whatever follows one that
// is to change is applied too. Applying finds out, and reports only what it did change.
func (r *rubyResource) CheckBatch(ctx context.Context, members []resource.Resource, scope resource.Scope) []resource.Result {
	batch := unwrap(members)
	results, changing := r.provider.check(ctx, batch, scope), false
	for i, member := range batch {
		if member.noop {
			continue
		}
		mayChange := results[i].Changes == nil && member.firewall == nil // One firewall rule never changes another.
		if changing && (results[i].Err != nil || mayChange) {
			results[i] = resource.Result{Changes: []resource.Change{{Property: "state", Message: "depends on the changes before it", Kind: resource.Unknown}}}
		}
		changing = changing || results[i].Changes != nil
	}
	return results
}

func (r *rubyResource) ApplyBatch(ctx context.Context, members []resource.Resource, _ [][]resource.Change) []resource.Result {
	return r.provider.change(ctx, "apply", unwrap(members))
}

// check asks Ruby about those members whose last results may be outdated.
func (e *embedded) check(ctx context.Context, batch []*rubyResource, scope resource.Scope) []resource.Result {
	if batch[0].firewall != nil {
		e.shared.firewall.look()
	}
	results := make([]resource.Result, len(batch))
	var asked []*rubyResource
	var places []int
	for i, member := range batch {
		if member.firewall != nil && scope == resource.Noticed {
			if drift, isCurrent := member.firewall.recall(); isCurrent {
				results[i].Changes = drift
				continue
			}
		}
		member.beginCheck()
		asked = append(asked, member)
		places = append(places, i)
	}
	for i, result := range e.syncAll(ctx, "check", asked) {
		asked[i].endCheck(scope, result)
		asked[i].wasChecked = true
		results[places[i]] = result
	}
	if len(asked) > 0 && batch[0].firewall != nil {
		e.shared.firewall.look() // The grace has been running, so the engine must hear of a change meanwhile.
	}
	return results
}

// change is syncAll for an action that changes the machine.
func (e *embedded) change(ctx context.Context, action string, batch []*rubyResource) []resource.Result {
	done := make([]func(bool), len(batch))
	for i, member := range batch {
		done[i] = member.applying()
	}
	results := e.syncAll(ctx, action, batch)
	for i, result := range results {
		done[i](len(result.Changes) > 0)
	}
	return results
}

func (r *rubyResource) member() *rubyResource { return r }

func unwrap(members []resource.Resource) []*rubyResource {
	batch := make([]*rubyResource, len(members))
	for i, member := range members {
		batch[i] = member.(interface{ member() *rubyResource }).member()
		batch[i].catchUp()
		batch[i].differing = nil // A member has one subject, so it is applied whole or not at all.
	}
	return batch
}

// syncAll makes one request for each run of members that go by the same catalog.
func (e *embedded) syncAll(ctx context.Context, action string, batch []*rubyResource) (results []resource.Result) {
	for len(batch) > 0 {
		count := 1
		for count < len(batch) && batch[count].snapshot == batch[0].snapshot {
			count++
		}
		results, batch = append(results, e.sync(ctx, action, batch[:count])...), batch[count:]
	}
	return results
}

type syncRequest struct {
	Action    string      `json:"action"`
	Resources []graph.Ref `json:"resources"`
	Editors   []graph.Ref `json:"editors,omitempty"`
	Spared    []string    `json:"spared,omitempty"`
	Unlocked  bool        `json:"unlocked,omitempty"`
}

func (e *embedded) sync(ctx context.Context, action string, batch []*rubyResource) []resource.Result {
	catalog := batch[0].snapshot
	results := make([]resource.Result, len(batch))
	err := e.crew.sync(ctx, catalog.code, refsOf(batch), func(ctx context.Context, session *scriptSession) error {
		var ready []*rubyResource
		var places []int
		for i, member := range batch {
			if err := session.place.verifySources(ctx, catalog.code, member.ref); err != nil {
				results[i].Err = catalog.secrets.hideError(err)
			} else {
				ready, places = append(ready, member), append(places, i)
			}
		}
		if ready == nil {
			return nil
		}
		replies, err := request(ctx, session, action, ready)
		if err != nil {
			return err
		}
		var shared secrets // What is said of the batch may quote any member.
		for _, member := range ready {
			shared = append(shared, member.secrets...)
		}
		for i, member := range ready {
			results[places[i]] = resource.Result{Changes: replies[i].changes(member.ref, shared), Err: member.report(replies[i], shared)}
		}
		return nil
	})
	for i := range results {
		if err != nil && results[i].Err == nil {
			results[i].Err = catalog.secrets.hideError(err)
		}
	}
	return results
}

func refsOf(batch []*rubyResource) []graph.Ref {
	refs := make([]graph.Ref, len(batch))
	for i, member := range batch {
		refs[i] = member.ref
	}
	return refs
}

func request(ctx context.Context, session *scriptSession, action string, batch []*rubyResource) ([]syncReply, error) {
	first, limit := batch[0], batch[0].timeout
	for _, member := range batch {
		if limit != 0 && (member.timeout == 0 || member.timeout > limit) {
			limit = member.timeout
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var answer struct {
		Exception string      `json:"exception"`
		Replies   []syncReply `json:"replies"`
	}
	err := session.exchange(ctx, first.ref, func(conn *rubyproc.Conn) error {
		defer startClock(limit, cancel)()
		if session.loaded != first.snapshot.digest {
			if _, err := session.load(conn, first.snapshot); err != nil {
				return err
			}
		}
		return session.place.ask(conn, syncRequest{
			Action: action, Resources: refsOf(batch), Editors: first.editors, Spared: first.spared,
			Unlocked: action == "check" && isRecheckAfterTransaction(batch),
		}, &answer)
	})
	if err == nil && len(answer.Replies) != len(batch) {
		err = errors.New(answer.Exception)
	}
	return answer.Replies, err
}
