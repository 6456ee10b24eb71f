package fallback

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/resource"
)

// A plainResource is one declaration that --sync-command syncs.
type plainResource struct {
	*watch
	crew       *crew[*speaker]
	code       *code
	request    plainRequest
	attributes string
	noop       bool
	sensitive  bool
}

// An unrefreshable is of a type that may act on a refresh, which one can reach through its container.
type unrefreshable struct{ *plainResource }

func (unrefreshable) Refresh(context.Context) ([]resource.Change, error) { return nil, errNoRefresh }

func (r *plainResource) Check(ctx context.Context, scope resource.Scope) ([]resource.Change, error) {
	if r.firewall != nil {
		r.firewall.watch.look()
	}
	r.beginCheck()
	changes, err := r.check(ctx)
	r.endCheck(scope, resource.Result{Changes: changes, Err: err})
	return changes, err
}

// check asks only under noop. A reply says the same of a drifted resource as of one in sync, and the
// warnings that tell them apart are no part of the protocol, so enforcing must not depend on them.
func (r *plainResource) check(ctx context.Context) ([]resource.Change, error) {
	if !r.noop {
		return []resource.Change{{Property: "state", Message: "is not known until the sync command applies it", Kind: resource.Unknown}}, nil
	}
	reply, err := r.send(ctx, `"noop": true`)
	var changes []resource.Change
	for _, change := range r.changes(reply) {
		if message, drifted := strings.CutSuffix(change.Message, " (noop)"); drifted {
			changes = append(changes, reported(change.Property, message))
		}
	}
	return r.withhold(changes), err
}

func (r *plainResource) Apply(ctx context.Context, _ []resource.Change) ([]resource.Change, error) {
	done := r.applying()
	reply, err := r.send(ctx, `"noop": false`)
	done(reply.Changed)
	if !reply.Changed {
		return nil, failure(r.request.ref, err)
	}
	changes := r.changes(reply)
	if changes == nil {
		changes = []resource.Change{{Property: "state", Message: "changed"}}
	}
	return r.withhold(changes), failure(r.request.ref, err)
}

var errWithheld = errors.New("the sync command failed; what it said is withheld, as the resource has a Sensitive value")

func (r *plainResource) send(ctx context.Context, noop string) (plainReply, error) {
	request := r.request
	// Nothing below a warning is printed.
	request.params = "{" + r.attributes + noop + `, "loglevel": "warning"}`
	var reply plainReply
	err := r.crew.sync(ctx, r.code, []graph.Ref{request.ref}, func(ctx context.Context, s *speaker) (err error) {
		if err = s.place.verifySources(ctx, r.code, request.ref); err == nil {
			reply, err = s.ask(ctx, request)
		}
		return err
	})
	if err == nil && (reply.Failed || reply.Error) {
		err = errors.New(cmp.Or(reply.Exception, strings.Join(reply.said, "\n"), "the sync command reported a failure and no reason"))
	}
	if err != nil && r.sensitive && ctx.Err() == nil {
		err = errWithheld
	}
	return reply, err
}

var propertyWarning = regexp.MustCompile(`^Warning: /.*?\]/(\w+): (.*)`)

func (r *plainResource) changes(reply plainReply) (changes []resource.Change) {
	for _, line := range reply.said {
		if match := propertyWarning.FindStringSubmatch(line); match != nil {
			changes = append(changes, resource.Change{Property: match[1], Message: match[2]})
		} else if len(changes) > 0 && strings.HasSuffix(line, " (noop)") {
			changes[len(changes)-1].Message += " ... " + line // A value that spans lines.
		}
	}
	return changes
}

// withhold drops the messages of a resource with a secret: the protocol cannot mark a value as one.
func (r *plainResource) withhold(changes []resource.Change) []resource.Change {
	if r.sensitive {
		for i := range changes {
			changes[i] = resource.Change{Property: changes[i].Property, From: graph.Redacted, To: graph.Redacted}
		}
	}
	return changes
}
