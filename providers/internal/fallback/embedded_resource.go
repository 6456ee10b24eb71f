package fallback

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/resource"
)

// A rubyResource is one declaration that the embedded script syncs.
type rubyResource struct {
	*watch
	provider *embedded
	snapshot *snapshot
	ref      graph.Ref
	editors  []graph.Ref
	timeout  time.Duration
	secrets  secrets
	noop     bool

	wasChecked bool

	// differing lists the subjects of the last Check's changes, and spared those that Apply is to leave alone.
	differing, spared []string
}

type refreshing struct{ *rubyResource }

type rubyCommand struct{ refreshing }

type syncReply struct {
	Failed  bool `json:"failed"`
	Changes []struct {
		Subject   string `json:"subject"`
		Property  string `json:"property"`
		Message   string `json:"message"`
		Refreshes bool   `json:"refreshes"`
	} `json:"changes"`
	Output string    `json:"output"`
	Logs   []logLine `json:"logs"`
}

func (r *rubyResource) Check(ctx context.Context, scope resource.Scope) ([]resource.Change, error) {
	r.catchUp()
	result := r.provider.check(ctx, []*rubyResource{r}, scope)[0]
	r.differing = subjects(result.Changes)
	return result.Changes, result.Err
}

func (r *rubyResource) Apply(ctx context.Context, planned []resource.Change) ([]resource.Change, error) {
	given := subjects(planned)
	for _, subject := range r.differing {
		if _, isGiven := slices.BinarySearch(given, subject); !isGiven {
			r.spared = append(r.spared, cmp.Or(subject, r.ref.String()))
		}
	}
	changes, err := r.alone(ctx, "apply")
	r.differing, r.spared = nil, nil
	return changes, failure(r.ref, err)
}

func (r refreshing) Refresh(ctx context.Context) ([]resource.Change, error) {
	changes, err := r.alone(ctx, "refresh")
	return changes, failure(r.ref, err)
}

func (r rubyCommand) Rerun(ctx context.Context, refresh bool) ([]resource.Change, error) {
	action := "force_apply"
	if refresh {
		action = "force_refresh"
	}
	changes, err := r.alone(ctx, action)
	return changes, failure(r.ref, err)
}

// subjects returns those of the changes, sorted and each once.
func subjects(changes []resource.Change) []string {
	all := make([]string, len(changes))
	for i, change := range changes {
		all[i] = change.Subject
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (r *rubyResource) alone(ctx context.Context, action string) ([]resource.Change, error) {
	r.catchUp()
	result := r.provider.change(ctx, action, []*rubyResource{r})[0]
	return result.Changes, result.Err
}

// catchUp moves a resource on from the catalog that it came with to the one in force, unless that says
// something else of it, which is so only while it is being replaced.
func (r *rubyResource) catchUp() {
	if latest := r.provider.latest.Load(); latest != nil && latest.versions[r.ref] == r.snapshot.versions[r.ref] {
		r.snapshot = latest
	}
}

func (reply syncReply) changes(ref graph.Ref, secrets secrets) (changes []resource.Change) {
	for _, c := range reply.Changes {
		change := reported(c.Property, secrets.hide(c.Message))
		change.Subject, change.Refreshes = secrets.hide(c.Subject), c.Refreshes
		changes = append(changes, classify(ref, change))
	}
	if len(changes) > 0 && !reply.Failed {
		changes[0].Output = secrets.hide(reply.Output)
	}
	return changes
}

// report turns Puppet's errors into the reason for a failure, and logs the rest.
func (r *rubyResource) report(reply syncReply, secrets secrets) error {
	var reasons []string
	for _, line := range reply.Logs {
		if !reply.Failed || line.Level == "warning" || line.Level == "notice" {
			r.provider.warner.Warn(r.ref, secrets.hide(line.Message))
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
	reason := cmp.Or(strings.Join(reasons, "; "), "Puppet reported a failure and no reason")
	return errors.New(secrets.hide(strings.TrimSpace(reason + "\n" + reply.Output)))
}
