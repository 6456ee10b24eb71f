package fallback

import (
	"context"
	"errors"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/rubyproc"
	"github.com/tautcm/taut/providers/resource"
)

// CheckBatch cannot see the machine as the earlier members will leave it, so whatever follows one that
// is to change is applied too. Applying finds out, and reports only what it did change.
func (r *rubyResource) CheckBatch(ctx context.Context, members []resource.Resource, _ resource.Scope) []resource.Result {
	batch := unwrap(members)
	results, changing := r.provider.syncAll(ctx, "check", batch), false
	for i, member := range batch {
		if member.noop {
			continue
		}
		if changing && (results[i].Err != nil || results[i].Changes == nil) {
			results[i] = resource.Result{Changes: []resource.Change{{Property: "state", Message: "depends on the changes before it"}}}
		}
		changing = changing || results[i].Changes != nil
	}
	return results
}

func (r *rubyResource) ApplyBatch(ctx context.Context, members []resource.Resource, _ [][]resource.Change) []resource.Result {
	return r.provider.syncAll(ctx, "apply", unwrap(members))
}

func (r *rubyResource) member() *rubyResource { return r }

func unwrap(members []resource.Resource) []*rubyResource {
	batch := make([]*rubyResource, len(members))
	for i, member := range members {
		batch[i] = member.(interface{ member() *rubyResource }).member()
		batch[i].catchUp()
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
}

func (e *embedded) sync(ctx context.Context, action string, batch []*rubyResource) []resource.Result {
	first := batch[0]
	request, limit := syncRequest{Action: action, Editors: first.editors}, first.timeout
	var shared secrets // What is said of the batch may quote any member.
	for _, member := range batch {
		shared = append(shared, member.secrets...)
		request.Resources = append(request.Resources, member.ref)
		if limit != 0 && (member.timeout == 0 || member.timeout > limit) {
			limit = member.timeout
		}
	}
	replies, err := e.request(ctx, first.snapshot, request, limit)
	results := make([]resource.Result, len(batch))
	for i, member := range batch {
		if err != nil {
			results[i].Err = first.snapshot.secrets.hideError(err)
		} else {
			results[i] = resource.Result{Changes: replies[i].changes(shared), Err: member.report(replies[i], shared)}
		}
	}
	return results
}

func (e *embedded) request(ctx context.Context, s *snapshot, request syncRequest, limit time.Duration) ([]syncReply, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var answer struct {
		Exception string      `json:"exception"`
		Replies   []syncReply `json:"replies"`
	}
	err := e.exchange(ctx, s, request.Resources[0], func(conn *rubyproc.Conn) error {
		defer startClock(limit, cancel)()
		if e.loaded != s.digest {
			if _, err := e.load(conn, s); err != nil {
				return err
			}
		}
		return ask(conn, request, &answer)
	})
	if err == nil && len(answer.Replies) != len(request.Resources) {
		err = errors.New(answer.Exception)
	}
	return answer.Replies, err
}
