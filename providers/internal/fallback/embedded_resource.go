package fallback

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tautcm/taut/engine/resource"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/rubyproc"
	"github.com/tautcm/taut/providers/internal/kit"
)

// A rubyResource is one declaration that the embedded script syncs.
type rubyResource struct {
	*kit.PathWatcher
	provider *embedded
	snapshot *snapshot
	ref      graph.Ref
	editors  []graph.Ref
	timeout  time.Duration
	secrets  secrets
}

type refreshing struct{ *rubyResource }

type syncRequest struct {
	Action  string      `json:"action"`
	Type    string      `json:"type"`
	Title   string      `json:"title"`
	Editors []graph.Ref `json:"editors,omitempty"`
}

type syncReply struct {
	Failed    bool   `json:"failed"`
	Exception string `json:"exception"`
	Changes   []struct {
		Subject   string `json:"subject"`
		Property  string `json:"property"`
		Message   string `json:"message"`
		Refreshes bool   `json:"refreshes"`
	} `json:"changes"`
	Output string    `json:"output"`
	Logs   []logLine `json:"logs"`
}

func (r *rubyResource) Check(ctx context.Context, _ resource.Scope) ([]resource.Change, error) {
	return r.sync(ctx, "check")
}

func (r *rubyResource) Apply(ctx context.Context, _ []resource.Change) ([]resource.Change, error) {
	changes, err := r.sync(ctx, "apply")
	return changes, failure(r.ref, err)
}

func (r refreshing) Refresh(ctx context.Context) ([]resource.Change, error) {
	changes, err := r.sync(ctx, "refresh")
	return changes, failure(r.ref, err)
}

func (r *rubyResource) sync(ctx context.Context, action string) ([]resource.Change, error) {
	// A resource outlives the catalog that it came with. It moves on to the newest unless that says
	// something else of it, which is so only while it is being replaced or if that catalog was refused.
	if latest := r.provider.latest.Load(); latest.versions[r.ref] == r.snapshot.versions[r.ref] {
		r.snapshot = latest
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var reply syncReply
	err := r.provider.exchange(ctx, r.snapshot, r.ref, func(conn *rubyproc.Conn) error {
		defer startClock(r.timeout, cancel)()
		if r.provider.loaded != r.snapshot.digest {
			if _, err := r.provider.load(conn, r.snapshot); err != nil {
				return err
			}
		}
		return ask(conn, syncRequest{action, r.ref.Type, r.ref.Title, r.editors}, &reply)
	})
	if err != nil {
		return nil, r.snapshot.secrets.hideError(err)
	}
	return r.changes(reply), r.report(reply)
}

func (r *rubyResource) changes(reply syncReply) (changes []resource.Change) {
	for _, c := range reply.Changes {
		changes = append(changes, resource.Change{
			Subject: r.secrets.hide(c.Subject), Property: c.Property, Message: r.secrets.hide(c.Message), Refreshes: c.Refreshes,
		})
	}
	if len(changes) > 0 && !reply.Failed {
		changes[0].Output = r.secrets.hide(reply.Output)
	}
	return changes
}

// report turns Puppet's errors into the reason for a failure, and logs the rest.
func (r *rubyResource) report(reply syncReply) error {
	var reasons []string
	for _, line := range reply.Logs {
		if !reply.Failed || line.Level == "warning" || line.Level == "notice" {
			r.provider.warner.Warn(r.ref, r.secrets.hide(line.Message))
			continue
		}
		// Puppet logs an error bare, and then again with what it was doing.
		reasons = slices.DeleteFunc(reasons, func(reason string) bool { return strings.Contains(line.Message, reason) })
		if !slices.ContainsFunc(reasons, func(reason string) bool { return strings.Contains(reason, line.Message) }) {
			reasons = append(reasons, line.Message)
		}
	}
	if !reply.Failed {
		return nil
	}
	reason := cmp.Or(reply.Exception, strings.Join(reasons, "; "), "Puppet reported a failure and no reason")
	return errors.New(r.secrets.hide(strings.TrimSpace(reason + "\n" + reply.Output)))
}
