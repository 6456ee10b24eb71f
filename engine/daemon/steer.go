package daemon

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/tautcm/taut/graph"
)

// Pause pauses a resource or a container or, given no reference, the node, for a time or, given zero,
// until it is resumed. It returns once work in flight there has ended.
func (c *Client) Pause(ctx context.Context, ref string, duration time.Duration, reason string) (Pause, error) {
	return ask[Pause](ctx, c, http.MethodPost, "/v1/pause", url.Values{"ref": {ref}, "for": {duration.String()}, "reason": {reason}})
}

func (d *daemon) handlePause(r *http.Request) (Pause, error) {
	pause := Pause{Source: PausedHere, Reason: r.FormValue("reason")}
	duration, err := time.ParseDuration(r.FormValue("for"))
	if err != nil {
		return pause, err
	}
	if duration > 0 {
		pause.Until = time.Now().Add(duration)
	}
	if ref := r.FormValue("ref"); ref != "" {
		declaration, err := find(d.engine.DAG().Index, ref)
		if err != nil {
			return pause, err
		}
		pause.Target = declaration.Ref.String()
	}
	if err := d.pauses.set(pause); err != nil {
		return pause, fmt.Errorf("%s, but a restart will end the pause, since it cannot be saved: %w", pause, err)
	}
	return pause, d.engine.AwaitPaused(r.Context())
}

// Resumed is what a resume did.
type Resumed struct {
	Ended     []Pause `json:"ended"`
	Remaining []Pause `json:"remaining"`
}

// Resume ends the pause of a resource or a container or, given no reference, every pause that was asked
// for on this node.
func (c *Client) Resume(ctx context.Context, ref string) (Resumed, error) {
	return ask[Resumed](ctx, c, http.MethodPost, "/v1/resume", url.Values{"ref": {ref}})
}

func (d *daemon) handleResume(r *http.Request) (Resumed, error) {
	chosen := Pause.isLocal
	var notFound error
	if text := r.FormValue("ref"); text != "" {
		// A pause outlasts its resource's place in the catalog, so it can be ended by name alone.
		ref, _ := typedRef(text)
		var declaration *graph.Resource
		if declaration, notFound = find(d.engine.DAG().Index, text); notFound == nil {
			ref = declaration.Ref
		}
		chosen = func(pause Pause) bool { return pause.isLocal() && pause.Target == ref.String() }
	}
	ended, err := d.pauses.end(chosen)
	if len(ended) == 0 && notFound != nil {
		return Resumed{}, notFound
	}
	return Resumed{orEmpty(ended), orEmpty(d.pauses.list())}, err
}

// orEmpty makes a list that JSON shows as [] rather than null.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

// Retried is what a retry did.
type Retried struct {
	// Troubled counts the resources that were failing, waiting or fighting.
	Troubled int `json:"troubled"`
}

// Retry ends the back-off of a resource, of all in a container or, given no reference, of all, and has
// them checked now.
func (c *Client) Retry(ctx context.Context, ref string) (Retried, error) {
	return ask[Retried](ctx, c, http.MethodPost, "/v1/retry", url.Values{"ref": {ref}})
}

func (d *daemon) handleRetry(r *http.Request) (Retried, error) {
	chosen := func(*graph.Index, *graph.Resource) bool { return true }
	if ref := r.FormValue("ref"); ref != "" {
		target, err := find(d.engine.DAG().Index, ref)
		if err != nil {
			return Retried{}, err
		}
		chosen = func(index *graph.Index, declaration *graph.Resource) bool {
			return within(index, declaration, index.Find(target.Ref))
		}
	}
	return Retried{d.engine.Retry(chosen)}, nil
}
